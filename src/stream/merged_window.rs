//! The recent commits of all rooms that merged streams want, in the order in which they were stored, and the table
//! by which those streams are woken.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, Hash},
    sync::Arc,
    task::Waker,
};

use foldhash::fast::FixedState;
use parking_lot::Mutex;
use slab::Slab;

use super::{
    batch::Batch,
    frames::{WRITE_BYTES, WRITE_PIECES},
};
use crate::{
    model::{ChannelId, Timestamp, VideoId},
    store::{Committed, RoomRecord, Run, Sequence},
};

const WINDOW_BYTES: usize = 2 << 20;
/// About what a commit takes beside its frames.
const COMMIT_BYTES: usize = 1024;

/// A Bloom filter of videos and channels. It takes 16 bytes however many they are, and a false match only wakes a
/// viewer for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Topics(u128);

impl Topics {
    pub const ALL: Self = Self(u128::MAX);

    pub fn with(self, topic: impl Hash) -> Self {
        Self(self.0 | 1 << (FixedState::default().hash_one(topic) >> 57))
    }

    fn of_room(video: VideoId, channel: Option<ChannelId>) -> Self {
        channel.into_iter().fold(Self::default().with(video), Self::with)
    }

    fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

pub struct Commit {
    pub video: VideoId,
    pub room: RoomRecord,
    pub run: Run,
    pub batches: Vec<Arc<Batch>>,
    /// When the earliest of its messages was written.
    pub earliest: Option<Timestamp>,
    topics: Topics,
    size: usize,
}

#[derive(Default)]
pub struct MergedWindow(Mutex<State>);

#[derive(Default)]
struct State {
    commits: VecDeque<Arc<Commit>>,
    bytes: usize,
    /// No commit up to this one is here any more.
    dropped_through: Sequence,
    last: Sequence,
    listeners: Slab<Entry>,
    /// The last of each room, for as long as there are listeners.
    rewrites: HashMap<VideoId, Rewrite>,
    rewrite_count: u64,
}

/// Stored messages of a room have been changed.
#[derive(Clone, Copy)]
pub struct Rewrite {
    pub video: VideoId,
    pub channel: Option<ChannelId>,
    pub is_private: bool,
    pub was_live: bool,
    number: u64,
}

struct Entry {
    topics: Topics,
    /// The first commit that it may want, and has not taken.
    unread: Option<Sequence>,
    /// The state of one of its rooms or channels may have changed.
    has_news: bool,
    /// The number of the last rewrite that it has taken.
    rewrites_taken: u64,
    waker: Waker,
}

/// One viewer's entry in the table.
pub struct Listener {
    window: Arc<MergedWindow>,
    key: usize,
}

pub enum Unread {
    /// One write's worth.
    Commits(Vec<Arc<Commit>>),
    /// All up to this number is to be read from the log.
    Dropped(Sequence),
    Nothing,
}

impl MergedWindow {
    /// Also gives the number after which the window will hold all that the listener wants.
    pub fn listen(self: &Arc<Self>, topics: Topics) -> (Listener, Sequence) {
        let mut state = self.0.lock();
        let waker = Waker::noop().clone();
        let entry = Entry { topics, unread: None, has_news: true, rewrites_taken: state.rewrite_count, waker };
        let key = state.listeners.insert(entry);
        (Listener { window: self.clone(), key }, state.last)
    }

    /// Takes the changes of one or more commits at once, so that each viewer needs one write for them all.
    pub fn publish(&self, changes: &[Arc<Committed>]) {
        let runs = || changes.iter().filter_map(|change| Some((change, change.run?)));
        let wanted = {
            let mut state = self.0.lock();
            state.last = runs().fold(state.last, |last, (_, run)| last.max(run.sequence));
            Topics(state.listeners.iter().fold(0, |wanted, (_, entry)| wanted | entry.topics.0))
        };
        let commits: Vec<_> = runs().filter_map(|(change, run)| Commit::encode(change, run, wanted)).collect();

        let mut state = self.0.lock();
        for (_, entry) in state.listeners.iter_mut().filter(|(_, entry)| entry.unread.is_none()) {
            if let Some(first) = commits.iter().find(|commit| commit.topics.overlaps(entry.topics)) {
                entry.unread = Some(first.run.sequence);
                entry.waker.wake_by_ref();
            }
        }
        state.bytes += commits.iter().map(|commit| commit.size).sum::<usize>();
        state.commits.extend(commits);
        let is_outdated = changes.iter().any(|change| change.room.deleted || change.is_rewritten);
        state.shrink_to(if is_outdated { 0 } else { WINDOW_BYTES });
        changes.iter().filter(|change| change.is_rewritten).for_each(|change| state.note_rewrite(change));
    }

    /// Tells those who may care about a video or a channel to look at its state.
    pub fn announce(&self, topic: impl Hash) {
        self.0.lock().announce(Topics::default().with(topic));
    }
}

impl Commit {
    fn encode(change: &Committed, run: Run, wanted: Topics) -> Option<Arc<Self>> {
        let topics = Topics::of_room(change.video, change.room.channel_id.filter(|_| run.is_live));
        topics.overlaps(wanted).then(|| {
            let batches = Batch::encode(&change.messages, run.last, Some(change.video));
            let size = COMMIT_BYTES + batches.iter().map(|batch| batch.size()).sum::<usize>();
            let earliest = change.messages.iter().map(|message| message.timestamp).min();
            Arc::new(Self { video: change.video, room: change.room.clone(), run, batches, earliest, topics, size })
        })
    }
}

impl State {
    fn announce(&mut self, topics: Topics) {
        for (_, entry) in
            self.listeners.iter_mut().filter(|(_, entry)| !entry.has_news && entry.topics.overlaps(topics))
        {
            entry.has_news = true;
            entry.waker.wake_by_ref();
        }
    }

    fn note_rewrite(&mut self, Committed { video, room, .. }: &Committed) {
        if self.listeners.is_empty() {
            return;
        }
        self.rewrite_count += 1;
        let rewrite = Rewrite {
            video: *video,
            channel: room.channel_id,
            is_private: room.private,
            was_live: room.was_live,
            number: self.rewrite_count,
        };
        self.rewrites.insert(*video, rewrite);
        self.announce(Topics::of_room(*video, room.channel_id));
    }

    fn shrink_to(&mut self, bytes: usize) {
        while let Some(oldest) = self.commits.pop_front_if(|_| self.bytes > bytes) {
            self.bytes -= oldest.size;
            self.dropped_through = oldest.run.sequence;
        }
    }
}

impl Listener {
    /// A new topic may have had news before it was added.
    pub fn set_topics(&self, topics: Topics) {
        let entry = &mut self.window.0.lock().listeners[self.key];
        entry.has_news |= std::mem::replace(&mut entry.topics, topics) != topics;
    }

    /// What has come from this number on.
    pub fn take(&self, from: Sequence) -> Unread {
        let State { commits, dropped_through, last, listeners, .. } = &mut *self.window.0.lock();
        let entry = &mut listeners[self.key];
        let Some(from) = entry.unread.take().map(|unread| unread.max(from)) else { return Unread::Nothing };
        if from <= *dropped_through {
            return Unread::Dropped(*last);
        }
        let first = commits.partition_point(|commit| commit.run.sequence < from);
        let mut taken = Vec::with_capacity((commits.len() - first).min(WRITE_PIECES));
        let mut bytes = 0;
        for commit in commits.range(first..).filter(|commit| commit.topics.overlaps(entry.topics)) {
            // Whoever stalls on a huge commit would pin all of it.
            if commit.batches.len() > 1 && taken.is_empty() {
                entry.unread = Some(commit.run.sequence + 1);
                return Unread::Dropped(commit.run.sequence);
            }
            if commit.batches.len() > 1 || bytes >= WRITE_BYTES || taken.len() >= WRITE_PIECES {
                entry.unread = Some(commit.run.sequence);
                break;
            }
            bytes += commit.size;
            taken.push(commit.clone());
        }
        Unread::Commits(taken)
    }

    /// Those of any room since it last asked.
    pub fn take_rewrites(&self) -> Vec<Rewrite> {
        let State { rewrites, rewrite_count, listeners, .. } = &mut *self.window.0.lock();
        let taken = std::mem::replace(&mut listeners[self.key].rewrites_taken, *rewrite_count);
        if taken == *rewrite_count {
            return Vec::new();
        }
        rewrites.values().filter(|rewrite| rewrite.number > taken).copied().collect()
    }

    pub fn has_unread(&self) -> bool {
        self.window.0.lock().listeners[self.key].unread.is_some()
    }

    /// Says what it was.
    pub fn set_news(&self, has_news: bool) -> bool {
        std::mem::replace(&mut self.window.0.lock().listeners[self.key].has_news, has_news)
    }

    /// Whether there are commits or news. Otherwise `waker` is woken when there are.
    pub fn is_ready(&self, waker: &Waker) -> bool {
        let entry = &mut self.window.0.lock().listeners[self.key];
        entry.waker.clone_from(waker);
        entry.unread.is_some() || entry.has_news
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut state = self.window.0.lock();
        state.listeners.remove(self.key);
        if state.listeners.is_empty() {
            state.listeners = Slab::new();
            state.rewrites = HashMap::new();
            state.shrink_to(0);
        }
    }
}
