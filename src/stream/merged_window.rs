//! The recent commits of all rooms that merged streams want, in the order in which they were stored, and the table
//! by which those streams are woken.

use std::{
    collections::VecDeque,
    hash::{BuildHasher, Hash},
    sync::Arc,
    task::{Context, Waker},
};

use foldhash::fast::FixedState;
use parking_lot::Mutex;
use slab::Slab;

use super::{
    batch::Batch,
    frames::{WRITE_BYTES, WRITE_PIECES},
};
use crate::{
    model::VideoId,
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

    fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

pub struct Commit {
    pub video: VideoId,
    pub room: RoomRecord,
    pub run: Run,
    pub batches: Vec<Arc<Batch>>,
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
    listeners: Slab<Slot>,
}

struct Slot {
    topics: Topics,
    /// The first commit that it may want, and has not taken.
    unread: Option<Sequence>,
    /// The state of one of its rooms or channels may have changed.
    has_news: bool,
    waker: Option<Waker>,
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
        let key = state.listeners.insert(Slot { topics, unread: None, has_news: true, waker: None });
        (Listener { window: self.clone(), key }, state.last)
    }

    /// Takes the changes of one or more commits at once, so that each viewer needs one write for them all.
    pub fn publish(&self, changes: &[Arc<Committed>]) {
        let runs = || changes.iter().filter_map(|change| Some((change, change.run?)));
        let wanted = {
            let mut state = self.0.lock();
            state.last = runs().fold(state.last, |last, (_, run)| last.max(run.sequence));
            Topics(state.listeners.iter().fold(0, |wanted, (_, slot)| wanted | slot.topics.0))
        };
        let commits: Vec<_> = runs().filter_map(|(change, run)| Commit::encode(change, run, wanted)).collect();

        let mut state = self.0.lock();
        let mut wakers = Vec::new();
        for (_, slot) in state.listeners.iter_mut().filter(|(_, slot)| slot.unread.is_none()) {
            let first = commits.iter().find(|commit| commit.topics.overlaps(slot.topics));
            slot.unread = first.map(|commit| commit.run.sequence);
            wakers.extend(first.and_then(|_| slot.waker.take()));
        }
        state.bytes += commits.iter().map(|commit| commit.size).sum::<usize>();
        state.commits.extend(commits);
        let is_outdated = changes.iter().any(|change| change.room.deleted || change.is_rewritten);
        state.shrink_to(if is_outdated { 0 } else { WINDOW_BYTES });
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
    }

    /// Tells those who may care about a video or a channel to look at its state.
    pub fn announce(&self, topic: impl Hash) {
        let topic = Topics::default().with(topic);
        let mut wakers = Vec::new();
        for (_, slot) in self.0.lock().listeners.iter_mut().filter(|(_, slot)| slot.topics.overlaps(topic)) {
            slot.has_news = true;
            wakers.extend(slot.waker.take());
        }
        wakers.into_iter().for_each(Waker::wake);
    }
}

impl Commit {
    fn encode(change: &Committed, run: Run, wanted: Topics) -> Option<Arc<Self>> {
        let of_video = Topics::default().with(change.video);
        let topics = change.room.channel_id.filter(|_| run.is_live).map_or(of_video, |channel| of_video.with(channel));
        topics.overlaps(wanted).then(|| {
            let batches = Batch::encode(&change.messages, run.last, Some(change.video));
            let size = COMMIT_BYTES + batches.iter().map(|batch| batch.size()).sum::<usize>();
            Arc::new(Self { video: change.video, room: change.room.clone(), run, batches, topics, size })
        })
    }
}

impl State {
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
        let slot = &mut self.window.0.lock().listeners[self.key];
        slot.has_news |= std::mem::replace(&mut slot.topics, topics) != topics;
    }

    /// What has come from this number on.
    pub fn take(&self, from: Sequence) -> Unread {
        let State { commits, dropped_through, last, listeners, .. } = &mut *self.window.0.lock();
        let slot = &mut listeners[self.key];
        let Some(from) = slot.unread.take().map(|unread| unread.max(from)) else { return Unread::Nothing };
        if from <= *dropped_through {
            return Unread::Dropped(*last);
        }
        let first = commits.partition_point(|commit| commit.run.sequence < from);
        let mut taken = Vec::with_capacity((commits.len() - first).min(WRITE_PIECES));
        let mut bytes = 0;
        for commit in commits.range(first..).filter(|commit| commit.topics.overlaps(slot.topics)) {
            // Whoever stalls on a huge commit would pin all of it.
            if commit.batches.len() > 1 && taken.is_empty() {
                slot.unread = Some(commit.run.sequence + 1);
                return Unread::Dropped(commit.run.sequence);
            }
            if commit.batches.len() > 1 || bytes >= WRITE_BYTES || taken.len() >= WRITE_PIECES {
                slot.unread = Some(commit.run.sequence);
                break;
            }
            bytes += commit.size;
            taken.push(commit.clone());
        }
        Unread::Commits(taken)
    }

    pub fn has_unread(&self) -> bool {
        self.window.0.lock().listeners[self.key].unread.is_some()
    }

    /// Says what it was.
    pub fn set_news(&self, has_news: bool) -> bool {
        std::mem::replace(&mut self.window.0.lock().listeners[self.key].has_news, has_news)
    }

    /// Whether there are commits or news. Otherwise the task is woken when there are.
    pub fn is_ready(&self, context: &Context) -> bool {
        let slot = &mut self.window.0.lock().listeners[self.key];
        let is_ready = slot.unread.is_some() || slot.has_news;
        if !is_ready && slot.waker.as_ref().is_none_or(|waker| !waker.will_wake(context.waker())) {
            slot.waker = Some(context.waker().clone());
        }
        is_ready
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut state = self.window.0.lock();
        state.listeners.remove(self.key);
        if state.listeners.is_empty() {
            state.listeners = Slab::new();
            state.shrink_to(0);
        }
    }
}
