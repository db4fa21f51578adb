//! The handle that the rest of the server holds, whichever store is behind it: the [`Log`], and the reads that the archive needs beyond it.

mod read_ahead;
mod reading;

use std::{
    num::NonZero,
    ops::RangeInclusive,
    sync::{Arc, atomic::Ordering},
};

use async_trait::async_trait;
use tokio::sync::{Mutex, Semaphore, oneshot, watch};

pub use self::reading::Priority;
use super::{
    backend::Backend,
    block::Selection,
    tables::{
        jobs::Job,
        publisher::Publisher,
        queue::Queued,
        readers::Readers,
        scan::{Encoding, Found, ScanLimits},
        snapshot::Snapshot,
        summaries::Summaries,
    },
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Change, Committed, Directory, Entry, Filter, Health, JsonSegment, Lease, Log, Minute, Order, Overview, Receipt,
        RoomRecord, RowChange, Run, Segment, Sequence, Stats, StoreError, Stretch, Urgency,
    },
};

/// Short reads that may run at once. The queue is fair.
const READERS: usize = 4;
const SEGMENT_BYTES: usize = 256 << 10;
const SCANNED_FOR_JSON: u64 = 8192;
/// Of a stream, only a backfill asks what is deleted, and it reaches back less far than this.
const OLD_ROWS_FOR_BACKFILL: u64 = 16_384;
/// Beyond this many minutes, finding their cursors takes longer than it saves.
const MOST_MINUTES_NARROWED: usize = 20_000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub rooms: u64,
    pub messages: u64,
    /// See [`Store::used_space`].
    pub bytes: u64,
}

#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    lease: Option<Lease>,
    /// See [`Self::followed_by`].
    next: Arc<[Stretch]>,
}

struct Shared {
    backend: Box<dyn Backend>,
    readers: Arc<Readers>,
    publisher: Arc<Publisher>,
    interactive_reads: Arc<Semaphore>,
    bulk_reads: Arc<Semaphore>,
    /// With the version that it was read at.
    directory: Mutex<Option<(u64, Directory)>>,
    epoch: String,
}

impl Store {
    pub(super) fn on(
        backend: impl Backend + 'static,
        readers: Arc<Readers>,
        publisher: Arc<Publisher>,
        epoch: u64,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let shared = Shared {
            backend: Box::new(backend),
            readers,
            publisher,
            interactive_reads: Arc::new(Semaphore::new(READERS)),
            bulk_reads: Arc::new(Semaphore::new((cores - 1).clamp(1, READERS))),
            directory: Mutex::default(),
            epoch: format!("{epoch:016x}"),
        };
        Self { shared: Arc::new(shared), lease: None, next: Arc::default() }
    }

    pub fn stats(&self) -> &Stats {
        &self.shared.publisher.stats
    }

    /// Not while every read would be refused for want of the database.
    pub fn is_reachable(&self) -> bool {
        self.shared.backend.is_reachable()
    }

    /// Stores what is pending, and lets go of the store.
    pub async fn close(&self) {
        self.shared.backend.close().await;
    }

    /// Verifies what has no checksum that a read would verify: the rows of format 1, and the index of payments.
    pub async fn verify(&self) -> Result<(), StoreError> {
        self.shared.backend.verify().await
    }

    /// The messages at one end of `cursors` that the filter wants.
    pub async fn scan(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        filter: Arc<Filter>,
        limits: ScanLimits,
        priority: Priority,
    ) -> Result<Found, StoreError> {
        let step = (priority == Priority::Bulk).then(|| self.step(video, &cursors, order));
        let scan = move |snapshot: &Snapshot| {
            let mut found = snapshot.scan(video, cursors.clone(), order, &filter, limits, Encoding::Record)?;
            snapshot.add_removals(video, &mut found.segment, u64::MAX)?;
            Ok(found)
        };
        self.read_step(priority, step, scan).await
    }

    /// What `sum_up` makes of the messages that the filter wants, in each of the first blocks of `cursors`.
    pub async fn summarize<T: Send + 'static>(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: Arc<Filter>,
        sum_up: impl Fn(&Selection) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<Summaries<T>, StoreError> {
        let step = self.step(video, &cursors, Order::OldestFirst);
        let summarize = move |snapshot: &Snapshot| snapshot.summarize(video, &cursors, &filter, &sum_up);
        self.read_step(Priority::Bulk, Some(step), summarize).await
    }

    /// The part of `cursors` that can hold messages of the filter's times.
    pub async fn narrow(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: &Filter,
    ) -> Result<RangeInclusive<Cursor>, StoreError> {
        if !filter.is_timed() {
            return Ok(cursors);
        }
        let minutes = self.minutes(video, filter.minutes(), MOST_MINUTES_NARROWED).await?;
        if minutes.len() == MOST_MINUTES_NARROWED {
            return Ok(cursors);
        }
        let first = minutes.iter().map(|(_, minute)| minute.first).min().unwrap_or(Cursor::MAX);
        let last = minutes.iter().map(|(_, minute)| minute.last).max().unwrap_or(0);
        Ok(first.max(*cursors.start())..=last.min(*cursors.end()))
    }

    /// The first `most` of these minutes in which a room has messages, oldest first.
    pub async fn minutes(
        &self,
        video: VideoId,
        minutes: RangeInclusive<u64>,
        most: usize,
    ) -> Result<Vec<(u64, Minute)>, StoreError> {
        self.read(Priority::Interactive, move |snapshot| snapshot.minutes(video, minutes.clone(), most)).await
    }

    /// All that are not deleted.
    pub async fn rooms(&self) -> Result<Vec<(VideoId, RoomRecord)>, StoreError> {
        let read = |snapshot: &Snapshot| {
            let mut rooms = Vec::new();
            snapshot.visit_sound_rooms(|video, room| {
                rooms.extend((!room.record.deleted).then_some((video, room.record)))
            })?;
            Ok(rooms)
        };
        self.read(Priority::Bulk, read).await
    }

    /// The part of the file that is in use, or that would be if the store were one, which is what `--max-store-size` is held against.
    pub async fn used_space(&self) -> Result<u64, StoreError> {
        self.read(Priority::Interactive, |snapshot| Ok(snapshot.state()?.used)).await
    }

    /// As `used_space`, less the messages of rooms that were never followed. It reads every room.
    pub async fn used_space_without_strangers(&self) -> Result<u64, StoreError> {
        let read = |snapshot: &Snapshot| {
            let mut strangers = 0;
            snapshot.visit_sound_rooms(|_, room| {
                if !room.record.ever_followed {
                    strangers += room.record.bytes;
                }
            })?;
            Ok(snapshot.state()?.used.saturating_sub(strangers))
        };
        self.read(Priority::Bulk, read).await
    }

    /// The disk space that its tables take, if it is in a database.
    pub async fn database_size(&self) -> Option<Result<u64, StoreError>> {
        self.shared.backend.database_size().await
    }

    pub async fn usage(&self) -> Result<Usage, StoreError> {
        let read = |snapshot: &Snapshot| {
            let mut usage = Usage { bytes: snapshot.state()?.used, ..Usage::default() };
            snapshot.visit_sound_rooms(|_, room| {
                usage.rooms += u64::from(!room.record.deleted);
                usage.messages += room.record.totals.messages;
            })?;
            Ok(usage)
        };
        self.read(Priority::Interactive, read).await
    }

    async fn read_segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        let limits = ScanLimits { messages: most, bytes: SEGMENT_BYTES, scanned: u64::MAX };
        let read = move |snapshot: &Snapshot| {
            let mut segment =
                snapshot.scan(video, cursors.clone(), order, &Filter::default(), limits, Encoding::Record)?.segment;
            snapshot.add_removals(video, &mut segment, OLD_ROWS_FOR_BACKFILL)?;
            Ok(segment)
        };
        self.read(Priority::Interactive, read).await
    }

    fn enqueue(&self, job: Job, urgency: Urgency) {
        self.shared.backend.enqueue(Queued { job, lease: self.lease.clone() }, urgency);
    }

    async fn run(&self, job: impl FnOnce(oneshot::Sender<Result<(), StoreError>>) -> Job) -> Result<(), StoreError> {
        let (reply, outcome) = oneshot::channel();
        self.enqueue(job(reply), Urgency::Now);
        outcome.await.unwrap_or(Err(StoreError::Closed))
    }
}

#[async_trait]
impl Log for Store {
    fn epoch(&self) -> &str {
        &self.shared.epoch
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.shared.readers.health.subscribe()
    }

    fn commits(&self) -> tokio::sync::mpsc::UnboundedReceiver<Arc<Committed>> {
        self.shared.publisher.subscribe()
    }

    fn row_changes(&self, kind: &'static str) -> watch::Receiver<()> {
        self.shared.publisher.watch_rows(kind)
    }

    async fn catch_up(&self) -> Result<(), StoreError> {
        self.shared.backend.catch_up().await
    }

    fn fenced(&self, lease: Lease) -> Option<Arc<dyn Log>> {
        Some(Arc::new(Self { lease: Some(lease), ..self.clone() }))
    }

    fn submit(&self, change: Change, urgency: Urgency) -> Receipt {
        let (reply, receipt) = oneshot::channel();
        self.enqueue(Job::Change(change, reply), urgency);
        receipt
    }

    fn hurry(&self) {
        self.shared.backend.hurry();
    }

    async fn delete_room(&self, video: VideoId) -> Result<(), StoreError> {
        self.run(|reply| Job::DeleteRoom(video, reply)).await?;
        self.shared.backend.finish_purging().await;
        Ok(())
    }

    async fn change_rows(&self, changes: Vec<RowChange>) -> Result<(), StoreError> {
        self.run(|reply| Job::ChangeRows(changes, reply)).await
    }

    fn defer_row(&self, change: RowChange) {
        self.enqueue(Job::ChangeRows(vec![change], oneshot::channel().0), Urgency::Deferred);
    }

    async fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError> {
        self.read(Priority::Interactive, move |snapshot| Ok(snapshot.room(video)?.record)).await
    }

    async fn directory(&self) -> Result<Directory, StoreError> {
        self.catch_up().await?;
        let mut cached = self.shared.directory.lock().await;
        let version = self.shared.publisher.directory_version.load(Ordering::SeqCst);
        if let Some((_, directory)) = cached.as_ref().filter(|(at, _)| *at == version) {
            return Ok(directory.clone());
        }
        let directory = self.read(Priority::Interactive, |snapshot| {
            let mut entries = Vec::new();
            snapshot.visit_sound_rooms(|video, room| entries.push(Entry::of(video, &room.record)))?;
            entries.sort_unstable();
            Ok(Directory::from(entries))
        });
        Ok(cached.insert((version, directory.await?)).1.clone())
    }

    async fn overview(&self) -> Result<Overview, StoreError> {
        self.read(Priority::Interactive, |snapshot| snapshot.overview()).await
    }

    async fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        self.runs_ahead(video, from, most).await
    }

    async fn run_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Run>, StoreError> {
        self.read(Priority::Interactive, move |snapshot| snapshot.run_of(video, cursor)).await
    }

    async fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        if order == Order::OldestFirst
            && let Some(ahead) = self.messages_ahead(video, &cursors).await?
        {
            return Ok(ahead.part(&cursors, most));
        }
        self.read_segment(video, cursors, order, most).await
    }

    async fn json_segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: Filter,
        bytes: usize,
    ) -> Result<JsonSegment, StoreError> {
        if let Some(ahead) = self.messages_ahead(video, &cursors).await? {
            return ahead.json(&cursors, &filter, bytes);
        }
        let limits = ScanLimits { messages: usize::MAX, bytes, scanned: SCANNED_FOR_JSON };
        let step = self.step(video, &cursors, Order::OldestFirst);
        let read = move |snapshot: &Snapshot| {
            let found = snapshot.scan(video, cursors.clone(), Order::OldestFirst, &filter, limits, Encoding::Json)?;
            let reached = if found.rest.is_empty() { *cursors.end() } else { found.rest.start() - 1 };
            Ok(JsonSegment { reached, messages: found.segment })
        };
        self.read_step(Priority::Interactive, Some(step), read).await
    }

    async fn encoded_row(&self, kind: &'static str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let name = name.to_owned();
        self.read(Priority::Interactive, move |snapshot| snapshot.encoded_row(kind, &name)).await
    }

    async fn encoded_rows(&self, kind: &'static str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.read(Priority::Interactive, move |snapshot| snapshot.encoded_rows(kind)).await
    }
}
