//! The work that the writer is given, and how it is announced once it is durable.

use std::{
    collections::{BTreeSet, HashMap},
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    contain::contain,
    read_ahead::ReadAhead,
    transaction::{Applied, Transaction},
};
use crate::{
    model::{Message, VideoId},
    store::{Change, Committed, RoomRecord, RowChange, Stats, StoreError},
};

type Reply<T> = oneshot::Sender<Result<T, StoreError>>;

pub enum Job {
    Change(Change, Reply<RoomRecord>),
    ChangeRows(Vec<RowChange>, Reply<()>),
    DeleteRoom(VideoId, Reply<()>),
}

impl Job {
    /// Whether it stays queued while writes fail. The others are refused, and then never happen.
    pub fn waits_out_faults(&self) -> bool {
        matches!(self, Self::Change(..))
    }

    /// Whether both change one and the same row, and nobody waits for this one.
    pub fn is_replaced_by(&self, later: &Self) -> bool {
        let (Self::ChangeRows(changes, reply), [later]) = (self, later.rows()) else { return false };
        reply.is_closed() && matches!(&changes[..], [only] if only.kind == later.kind && only.name == later.name)
    }

    pub fn video(&self) -> Option<VideoId> {
        match self {
            Self::Change(Change { video, .. }, _) | Self::DeleteRoom(video, _) => Some(*video),
            Self::ChangeRows(..) => None,
        }
    }

    /// The rows that it changes.
    pub fn rows(&self) -> &[RowChange] {
        match self {
            Self::Change(Change { rows, .. }, _) | Self::ChangeRows(rows, _) => rows,
            _ => &[],
        }
    }

    /// May run more than once, as a transaction that fails is made again.
    pub fn apply(&self, transaction: &mut Transaction) -> Result<Option<Applied>, StoreError> {
        contain(|| match self {
            Self::Change(change, _) => transaction.apply(change).map(Some),
            Self::ChangeRows(changes, _) => transaction.change_rows(changes).map(|()| None),
            Self::DeleteRoom(video, _) => {
                let room = transaction.delete_room(*video)?;
                Ok(Some(Applied {
                    gap: None,
                    screened: None,
                    is_rewritten: false,
                    stored: Vec::new(),
                    room,
                    run: None,
                    changes_directory: true,
                }))
            }
        })
    }

    pub fn fail(self, error: StoreError) {
        self.answer(Err(error));
    }

    /// With the room that it has left, if it is about one.
    fn answer(self, outcome: Result<Option<RoomRecord>, StoreError>) {
        match self {
            Self::Change(_, reply) => drop(reply.send(outcome.and_then(|room| room.ok_or(StoreError::Closed)))),
            Self::ChangeRows(_, reply) | Self::DeleteRoom(_, reply) => drop(reply.send(outcome.map(drop))),
        }
    }
}

/// What one commit has changed.
#[derive(Default)]
pub struct News {
    pub rooms: Vec<Arc<Committed>>,
    pub changes_directory: bool,
    pub row_kinds: BTreeSet<String>,
}

impl News {
    /// What these jobs will have changed if their commit is stored.
    pub fn expected_of<'a>(jobs: impl Iterator<Item = (&'a Job, &'a Option<Applied>)>) -> Self {
        let mut news = Self::default();
        for (job, applied) in jobs {
            let messages = if let Job::Change(change, _) = job { change.messages.clone() } else { Vec::new() };
            news.add(job, messages, applied.clone());
        }
        news
    }

    fn add(&mut self, job: &Job, messages: Vec<Message>, applied: Option<Applied>) {
        self.row_kinds.extend(job.rows().iter().map(|row| row.kind.to_owned()));
        if let Some((video, applied)) = job.video().zip(applied) {
            self.changes_directory |= applied.changes_directory;
            self.rooms.push(Arc::new(applied.into_committed(video, messages)));
        }
    }
}

/// What the senders of one commit's jobs are to hear, once the feeds have.
pub struct Answers(Vec<(Job, Option<RoomRecord>)>);

impl Answers {
    pub fn send(self) {
        self.0.into_iter().for_each(|(job, room)| job.answer(Ok(room)));
    }
}

/// Tells the rest of the server what has been stored.
#[derive(Default)]
pub struct Publisher {
    pub stats: Stats,
    /// Grows whenever a room comes, goes or changes its channel.
    pub directory_version: AtomicU64,
    pub read_ahead: ReadAhead,
    feeds: Mutex<Vec<mpsc::UnboundedSender<Arc<Committed>>>>,
    /// By kind.
    row_changes: Mutex<HashMap<String, watch::Sender<()>>>,
}

impl Publisher {
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Arc<Committed>> {
        let (feed, commits) = mpsc::unbounded_channel();
        self.feeds.lock().push(feed);
        commits
    }

    pub fn watch_rows(&self, kind: &str) -> watch::Receiver<()> {
        self.row_changes.lock().entry(kind.to_owned()).or_default().subscribe()
    }

    /// For the jobs of one durable commit of this server's.
    pub fn settle(&self, jobs: Vec<(Job, Option<Applied>)>) -> (News, Answers) {
        let mut news = News::default();
        let mut answers = Vec::with_capacity(jobs.len());
        for (mut job, applied) in jobs {
            let room = applied.as_ref().map(|applied| applied.room.record.clone());
            let messages = if let Job::Change(change, _) = &mut job { take(&mut change.messages) } else { Vec::new() };
            news.add(&job, messages, applied);
            answers.push((job, room));
        }
        news.rooms.iter().for_each(|committed| self.stats.count(&committed.messages));
        (news, Answers(answers))
    }

    /// The feeds hear of all its rooms at once.
    pub fn publish(&self, news: News) {
        self.stats.messages_of_all_nodes.inc_by(news.rooms.iter().map(|room| room.messages.len() as u64).sum());
        news.rooms.iter().for_each(|commit| self.read_ahead.note_change(commit.video));
        if news.changes_directory {
            self.directory_version.fetch_add(1, Ordering::SeqCst);
        }
        self.feeds.lock().retain(|feed| news.rooms.iter().all(|commit| feed.send(commit.clone()).is_ok()));
        let watched = self.row_changes.lock();
        news.row_kinds.iter().filter_map(|kind| watched.get(kind)).for_each(|changes| changes.send_replace(()));
    }
}

impl Applied {
    /// `messages` are all that its job brought.
    pub fn into_committed(self, video: VideoId, messages: Vec<Message>) -> Committed {
        let mut messages = self.screened.unwrap_or(messages);
        let mut stored = self.stored.into_iter();
        messages.retain(|_| stored.next() == Some(true));
        messages.splice(..0, self.gap);
        Committed { video, messages, room: self.room.record, run: self.run, is_rewritten: self.is_rewritten }
    }
}
