//! Reads the log for viewers who are behind the window, within bounds for each client and for all of them.

use std::{collections::HashSet, num::NonZero, sync::Arc};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{selection::Selection, sibling_bans, weak_map::WeakMap};
use crate::{
    demand::ClientId,
    model::{Cursor, Message, VideoId, write_json},
    store::{JsonSegment, Log, Order, Segment, StoreError},
};

/// A stalled socket pins its chunk, so only so many chunks are large. The others are small, and nobody has to wait.
const LARGE_CHUNK: usize = 256 << 10;
const SMALL_CHUNK: usize = 16 << 10;
const LARGE_CHUNKS: usize = 64;
const LARGE_CHUNKS_OF_CLIENT: usize = 4;
/// About the size of a message's frame.
const FRAME_BYTES: usize = 440;
/// How many messages one step looks at for a viewer who wants only some.
const SCANNED_IN_STEP: usize = 4096;
/// How far back a backfill looks.
const SCANNED_FOR_BACKFILL: usize = 10_000;

pub struct CatchUp {
    log: Arc<dyn Log>,
    all: Limit,
    clients: WeakMap<ClientId, Limit>,
}

struct Limit {
    /// The queue is fair, and each client has one place in the queue of all.
    running: Arc<Semaphore>,
    large_chunks: Arc<Semaphore>,
}

/// Counts a chunk as unsent for as long as it lives.
pub struct ChunkPermit {
    _large: Option<(OwnedSemaphorePermit, OwnedSemaphorePermit)>,
    _limit: Arc<Limit>,
}

/// What one step is to read.
pub struct Read {
    pub video: VideoId,
    pub after: Cursor,
    pub through: Cursor,
    pub selection: Selection,
    /// A backfill leaves out the text of messages that were deleted.
    pub is_backfill: bool,
    /// A room of format 1 has recovered messages among its live ones.
    pub skips_recovered: bool,
    /// The other rooms whose bans delete its messages.
    pub siblings: Vec<VideoId>,
}

/// The right to read one chunk.
pub struct Turn {
    /// How large it may be.
    pub bytes: usize,
    permit: ChunkPermit,
    _running: [Option<OwnedSemaphorePermit>; 2],
}

impl Turn {
    pub fn finish(self) -> ChunkPermit {
        self.permit
    }
}

/// How many messages to look at for a chunk of this size.
pub fn messages_in_step(selection: &Selection, bytes: usize) -> usize {
    if selection.takes_all() { bytes.div_ceil(FRAME_BYTES) } else { SCANNED_IN_STEP }
}

impl Limit {
    fn new(running: usize, large_chunks: usize) -> Self {
        Self { running: Arc::new(Semaphore::new(running)), large_chunks: Arc::new(Semaphore::new(large_chunks)) }
    }

    fn large_chunk(&self) -> Option<OwnedSemaphorePermit> {
        self.large_chunks.clone().try_acquire_owned().ok()
    }
}

impl CatchUp {
    pub fn new(log: Arc<dyn Log>) -> Self {
        // The rest of the machine is for live viewers and for pages.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { log, all: Limit::new((cores / 2).clamp(1, 2), LARGE_CHUNKS), clients: WeakMap::default() }
    }

    pub async fn turn(&self, client: Option<ClientId>) -> Turn {
        let limit = self.limit_of(client);
        let of_client = limit.running.clone().acquire_owned().await.ok();
        let of_all = self.all.running.clone().acquire_owned().await.ok();
        let large = limit.large_chunk().zip(self.all.large_chunk());
        let bytes = if large.is_some() { LARGE_CHUNK } else { SMALL_CHUNK };
        Turn { bytes, permit: ChunkPermit { _large: large, _limit: limit }, _running: [of_client, of_all] }
    }

    /// The first of the wanted messages, as about `bytes` of JSON or less.
    pub async fn messages(&self, read: Read, bytes: usize) -> Result<JsonSegment, StoreError> {
        let cursors = read.after + 1..=read.through;
        if let Some(mut filter) = read.selection.to_filter().filter(|_| !read.is_backfill && read.siblings.is_empty()) {
            filter.recovered = read.skips_recovered.then_some(false);
            return self.log.json_segment(read.video, cursors, filter, bytes - bytes / 8).await;
        }
        let most = messages_in_step(&read.selection, bytes);
        let segment = self.log.segment(read.video, cursors, Order::OldestFirst, most).await?;
        let banned = sibling_bans::banned(&*self.log, &segment, &read.siblings).await?;
        let encoding = tokio::task::spawn_blocking(move || encode(&segment, &read, &banned, bytes - bytes / 8));
        encoding.await.map_err(|_| StoreError::Closed)?
    }

    /// The cursor before the last `count` wanted messages. Those that were deleted do not count.
    pub async fn backfill_start(
        &self,
        client: Option<ClientId>,
        video: VideoId,
        head: Cursor,
        count: u64,
        selection: &Selection,
    ) -> Result<Cursor, StoreError> {
        let limit = self.limit_of(client);
        let _of_client = limit.running.acquire().await;
        let mut start = head;
        let mut unread = head;
        let mut wanted = count;
        let mut scanned = 0;
        while wanted > 0 && scanned < SCANNED_FOR_BACKFILL {
            let most = if selection.takes_all() { wanted as usize } else { SCANNED_IN_STEP };
            let _of_all = self.all.running.acquire().await;
            let segment = self.log.segment(video, 0..=unread, Order::NewestFirst, most).await?;
            if segment.cursors().is_none() {
                break;
            }
            for entry in segment.records().take(SCANNED_FOR_BACKFILL - scanned) {
                let (cursor, record) = entry?;
                unread = cursor - 1;
                scanned += 1;
                if wanted > 0 && selection.takes(&record)? {
                    start = unread;
                    wanted -= u64::from(selection.counts(record.r#type) && !segment.is_deleted(cursor, &record));
                }
            }
        }
        Ok(start)
    }

    /// Each of the owner's streams has a limit to itself.
    fn limit_of(&self, client: Option<ClientId>) -> Arc<Limit> {
        let new = || Limit::new(1, LARGE_CHUNKS_OF_CLIENT);
        client.map_or_else(|| Arc::new(new()), |client| self.clients.get_or_make(client, new))
    }
}

/// Stops at about `bytes`.
fn encode(segment: &Segment, read: &Read, banned: &HashSet<Cursor>, bytes: usize) -> Result<JsonSegment, StoreError> {
    // Cursors can leap, so there may be nothing to read.
    let mut messages = JsonSegment::new(segment.removed, read.through);
    let mut message = Message::default();
    for entry in segment.records() {
        let (cursor, record) = entry?;
        messages.reached = cursor;
        if !read.selection.takes(&record)? {
            continue;
        }
        record.read_into(&mut message)?;
        if read.skips_recovered && message.recovered {
            continue;
        }
        if banned.contains(&cursor) || (read.is_backfill && segment.is_deleted(cursor, &record)) {
            messages.push_with(cursor, |out| write_json(out, &Deleted::from(&mut message)));
        } else {
            messages.push_with(cursor, |out| write_json(out, &message));
        }
        if messages.size() >= bytes {
            break;
        }
    }
    Ok(messages)
}

#[derive(serde::Serialize)]
struct Deleted<'a> {
    #[serde(flatten)]
    message: &'a Message,
    deleted: bool,
}

impl<'a> From<&'a mut Message> for Deleted<'a> {
    fn from(message: &'a mut Message) -> Self {
        message.message.clear();
        message.parts.clear();
        Self { message, deleted: true }
    }
}
