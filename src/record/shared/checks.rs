//! One node checks a channel, and the others take its result.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout};

use super::Host;
use crate::{
    cluster::{Bid, Load, NoteUrgency, Participant, View, Work},
    model::{ChannelRef, Error, Listed, OnAir, Timestamp},
};

/// A node that watches a channel begins its next check by then, and so keeps the lease.
const KEPT_BEYOND_EXPIRY: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct SharedCheck {
    pub outcome: Result<Arc<OnAir>, Error>,
    /// For how long it is good.
    pub lasts: Duration,
    pub failures: u32,
    /// If its node watches the channel, and so looks for them.
    pub premieres: Option<Vec<Listed>>,
    /// It tells a check from the one before, which may have found the same.
    pub made: Timestamp,
}

/// Gives another node's check that is still good and `will_do`, or else makes one. It is good from the time given.
pub async fn on_one_node<F: Future<Output = SharedCheck>>(
    host: &Host,
    channel: &ChannelRef,
    bid: Bid,
    will_do: impl Fn(&SharedCheck) -> bool,
    check: impl Fn() -> F,
) -> (SharedCheck, Instant) {
    let mut participant = host.node.participant(Work::channel(channel));
    // Only once, since it comes back if no other node wants it.
    let mut load = if bid == Bid::InTurn { Load::Pending } else { Load::Fixed };
    let check = loop {
        if let Some(found) = check_or_lease(&mut participant, bid, &will_do).await {
            participant.release(None);
            return found;
        }
        participant.bid(Bid::No);
        participant.set_load(load);
        let is_moving = |view: &View| view.move_to.is_some() || view.lease.is_none();
        tokio::select! {
            biased;
            check = check() => break check,
            view = participant.wait_for(is_moving), if load == Load::Pending => participant.release(view.move_to),
        }
        load = Load::Fixed;
    };
    participant.say(Some(&check), NoteUrgency::Now);
    if check.premieres.is_none() {
        participant.release(None);
    }
    host.services.spawn(timeout(check.lasts + KEPT_BEYOND_EXPIRY, stay(participant)));
    (check, Instant::now())
}

/// Waits for another node's check, or gives `None` once this node has the lease.
async fn check_or_lease(
    participant: &mut Participant,
    bid: Bid,
    will_do: impl Fn(&SharedCheck) -> bool,
) -> Option<(SharedCheck, Instant)> {
    loop {
        let view = participant.view();
        let checks = view.others.iter().filter_map(|heard| Some((heard.read::<SharedCheck>()?, heard.since)));
        let good = checks.filter(|(check, since)| since.elapsed() < check.lasts && will_do(check));
        let found = good.max_by_key(|(_, since)| *since);
        if found.is_some() || view.lease.is_some() {
            return found;
        }
        participant.bid(bid);
        participant.changed().await;
    }
}

/// The check can be read for as long as the participant lives.
async fn stay(mut participant: Participant) {
    participant.set_load(Load::Movable);
    let successor = participant.wait_for(|view| view.move_to.is_some()).await.move_to;
    participant.release(successor);
    std::future::pending().await
}
