//! What all of recording shares.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use parking_lot::{Mutex, RwLock};
use tokio::{sync::watch, time::Instant};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    continuity::Moment,
    registry::Registry,
    scheduler::{Claim, Kind, Party, Scheduler},
};
use crate::{
    demand::IsAwaited,
    model::{Rate, Timestamp, VideoId},
    store::Log,
    youtube::{Requester, Upstream},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub upstream_rate: Rate,
    pub poll_interval: Duration,
    pub follow_interval: Duration,
    pub patience: Duration,
    pub grace: Duration,
    pub max_rooms: usize,
    pub retain: Option<Duration>,
    /// [`Timestamp::now`], but in a simulation.
    pub wall_clock: fn() -> Timestamp,
}

#[derive(Clone)]
pub struct Services {
    pub settings: Settings,
    pub log: Arc<dyn Log>,
    pub upstream: Arc<dyn Upstream>,
    pub scheduler: Arc<Scheduler>,
    pub registry: Arc<Registry>,
    /// Rooms that have begun to be recorded live, whose start and end are still to be asked for.
    pub undated: Arc<Mutex<BTreeSet<VideoId>>>,
    pub is_awaited: Arc<RwLock<Option<IsAwaited>>>,
    /// Each stream of all chats holds a receiver.
    pub viewers_of_all: watch::Sender<()>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
}

impl Services {
    pub fn now(&self) -> Moment {
        Moment { steady: Instant::now(), wall: (self.settings.wall_clock)() }
    }

    /// Whether members-only chat can be read at all.
    pub fn has_cookies(&self) -> bool {
        self.upstream.signed_in().is_some()
    }

    pub fn requester(&self, kind: Kind, party: Party, is_urgent: bool) -> Requester {
        Requester::new(self.scheduler.ticket(Claim::Other { kind, party, is_urgent }))
    }

    /// Runs `work` until it is done, or the server stops.
    pub fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        let stop = self.stop.clone();
        self.tasks.spawn(async move { drop(stop.run_until_cancelled_owned(work).await) });
    }
}
