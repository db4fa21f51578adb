//! The work that the writer is given, and how it is announced once it is durable.

use std::{
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::transaction::{Applied, Transaction};
use crate::{
    model::{Message, MessageType, VideoId},
    store::{Change, Committed, RoomRecord, RowChange, Stats, StoreError},
};

type Reply<T> = oneshot::Sender<Result<T, StoreError>>;

pub enum Job {
    Change(Change, Reply<RoomRecord>),
    ChangeRows(Vec<RowChange>, Reply<()>),
    DeleteRoom(VideoId, Reply<()>),
}

impl Job {
    /// Whether it stays queued while the disk fails. The others are refused, and then never happen.
    pub fn waits_out_faults(&self) -> bool {
        matches!(self, Self::Change(..))
    }

    pub fn video(&self) -> Option<VideoId> {
        match self {
            Self::Change(Change { video, .. }, _) | Self::DeleteRoom(video, _) => Some(*video),
            Self::ChangeRows(..) => None,
        }
    }

    /// May run more than once, as a transaction that fails is made again.
    pub fn apply(&self, transaction: &mut Transaction) -> Result<Option<Applied>, StoreError> {
        match self {
            Self::Change(change, _) => transaction.apply(change).map(Some),
            Self::ChangeRows(changes, _) => transaction.change_rows(changes).map(|()| None),
            Self::DeleteRoom(video, _) => {
                let room = transaction.delete_room(*video)?;
                Ok(Some(Applied { gap: None, stored: Vec::new(), room, run: None, changes_directory: true }))
            }
        }
    }

    pub fn fail(self, error: StoreError) {
        match self {
            Self::Change(_, reply) => drop(reply.send(Err(error))),
            Self::ChangeRows(_, reply) | Self::DeleteRoom(_, reply) => drop(reply.send(Err(error))),
        }
    }
}

/// Tells the rest of the server what has been stored.
#[derive(Default)]
pub struct Publisher {
    pub stats: Stats,
    /// Grows whenever a room comes, goes or changes its channel.
    pub directory_version: AtomicU64,
    feeds: Mutex<Vec<mpsc::UnboundedSender<Arc<Committed>>>>,
}

impl Publisher {
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Arc<Committed>> {
        let (feed, commits) = mpsc::unbounded_channel();
        self.feeds.lock().push(feed);
        commits
    }

    /// For the jobs of one durable commit. The feeds hear of them all at once, and before their senders do.
    pub fn finish(&self, mut jobs: Vec<(Job, Option<Applied>)>) {
        let mut commits = Vec::new();
        for (job, applied) in &mut jobs {
            let messages = if let Job::Change(change, _) = job { take(&mut change.messages) } else { Vec::new() };
            commits.push(job.video().zip(applied.take()).map(|(video, applied)| self.count(video, messages, applied)));
        }
        self.feeds.lock().retain(|feed| commits.iter().flatten().all(|commit| feed.send(commit.clone()).is_ok()));
        for ((job, _), commit) in jobs.into_iter().zip(commits) {
            match job {
                Job::Change(_, reply) => {
                    drop(reply.send(commit.map(|commit| commit.room.clone()).ok_or(StoreError::Closed)))
                }
                Job::ChangeRows(_, reply) | Job::DeleteRoom(_, reply) => drop(reply.send(Ok(()))),
            }
        }
    }

    fn count(&self, video: VideoId, mut messages: Vec<Message>, applied: Applied) -> Arc<Committed> {
        let mut stored = applied.stored.into_iter();
        messages.retain(|_| stored.next() == Some(true));
        messages.splice(..0, applied.gap);

        let count = |wanted| messages.iter().filter(|message| message.r#type == wanted).count() as u64;
        self.stats.messages.inc_by(messages.len() as u64);
        self.stats.unknown.inc_by(count(MessageType::Unknown));
        self.stats.gaps.inc_by(count(MessageType::Gap));
        if applied.changes_directory {
            self.directory_version.fetch_add(1, Ordering::SeqCst);
        }

        Arc::new(Committed { video, messages, room: applied.room.record, run: applied.run, is_rewritten: false })
    }
}
