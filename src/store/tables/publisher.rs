//! Announces a commit once it is durable.

use std::{
    collections::{BTreeSet, HashMap},
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use super::{jobs::Job, read_ahead::ReadAhead, transaction::Applied};
use crate::{
    model::{Message, VideoId},
    store::{Committed, RoomRecord, Stats},
};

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
