//! Which rooms are open, and which of them have one of the places for a poller.
//!
//! A viewer joins and a poller retires under the same lock, so nobody can join a poller that is leaving.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::{
    sync::{MutexGuard, watch},
    time::{Instant, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Hold, Room, Settings, poller, recorder::pause_reason};
use crate::{
    model::{Ending, Error, ErrorCode, RoomState, VideoId, api_name},
    store::{Append, Store},
    youtube::YouTube,
};

/// Repeats of a lookup that failed cost YouTube nothing for this long.
const FAILURE_REMEMBERED: Duration = Duration::from_secs(10);
/// A room that ended for a reason that may pass is started again at most this often.
const RESTART_AFTER: Duration = Duration::from_secs(60);

/// What a client owes for a new room. It is refunded if it is dropped unpaid.
pub trait Toll: Send {
    /// Adds the payment to the transaction that makes the room.
    fn pay(self: Box<Self>, append: Append) -> Append;
}

/// How hard a poller may push for a place when all are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// It takes only the place of a poller that nobody wants.
    Ordinary,
    /// It also displaces a room that is unfollowed or a replay.
    FollowedLive,
}

#[derive(Clone)]
pub struct Hub(Arc<Shared>);

struct Shared {
    store: Store,
    youtube: YouTube,
    settings: Settings,
    registry: Mutex<Registry>,
    /// Marked whenever a poller leaves its place.
    vacancies: watch::Sender<()>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

#[derive(Default)]
struct Registry {
    /// A room lives as long as a viewer, a poller or a pending commit holds it, so there are never two for a video.
    rooms: HashMap<VideoId, Weak<Room>>,
    places: HashMap<VideoId, Place>,
    /// Videos that are not to be started for a while, with the error to give meanwhile if they have no room.
    barred: HashMap<VideoId, (Instant, Option<Error>)>,
}

struct Place {
    room: Arc<Room>,
    /// Cancelled exactly when the place is given up.
    stop: CancellationToken,
}

impl Hub {
    pub fn new(store: Store, youtube: YouTube, settings: Settings) -> Self {
        Self(Arc::new(Shared {
            store,
            youtube,
            settings,
            registry: Mutex::default(),
            vacancies: watch::Sender::new(()),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        }))
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn youtube(&self) -> &YouTube {
        &self.0.youtube
    }

    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// The room of any video, stored or not. It starts nothing.
    pub async fn room(&self, video: VideoId) -> Result<Arc<Room>, Error> {
        let room = {
            let rooms = &mut self.0.registry.lock().rooms;
            rooms.get(&video).and_then(Weak::upgrade).unwrap_or_else(|| {
                if rooms.len() == rooms.capacity() {
                    rooms.retain(|_, room| room.strong_count() > 0);
                }
                let room = Arc::new(Room::new(video, self.0.store.clone()));
                rooms.insert(video, Arc::downgrade(&room));
                room
            })
        };
        room.load().await?;
        Ok(room)
    }

    /// The room, if it is in memory.
    pub fn open_room(&self, video: VideoId) -> Option<Arc<Room>> {
        self.0.registry.lock().rooms.get(&video)?.upgrade().filter(|room| room.is_loaded())
    }

    pub fn polled_rooms(&self) -> Vec<Arc<Room>> {
        self.0.registry.lock().places.values().map(|place| place.room.clone()).collect()
    }

    /// Holds a room for a viewer, and starts its poller if it needs one. `admit` is asked only if this very call
    /// would make YouTube look up a video that the store does not know.
    pub async fn join(
        &self,
        video: VideoId,
        admit: impl FnOnce() -> Result<Option<Box<dyn Toll>>, Error>,
    ) -> Result<Hold, Error> {
        let room = self.room(video).await?;
        let hold = {
            let mut registry = self.0.registry.lock();
            let (is_new, ending) = is_new_and_ending(&room);
            let barred = registry.barred.get(&video).filter(|(until, _)| Instant::now() < *until);
            let needs_poller = match barred {
                _ if registry.places.contains_key(&video) => false,
                Some((_, Some(error))) if is_new => return Err(error.clone()),
                Some(_) if ending.is_some() => false,
                _ => ending != Some(Ending::Finished),
            };
            if needs_poller {
                if is_new && let Some(error) = pause_reason(&self.0.store.health().borrow(), false) {
                    return Err(error);
                }
                match registry.find_place(Claim::Ordinary, &self.0.settings) {
                    Ok(displaced) => {
                        let toll = if is_new { admit()? } else { None };
                        let job = poller::record(self.clone(), room.clone(), false, toll);
                        self.seat(&mut registry, displaced, &room, job);
                    }
                    // What has ended can be read without a poller.
                    Err(_) if ending.is_some() => {}
                    Err(busy) => return Err(busy),
                }
            }
            Hold::viewer(room)
        };

        let mut feed = hold.room().subscribe();
        let opened = feed.wait_for(|feed| !feed.record.deleted || feed.state == RoomState::Idle).await;
        if let Some(failure) = opened.ok().filter(|feed| feed.record.deleted).map(|feed| feed.failure.clone()) {
            return Err(failure.unwrap_or_else(|| busy("The room was closed while it opened. Try again.")));
        }
        hold.room().warm().await;
        Ok(hold)
    }

    /// Runs `job` as the room's poller, unless the room has one already.
    pub fn start(
        &self,
        room: &Arc<Room>,
        claim: Claim,
        job: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) -> Result<(), Error> {
        let mut registry = self.0.registry.lock();
        if !registry.places.contains_key(&room.video()) {
            let displaced = registry.find_place(claim, &self.0.settings)?;
            self.seat(&mut registry, displaced, room, job);
        }
        Ok(())
    }

    pub fn is_polling(&self, video: VideoId) -> bool {
        self.0.registry.lock().places.contains_key(&video)
    }

    pub fn watch_vacancies(&self) -> watch::Receiver<()> {
        self.0.vacancies.subscribe()
    }

    /// Stops the room's poller, if it has one, and keeps others waiting until the turn is dropped.
    pub async fn take_over<'a>(&self, room: &'a Room) -> Result<MutexGuard<'a, ()>, Error> {
        // First in the queue, or a viewer could start another poller in between.
        let stop = async { self.vacate(&mut self.0.registry.lock(), room.video(), None) };
        Ok(self.store().unless_failing(async { tokio::join!(biased; room.take_turn(), stop).0 }).await?)
    }

    /// Brings the state of a room that has no poller up to date with its record.
    pub fn refresh(&self, room: &Room) {
        let mut registry = self.0.registry.lock();
        registry.barred.remove(&room.video());
        if !registry.places.contains_key(&room.video()) {
            room.rest(None);
        }
    }

    /// Stops every poller. What they have read is left with the store's writer.
    pub async fn shut_down(&self) {
        self.0.stop.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        self.0.registry.lock().places.clear();
    }

    fn seat(
        &self,
        registry: &mut Registry,
        displaced: Option<VideoId>,
        room: &Arc<Room>,
        job: impl Future<Output = Result<(), Error>> + Send + 'static,
    ) {
        if let Some(video) = displaced {
            tracing::info!(%video, by = %room.video(), "a room gives up its poller, as --max-rooms is reached");
            let why = busy("This room gave its place to a followed one, as the server is at --max-rooms.");
            self.vacate(registry, video, Some(why));
        }
        let stop = self.0.stop.child_token();
        registry.places.insert(room.video(), Place { room: room.clone(), stop: stop.clone() });
        room.set_state(RoomState::Connecting, None);
        self.0.tasks.spawn(self.clone().supervise(room.clone(), stop, Box::pin(job)));
    }

    fn vacate(&self, registry: &mut Registry, video: VideoId, failure: Option<Error>) {
        if let Some(place) = registry.places.remove(&video) {
            place.stop.cancel();
            place.room.rest(failure);
            self.0.vacancies.send_replace(());
        }
    }

    async fn supervise(self, room: Arc<Room>, stop: CancellationToken, job: impl Future<Output = Result<(), Error>>) {
        let video = room.video();
        let outcome = tokio::select! {
            biased;
            () = stop.cancelled() => return,
            () = self.retire_when_unwanted(&room, &stop) => return,
            outcome = AssertUnwindSafe(job).catch_unwind() => outcome,
        };
        let panicked = || Error::new(ErrorCode::Internal, "This room's poller failed. Reconnect to start it again.");
        let failure = outcome.unwrap_or_else(|_| Err(panicked())).err();
        let (is_new, ending) = is_new_and_ending(&room);
        match &failure {
            Some(error) if is_new => {
                tracing::info!(%video, code = %api_name(error.code), "the lookup found no chat: {error}")
            }
            Some(error) => tracing::warn!(%video, code = %api_name(error.code), "gave up on the room: {error}"),
            None => {
                tracing::info!(%video, messages = room.feed().record.head, reason = api_name(ending), "the room has ended")
            }
        }

        let (mut registry, now) = (self.0.registry.lock(), Instant::now());
        if !stop.is_cancelled() {
            registry.barred.retain(|_, (until, _)| now < *until);
            let told_to_wait = failure.as_ref().and_then(|error| error.retry_after).map(Duration::from_secs);
            let wait =
                if is_new { FAILURE_REMEMBERED.min(told_to_wait.unwrap_or(Duration::MAX)) } else { RESTART_AFTER };
            registry.barred.insert(video, (now + wait, failure.clone()));
            self.vacate(&mut registry, video, failure);
        }
    }

    async fn retire_when_unwanted(&self, room: &Room, stop: &CancellationToken) {
        let mut demand = room.watch_demand();
        loop {
            let _ = demand.wait_for(|demand| !demand.is_any()).await;
            if timeout(self.0.settings.grace, demand.changed()).await.is_ok() {
                continue;
            }
            // With no grace at all, the viewer who started this poller may still hold the lock.
            let mut registry = self.0.registry.lock();
            if !room.demand().is_any() && !stop.is_cancelled() {
                tracing::info!(video = %room.video(), "nobody watches the room; its poller stops");
                return self.vacate(&mut registry, room.video(), None);
            }
        }
    }
}

impl Registry {
    /// Finds a place, and says whose it is if it is not a free one.
    fn find_place(&self, claim: Claim, settings: &Settings) -> Result<Option<VideoId>, Error> {
        if self.places.len() < settings.max_rooms {
            return Ok(None);
        }
        let loss = |place: &Place| {
            let demand = place.room.demand();
            let is_live = place.room.feed().state != RoomState::Replay;
            let gives_way = !demand.is_any() || (claim == Claim::FollowedLive && (demand.follows == 0 || !is_live));
            gives_way.then_some((demand.is_any(), demand.follows > 0, is_live, demand.viewers))
        };
        let least_missed = self.places.iter().filter_map(|(video, place)| Some((loss(place)?, *video))).min();
        least_missed.map(|(_, video)| Some(video)).ok_or_else(|| {
            busy(format!(
                "The server already reads {} chats, which is its --max-rooms. Try again later.",
                self.places.len()
            ))
        })
    }
}

fn is_new_and_ending(room: &Room) -> (bool, Option<Ending>) {
    let record = &room.feed().record;
    (record.deleted, record.ending)
}

fn busy(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::ServerBusy, message).retry_after(Duration::from_secs(10))
}
