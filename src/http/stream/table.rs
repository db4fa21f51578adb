//! Streams that are caught up, and the one task that writes to them all. A room wakes it once, however many viewers
//! it has.

use std::{
    collections::{BTreeSet, HashMap},
    future::ready,
    io,
    sync::Arc,
    task::{Wake, Waker},
    time::Duration,
};

use futures_util::StreamExt;
use slab::Slab;
use tokio::{
    sync::mpsc::{self, error::SendError},
    task::yield_now,
    time::{Instant, sleep_until},
};
use tokio_util::{
    sync::CancellationToken,
    task::{AbortOnDropHandle, TaskTracker},
};

use super::{
    cancellations::Cancellations,
    hang_ups::HangUps,
    open::{Halt, OpenStream},
    source::Source,
    unique_queue::UniqueQueue,
};
use crate::{http::services::Settings, model::VideoId, stream::Viewer};

/// After this long, other tasks get a turn. A count of streams would not do: one that must filter and compress a whole
/// window takes as long as hundreds of others.
const TURN: Duration = Duration::from_micros(500);
const EVENTS_AT_ONCE: usize = 256;
/// A keepalive may go this share of its interval early, so that one pass over the table sends many.
const KEEPALIVE_SLACK: u32 = 16;

pub enum Priority {
    Normal,
    /// All other tasks go first before each stream, so none of them waits for more than one.
    Low,
}

#[derive(Clone)]
pub struct Inbox(mpsc::UnboundedSender<Event>);

enum Event {
    Added(Box<OpenStream>),
    RoomChanged(VideoId),
    /// The merged stream with this key may have something to send.
    Woken(usize),
}

pub struct Table {
    priority: Priority,
    settings: Settings,
    tasks: TaskTracker,
    inbox: Inbox,
    rows: Slab<Row>,
    rooms: HashMap<VideoId, Room>,
    /// The rows that may have something to send. A key may be stale, since looking at any row does no harm.
    due: UniqueQueue,
    hang_ups: HangUps,
    cancellations: Cancellations,
    /// No row needs a keepalive before this.
    next_keepalive: Instant,
}

struct Row {
    open: OpenStream,
    waker: Waker,
}

struct Room {
    keys: BTreeSet<usize>,
    _watcher: AbortOnDropHandle<()>,
}

impl Inbox {
    pub fn add(&self, open: OpenStream) {
        if let Err(SendError(Event::Added(open))) = self.0.send(Event::Added(Box::new(open))) {
            open.close();
        }
    }
}

impl Table {
    pub fn start(
        priority: Priority,
        settings: Settings,
        tasks: &TaskTracker,
        stop: &CancellationToken,
    ) -> io::Result<Inbox> {
        let (sender, events) = mpsc::unbounded_channel();
        let table = Self {
            priority,
            settings,
            tasks: tasks.clone(),
            inbox: Inbox(sender.clone()),
            rows: Slab::new(),
            rooms: HashMap::new(),
            due: UniqueQueue::default(),
            hang_ups: HangUps::new()?,
            cancellations: Cancellations::default(),
            next_keepalive: Instant::now(),
        };
        tasks.spawn(table.run(events, stop.clone()));
        Ok(Inbox(sender))
    }

    async fn run(mut self, mut events: mpsc::UnboundedReceiver<Event>, stop: CancellationToken) {
        let mut received = Vec::new();
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                () = ready(()), if !self.due.is_empty() => self.take_turn().await,
                _ = events.recv_many(&mut received, EVENTS_AT_ONCE) => {
                    received.drain(..).for_each(|event| self.handle(event));
                }
                Ok(keys) = self.hang_ups.next() => keys.into_iter().for_each(|key| self.discard_input(key)),
                Some(()) = self.cancellations.next() => self.close_cancelled(),
                () = sleep_until(self.next_keepalive), if !self.rows.is_empty() => self.queue_keepalives(),
            }
        }
        events.close();
        while let Some(event) = events.recv().await {
            self.handle(event);
        }
        self.rows.drain().for_each(|row| row.open.close());
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Added(open) => self.insert(*open),
            Event::RoomChanged(video) => {
                self.rooms.get(&video).into_iter().flat_map(|room| &room.keys).for_each(|key| self.due.push(*key));
            }
            Event::Woken(key) => self.due.push(key),
        }
    }

    async fn take_turn(&mut self) {
        match self.priority {
            Priority::Normal => {
                self.write_due(TURN);
                yield_now().await;
            }
            Priority::Low => {
                yield_now().await;
                self.write_due(Duration::ZERO);
            }
        }
    }

    /// Writes to at least one stream, if any is due.
    fn write_due(&mut self, turn: Duration) {
        let mut now = Instant::now();
        let end = now + turn;
        while let Some(key) = self.due.pop() {
            let Some(Row { open, waker }) = self.rows.get_mut(key) else { continue };
            match open.write(waker, now) {
                Halt::CaughtUp => {}
                Halt::Ended => self.remove(key).release_socket(),
                Halt::Closed => drop(self.remove(key)),
                Halt::Behind | Halt::SocketFull => self.move_to_task(key),
            }
            now = Instant::now();
            if now >= end {
                return;
            }
        }
    }

    fn move_to_task(&mut self, key: usize) {
        let catching_up = self.remove(key).catch_up(self.settings);
        let inbox = self.inbox.clone();
        self.tasks.spawn(async move { catching_up.await.map(|open| inbox.add(open)) });
    }

    fn insert(&mut self, open: OpenStream) {
        let key = self.rows.vacant_key();
        // The kernel is out of memory, and the viewer will reconnect.
        if self.hang_ups.add(&open.tcp, key).is_err() {
            return open.close();
        }
        let waker = match &open.stream.source {
            Source::Room(viewer) => {
                let room = self.rooms.entry(viewer.video()).or_insert_with(|| Room::watch(viewer, self.inbox.clone()));
                room.keys.insert(key);
                Waker::noop().clone()
            }
            Source::Merged(_) => Arc::new(RowWaker { inbox: self.inbox.clone(), key }).into(),
        };
        self.cancellations.watch(&open.stream.cancel);
        self.next_keepalive = self.next_keepalive.min(open.last_write + self.settings.keepalive);
        self.rows.insert(Row { open, waker });
        self.due.push(key);
    }

    fn remove(&mut self, key: usize) -> OpenStream {
        let Row { open, .. } = self.rows.remove(key);
        self.hang_ups.remove(&open.tcp);
        if let Source::Room(viewer) = &open.stream.source
            && let Some(room) = self.rooms.get_mut(&viewer.video())
        {
            room.keys.remove(&key);
            if room.keys.is_empty() {
                self.rooms.remove(&viewer.video());
            }
        }
        if self.rows.is_empty() {
            self.rows = Slab::new();
        }
        open
    }

    fn discard_input(&mut self, key: usize) {
        if self.rows.get_mut(key).is_some_and(|row| !row.open.discard_input()) {
            self.remove(key);
        }
    }

    fn close_cancelled(&mut self) {
        let cancelled = self.rows.iter().filter(|(_, row)| row.open.stream.cancel.is_cancelled());
        for key in cancelled.map(|(key, _)| key).collect::<Vec<_>>() {
            self.remove(key).close();
        }
    }

    fn queue_keepalives(&mut self) {
        let interval = self.settings.keepalive;
        let now = Instant::now();
        self.next_keepalive = now + interval;
        for (key, Row { open, .. }) in &mut self.rows {
            let deadline = open.last_write + interval;
            if deadline <= now + interval / KEEPALIVE_SLACK {
                open.queue_keepalive();
                self.due.push(key);
            } else {
                self.next_keepalive = self.next_keepalive.min(deadline);
            }
        }
        if self.rows.len() < self.rows.capacity() / 4 {
            self.rows.shrink_to_fit();
        }
    }
}

impl Room {
    fn watch(viewer: &Viewer, inbox: Inbox) -> Self {
        let video = viewer.video();
        let mut changes = viewer.room_changes();
        let watcher = tokio::spawn(async move {
            while changes.next().await.is_some() && inbox.0.send(Event::RoomChanged(video)).is_ok() {}
        });
        Self { keys: BTreeSet::new(), _watcher: AbortOnDropHandle::new(watcher) }
    }
}

struct RowWaker {
    inbox: Inbox,
    key: usize,
}

impl Wake for RowWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let _ = self.inbox.0.send(Event::Woken(self.key));
    }
}
