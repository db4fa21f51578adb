//! Finds out when the broadcasts of stored rooms began and ended.

mod live;
mod upgrade;

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::timeout;

use self::{live::date_live_rooms, upgrade::date_older_rooms};
use super::services::Services;
use crate::cluster::{Coordinator, Node, Turn, Work};

/// Live chats that were interrupted lose messages if they wait much longer.
const UPGRADE_AWAITED_FOR: Duration = Duration::from_secs(1);

/// For a server with a store of its own.
pub async fn start(services: &Arc<Services>, paused: bool) {
    let mut upgrade = Box::pin(date_older_rooms(services.log.clone()));
    // A command's own server is there to read the store, and has no chat to take up.
    if timeout(if paused { Duration::MAX } else { UPGRADE_AWAITED_FOR }, &mut upgrade).await.is_err() {
        services.spawn(upgrade);
    }
    services.spawn(date_live_rooms(services.clone(), paused).boxed());
}

/// One node at a time dates the rooms of all, so that YouTube is asked about each only once.
pub async fn run_in_turn(services: Arc<Services>, node: Arc<Node>, paused: bool) {
    let run = |turn: Turn| turn.stop.run_until_cancelled_owned(date_all(services.clone(), paused)).map(drop).boxed();
    node.run(Work::singleton("dating"), &services.stop, &run).await;
}

async fn date_all(services: Arc<Services>, paused: bool) {
    // The rooms that ended during another node's turn are found in the store, if they still need it.
    services.undated.lock().retain(|video| services.registry.report(*video).is_some());
    // The store itself reports a fault, and the next turn tries again.
    let _ = date_older_rooms(services.log.clone()).await;
    date_live_rooms(services, paused).boxed().await;
}
