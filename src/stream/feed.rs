//! All that a room's viewers may know of it. It holds nothing that is not durable.

use tokio::sync::{OnceCell, watch};

use super::{batch::Batch, window::Window};
use crate::{
    demand::RoomStatus,
    model::{Message, RoomState, VideoId},
    store::{Committed, Log, Order, RoomRecord, StoreError},
};

/// Read into the window when a room gets its first viewer, so that a crowd reconnecting after a restart reads memory.
const WARM_MESSAGES: usize = 200;

pub struct Feed {
    pub video: VideoId,
    pub latest: watch::Sender<Latest>,
    loaded: OnceCell<()>,
}

pub struct Latest {
    pub record: RoomRecord,
    pub status: RoomStatus,
    pub window: Window,
    /// How often stored messages have been changed.
    pub rewrites: u32,
    /// A commit has been published, so a record that was read from the log meanwhile may be older.
    has_commit: bool,
}

impl Feed {
    pub fn new(video: VideoId) -> Self {
        let latest = Latest {
            record: RoomRecord::absent(),
            status: RoomStatus::default(),
            window: Window::default(),
            rewrites: 0,
            has_commit: false,
        };
        Self { video, latest: watch::Sender::new(latest), loaded: OnceCell::new() }
    }

    /// Whether its room is stored and being read, as far as its viewers know.
    pub fn is_open(&self) -> bool {
        let latest = self.latest.borrow();
        let is_read = latest.status.state != RoomState::Idle && !latest.status.is_closed;
        self.loaded.initialized() && !latest.record.deleted && is_read
    }

    /// The feed must be getting commits already, or one could fall between the read and the first of those.
    pub async fn load(&self, log: &dyn Log) -> Result<(), StoreError> {
        self.loaded.get_or_try_init(|| self.read(log)).await.copied()
    }

    async fn read(&self, log: &dyn Log) -> Result<(), StoreError> {
        let record = log.room(self.video).await?;
        // Viewers who find no window read the log, and meet any error there.
        let recent = self.recent_messages(log, &record).await.unwrap_or_default();
        self.latest.send_modify(|latest| {
            if !latest.has_commit || latest.record.head < record.head {
                latest.window = Window::default();
                latest.window.extend(Batch::encode(&recent, record.head, None));
                latest.record = record;
            }
        });
        Ok(())
    }

    /// The last of them has the head as its cursor.
    async fn recent_messages(&self, log: &dyn Log, record: &RoomRecord) -> Result<Vec<Message>, StoreError> {
        let mut messages = Vec::new();
        let mut bytes = 0;
        while record.ending.is_none() && messages.len() < WARM_MESSAGES && bytes < 128 << 10 {
            let had = messages.len();
            let segment =
                log.segment(self.video, 0..=record.head - had as u64, Order::NewestFirst, WARM_MESSAGES - had);
            for entry in segment.await?.records() {
                let (cursor, stored) = entry?;
                if cursor + messages.len() as u64 == record.head {
                    bytes += stored.len;
                    messages.push(stored.message()?);
                }
            }
            if messages.len() == had {
                break;
            }
        }
        messages.reverse();
        Ok(messages)
    }

    pub fn publish(&self, Committed { messages, room, is_rewritten, .. }: &Committed) {
        let batches = Batch::encode(messages, room.head, None);
        self.latest.send_if_modified(|latest| {
            latest.rewrites = latest.rewrites.wrapping_add(u32::from(*is_rewritten));
            // The log was read after this commit.
            if room.head < latest.record.head {
                return *is_rewritten;
            }
            if room.deleted || *is_rewritten {
                latest.window = Window::default();
            } else if room.head > latest.record.head {
                latest.window.extend(batches);
            }
            latest.record = room.clone();
            latest.has_commit = true;
            true
        });
    }

    /// Viewers are woken only by a change of state, not by a new reason for it. Says whether it was one.
    pub fn announce(&self, status: RoomStatus) -> bool {
        self.latest.send_if_modified(|latest| {
            let is_news = latest.status.state != status.state || latest.status.is_closed != status.is_closed;
            latest.status = status;
            is_news
        })
    }
}
