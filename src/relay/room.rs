//! One video's chat in memory: what is published, who wants it, and what is still on its way to the disk.

use std::{
    cell::Cell,
    collections::VecDeque,
    ops::{
        ControlFlow::{Break, Continue},
        Deref,
    },
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, MutexGuard, OnceCell, oneshot, watch};

use super::window::{Batch, Window};
use crate::{
    model::{Error, RoomState, VideoId},
    store::{Append, Appended, RoomRecord, Store, StoreError, Urgency},
};

/// Read into the window when a room first gets a viewer, so that a crowd reconnecting after a restart reads memory.
const WARM_MESSAGES: u64 = 200;
const MINUTE: Duration = Duration::from_secs(60);

pub struct Room {
    video: VideoId,
    store: Store,
    loaded: OnceCell<()>,
    warmed: OnceCell<()>,
    feed: watch::Sender<Feed>,
    demand: watch::Sender<Demand>,
    pending: watch::Sender<Pending>,
    /// Held by whoever may append: a poller, a repair, an import or a deletion.
    turn: Mutex<()>,
}

/// All that viewers may know of a room. It holds nothing that is not durable.
#[derive(Debug)]
pub struct Feed {
    /// `deleted` also stands for a room that the store has never held.
    pub record: RoomRecord,
    pub state: RoomState,
    /// Why the room is `retrying` or `paused`.
    pub trouble: Option<Error>,
    /// Why its poller gave up. It closes every stream.
    pub failure: Option<Error>,
    pub(super) window: Window,
    /// The size of each commit of the last minute.
    arrivals: VecDeque<(Instant, usize)>,
}

impl Feed {
    pub fn messages_per_minute(&self) -> usize {
        self.arrivals.iter().filter(|(at, _)| at.elapsed() < MINUTE).map(|(_, count)| count).sum()
    }
}

/// A read lock. A publish that comes between two of them on one thread deadlocks, so debug builds refuse the second.
pub struct FeedRef<'a>(watch::Ref<'a, Feed>);

thread_local!(static IS_READING_FEED: Cell<bool> = const { Cell::new(false) });

impl Deref for FeedRef<'_> {
    type Target = Feed;

    fn deref(&self) -> &Feed {
        &self.0
    }
}

impl Drop for FeedRef<'_> {
    fn drop(&mut self) {
        debug_assert!(IS_READING_FEED.replace(false));
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    pub viewers: usize,
    pub follows: usize,
}

impl Demand {
    pub fn is_any(&self) -> bool {
        self.viewers + self.follows > 0
    }
}

#[derive(Debug, Default)]
struct Pending {
    bytes: usize,
    lost: Option<StoreError>,
}

impl Room {
    pub(super) fn new(video: VideoId, store: Store) -> Self {
        let record = RoomRecord::absent();
        let feed = Feed {
            record,
            state: RoomState::Idle,
            trouble: None,
            failure: None,
            window: Window::default(),
            arrivals: VecDeque::new(),
        };
        Self {
            video,
            store,
            loaded: OnceCell::new(),
            warmed: OnceCell::new(),
            feed: watch::Sender::new(feed),
            demand: watch::Sender::default(),
            pending: watch::Sender::default(),
            turn: Mutex::new(()),
        }
    }

    pub(super) async fn load(&self) -> Result<(), StoreError> {
        let video = self.video;
        let load = async || {
            if let Some(record) = self.store.read(move |snapshot| snapshot.room(video)).await? {
                self.feed.send_modify(|feed| feed.record = record);
                self.rest(None);
            }
            Ok(())
        };
        self.loaded.get_or_try_init(load).await.copied()
    }

    pub(super) async fn warm(&self) {
        let warm = async || {
            let (video, head) = (self.video, self.feed().record.head);
            if head == 0 || !self.feed().window.is_empty() || self.feed().state == RoomState::Ended {
                return;
            }
            let read = self.store.read(move |snapshot| {
                let (mut messages, mut bytes) = (Vec::new(), 0);
                snapshot.scan_back(video, head.saturating_sub(WARM_MESSAGES)..=head, |_, record| {
                    messages.push(record.message()?);
                    bytes += record.len;
                    Ok(if bytes < 128 << 10 { Continue(()) } else { Break(()) })
                })?;
                messages.reverse();
                Ok(Batch::encode(&messages, head))
            });
            // Viewers who find no window read the store, and meet any error there.
            let Ok(batches) = read.await else { return };
            self.feed.send_if_modified(|feed| {
                if feed.window.is_empty() && feed.record.head == head {
                    feed.window.extend(batches);
                }
                false
            });
        };
        self.warmed.get_or_init(warm).await;
    }

    pub fn video(&self) -> VideoId {
        self.video
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn is_loaded(&self) -> bool {
        self.loaded.initialized()
    }

    pub fn feed(&self) -> FeedRef<'_> {
        debug_assert!(!IS_READING_FEED.replace(true), "this thread holds a feed already");
        FeedRef(self.feed.borrow())
    }

    pub fn subscribe(&self) -> watch::Receiver<Feed> {
        self.feed.subscribe()
    }

    pub fn demand(&self) -> Demand {
        *self.demand.borrow()
    }

    /// Wakes when viewers or follows go from none to some, or back.
    pub fn watch_demand(&self) -> watch::Receiver<Demand> {
        self.demand.subscribe()
    }

    /// Waits until nobody else appends and all that they appended is published.
    pub async fn take_turn(&self) -> MutexGuard<'_, ()> {
        let turn = self.turn.lock().await;
        self.settle().await;
        turn
    }

    /// Queues a change, and publishes it once it is durable. If it is lost, whoever has the turn is told.
    pub fn append(self: &Arc<Self>, append: Append, urgency: Urgency) {
        self.queue(append, urgency, Result::err);
    }

    /// Stores a change before it returns, or says why the disk does not take it.
    pub async fn commit(self: &Arc<Self>, append: Append) -> Result<(), StoreError> {
        let (reply, outcome) = oneshot::channel();
        let commit = async {
            self.queue(append, Urgency::Now, |outcome| reply.send(outcome).err()?.err());
            outcome.await.unwrap_or(Err(StoreError::Closed))
        };
        self.store.unless_failing(commit).await?
    }

    /// As `settle`, for whoever has the turn, but it does not wait out a fault of the disk.
    pub async fn flush(&self) -> Result<(), StoreError> {
        self.store.unless_failing(self.settle()).await?;
        self.take_loss().map_or(Ok(()), Err)
    }

    /// `report` gives back the error that nobody has been told of.
    fn queue(
        self: &Arc<Self>,
        append: Append,
        urgency: Urgency,
        report: impl FnOnce(Result<(), StoreError>) -> Option<StoreError> + Send + 'static,
    ) {
        let bytes = append.size();
        self.pending.send_modify(|pending| pending.bytes += bytes);
        let room = self.clone();
        self.store.append(append, urgency, move |outcome| {
            let lost = report(outcome.map(|committed| room.publish(committed)));
            room.pending.send_modify(|pending| {
                pending.bytes -= bytes;
                pending.lost = pending.lost.take().or(lost);
            });
        });
    }

    pub(super) fn pending_bytes(&self) -> usize {
        self.pending.borrow().bytes
    }

    /// The error of an append that the store could not take, once.
    pub(super) fn take_loss(&self) -> Option<StoreError> {
        let mut lost = None;
        self.pending.send_if_modified(|pending| {
            lost = pending.lost.take();
            false
        });
        lost
    }

    /// Waits until every append so far is published.
    pub async fn settle(&self) {
        self.hurry();
        let _ = self.pending.subscribe().wait_for(|pending| pending.bytes == 0).await;
    }

    fn hurry(&self) {
        if self.pending_bytes() > 0 {
            self.store.hurry();
        }
    }

    fn publish(&self, committed: Appended) {
        let (messages, record) = committed.into_parts();
        // A viewer who comes later finds these in the store.
        let batches = (self.demand().viewers > 0).then(|| Batch::encode(&messages, record.head));
        self.feed.send_modify(|feed| {
            match batches {
                Some(batches) if !record.deleted => feed.window.extend(batches),
                _ => feed.window = Window::default(),
            }
            feed.record = record;
            while feed.arrivals.pop_front_if(|(at, _)| at.elapsed() >= MINUTE).is_some() {}
            feed.arrivals.push_back((Instant::now(), messages.len()));
        });
    }

    /// Viewers are woken only by a change of state, not by a new reason for it.
    pub(super) fn set_state(&self, state: RoomState, trouble: Option<Error>) {
        self.feed.send_if_modified(|feed| {
            (feed.trouble, feed.failure) = (trouble, None);
            std::mem::replace(&mut feed.state, state) != state
        });
    }

    /// The room has no poller now.
    pub(super) fn rest(&self, failure: Option<Error>) {
        self.feed.send_modify(|feed| {
            feed.state = if feed.record.ending.is_some() { RoomState::Ended } else { RoomState::Idle };
            (feed.trouble, feed.failure) = (None, failure);
        });
    }
}

/// A viewer's or a follow's interest in a room, for as long as this lives.
pub struct Hold {
    room: Arc<Room>,
    is_follow: bool,
}

impl Hold {
    pub(super) fn viewer(room: Arc<Room>) -> Self {
        let hold = Self::new(room, false);
        hold.room.hurry();
        hold
    }

    pub fn follow(room: Arc<Room>) -> Self {
        Self::new(room, true)
    }

    fn new(room: Arc<Room>, is_follow: bool) -> Self {
        let hold = Self { room, is_follow };
        hold.count(1);
        hold
    }

    pub fn room(&self) -> &Arc<Room> {
        &self.room
    }

    fn count(&self, change: isize) {
        self.room.demand.send_if_modified(|demand| {
            let count = if self.is_follow { &mut demand.follows } else { &mut demand.viewers };
            let before = std::mem::replace(count, count.saturating_add_signed(change));
            before.min(*count) == 0
        });
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.count(-1);
    }
}
