//! Reads the log for viewers who are behind the window, within bounds for each client and for all of them.

use std::{
    collections::HashMap,
    num::NonZero,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    frames::{EventId, Piece, write_message},
    window::Selection,
};
use crate::{
    demand::ClientId,
    model::{Cursor, Message, TypeSet, VideoId, write_json},
    store::{Log, Order, Segment, StoreError},
};

/// A stalled socket pins its chunk, so only so many chunks are large. The others are small, and nobody has to wait.
const LARGE_CHUNK: usize = 256 << 10;
const SMALL_CHUNK: usize = 16 << 10;
const LARGE_CHUNKS: usize = 64;
const LARGE_CHUNKS_OF_CLIENT: usize = 4;
/// About the size of a message's frame.
const FRAME_BYTES: usize = 440;
/// The most that a frame has beside its JSON.
const FRAMING_BYTES: usize = 56;
/// How many messages one step looks at for a viewer who wants only some types.
const SCANNED_IN_STEP: usize = 4096;
/// How far back a backfill looks.
const SCANNED_FOR_BACKFILL: usize = 10_000;

pub struct CatchUp {
    log: Arc<dyn Log>,
    all: Limit,
    clients: Mutex<HashMap<ClientId, Weak<Limit>>>,
}

struct Limit {
    /// The queue is fair, and each client has one place in the queue of all.
    running: Semaphore,
    large_chunks: Arc<Semaphore>,
}

/// Counts a chunk as unsent for as long as it lives.
pub struct ChunkPermit {
    _large: Option<(OwnedSemaphorePermit, OwnedSemaphorePermit)>,
    _limit: Arc<Limit>,
}

/// What one step is to read.
#[derive(Clone, Copy)]
pub struct Read {
    pub video: VideoId,
    pub after: Cursor,
    pub through: Cursor,
    pub selection: Selection,
    /// A backfill leaves out the text of messages that were deleted.
    pub is_backfill: bool,
}

pub struct Frames {
    /// `None` if a filter left nothing.
    pub piece: Option<Arc<Piece>>,
    pub reached: Cursor,
    pub permit: ChunkPermit,
}

impl Limit {
    fn new(running: usize, large_chunks: usize) -> Self {
        Self { running: Semaphore::new(running), large_chunks: Arc::new(Semaphore::new(large_chunks)) }
    }

    fn large_chunk(&self) -> Option<OwnedSemaphorePermit> {
        self.large_chunks.clone().try_acquire_owned().ok()
    }
}

impl CatchUp {
    pub fn new(log: Arc<dyn Log>) -> Self {
        // The rest of the machine is for live viewers and for pages.
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Self { log, all: Limit::new((cores / 2).clamp(1, 2), LARGE_CHUNKS), clients: Mutex::default() }
    }

    /// `None` if the next message has been removed.
    pub async fn read(&self, client: Option<ClientId>, read: Read) -> Result<Option<Frames>, StoreError> {
        let limit = self.limit_of(client);
        let _of_client = limit.running.acquire().await;
        let _of_all = self.all.running.acquire().await;
        let large = limit.large_chunk().zip(self.all.large_chunk());
        let bytes = if large.is_some() { LARGE_CHUNK } else { SMALL_CHUNK };
        let encoded = match read.is_backfill {
            true => self.read_backfill(read, bytes).await?,
            false => self.read_as_stored(read, bytes).await?,
        };
        let Some((piece, reached)) = encoded else { return Ok(None) };
        Ok(Some(Frames { piece, reached, permit: ChunkPermit { _large: large, _limit: limit.clone() } }))
    }

    async fn read_as_stored(&self, read: Read, bytes: usize) -> Result<Option<Encoded>, StoreError> {
        let cursors = read.after + 1..=read.through;
        let segment = self.log.json_segment(read.video, cursors, read.selection.types, bytes - bytes / 8).await?;
        if segment.removed() > read.after {
            return Ok(None);
        }
        // This only copies, which is quicker than handing it to another thread.
        let mut frames = Vec::with_capacity(segment.size() + FRAMING_BYTES * segment.messages().len());
        for (cursor, json) in segment.messages() {
            write_message(&mut frames, EventId(read.selection.id_prefix, cursor), |out| out.extend_from_slice(json));
        }
        Ok(Some((piece_of(&frames), segment.reached)))
    }

    async fn read_backfill(&self, read: Read, bytes: usize) -> Result<Option<Encoded>, StoreError> {
        let most = if read.selection.types == TypeSet::ALL { bytes / FRAME_BYTES } else { SCANNED_IN_STEP };
        let segment = self.log.segment(read.video, read.after + 1..=read.through, Order::OldestFirst, most).await?;
        if segment.removed > read.after {
            return Ok(None);
        }
        let encoding = tokio::task::spawn_blocking(move || encode_backfill(&segment, read, bytes));
        encoding.await.map_err(|_| StoreError::Closed)?.map(Some)
    }

    /// The cursor before the last `count` messages of the wanted types. Those that were deleted do not count.
    pub async fn backfill_start(
        &self,
        client: Option<ClientId>,
        video: VideoId,
        head: Cursor,
        count: u64,
        types: TypeSet,
    ) -> Result<Cursor, StoreError> {
        let limit = self.limit_of(client);
        let _of_client = limit.running.acquire().await;
        let mut start = head;
        let mut unread = head;
        let mut wanted = count;
        let mut scanned = 0;
        while wanted > 0 && scanned < SCANNED_FOR_BACKFILL {
            let most = if types == TypeSet::ALL { wanted as usize } else { SCANNED_IN_STEP };
            let _of_all = self.all.running.acquire().await;
            let segment = self.log.segment(video, 0..=unread, Order::NewestFirst, most).await?;
            if segment.cursors().is_none() {
                break;
            }
            for entry in segment.records().take(SCANNED_FOR_BACKFILL - scanned) {
                let (cursor, record) = entry?;
                unread = cursor - 1;
                scanned += 1;
                if wanted > 0 && types.contains(record.r#type) {
                    start = unread;
                    wanted -= u64::from(types.counts(record.r#type) && !segment.is_deleted(cursor));
                }
            }
        }
        Ok(start)
    }

    /// Each of the owner's streams has a limit to itself.
    fn limit_of(&self, client: Option<ClientId>) -> Arc<Limit> {
        let new = || Arc::new(Limit::new(1, LARGE_CHUNKS_OF_CLIENT));
        let Some(client) = client else { return new() };
        let mut clients = self.clients.lock();
        if let Some(limit) = clients.get(&client).and_then(Weak::upgrade) {
            return limit;
        }
        if clients.len() == clients.capacity() {
            clients.retain(|_, limit| limit.strong_count() > 0);
        }
        let limit = new();
        clients.insert(client, Arc::downgrade(&limit));
        limit
    }
}

/// Frames, and the cursor that they lead to.
type Encoded = (Option<Arc<Piece>>, Cursor);

fn piece_of(frames: &[u8]) -> Option<Arc<Piece>> {
    (!frames.is_empty()).then(|| Piece::new(frames))
}

/// Stops at about `bytes` of frames.
fn encode_backfill(segment: &Segment, read: Read, bytes: usize) -> Result<Encoded, StoreError> {
    let mut frames = Vec::with_capacity(bytes + bytes / 8);
    let mut message = Message::default();
    // Cursors can leap, so there may be nothing to read.
    let mut reached = read.through;
    for entry in segment.records() {
        let (cursor, record) = entry?;
        reached = cursor;
        if !read.selection.types.contains(record.r#type) {
            continue;
        }
        record.read_into(&mut message)?;
        let id = EventId(read.selection.id_prefix, cursor);
        if segment.is_deleted(cursor) {
            write_message(&mut frames, id, |out| write_json(out, &Deleted::from(&mut message)));
        } else {
            write_message(&mut frames, id, |out| write_json(out, &message));
        }
        if frames.len() >= bytes {
            break;
        }
    }
    Ok((piece_of(&frames), reached))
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
