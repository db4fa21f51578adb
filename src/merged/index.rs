//! Which rooms have runs, and where, kept in memory so that a read asks the log only about rooms that have news.

use std::{collections::HashMap, future::poll_fn, sync::Arc, task::Poll};

use parking_lot::Mutex;
use tokio::sync::{OnceCell, mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    model::VideoId,
    store::{Committed, Log, RoomSummary, Sequence, StoreError},
};

pub struct Index {
    shared: Arc<Shared>,
    /// Holds [`crate::store::Overview::restored_at`]. A server that merges nothing never reads its rooms.
    loaded: OnceCell<Sequence>,
    _task: AbortOnDropHandle<()>,
}

struct Shared {
    state: Mutex<State>,
    last_sequence: watch::Sender<Sequence>,
}

struct State {
    commits: mpsc::UnboundedReceiver<Arc<Committed>>,
    rooms: HashMap<VideoId, RoomSummary>,
}

impl Index {
    pub fn start(log: &dyn Log) -> Arc<Self> {
        let state = Mutex::new(State { commits: log.commits(), rooms: HashMap::new() });
        let shared = Arc::new(Shared { state, last_sequence: watch::Sender::new(0) });
        let follower = shared.clone();
        let task = tokio::spawn(poll_fn(move |context| {
            let mut state = follower.state.lock();
            while let Some(commit) = std::task::ready!(state.commits.poll_recv(context)) {
                follower.note(&mut state, &commit);
            }
            Poll::Ready(())
        }));
        Arc::new(Self { shared, loaded: OnceCell::new(), _task: AbortOnDropHandle::new(task) })
    }

    /// Gives the number that all that was stored since the last restore lies above.
    pub async fn load(&self, log: &dyn Log) -> Result<Sequence, StoreError> {
        let load = async || {
            let overview = log.overview().await?;
            let mut state = self.shared.current();
            for stored in overview.rooms {
                // What a commit has said of a room is at least as new, or a later commit is on its way.
                let known = state.rooms.entry(stored.video).or_insert_with(|| stored.clone());
                known.sequences = *stored.sequences.start()..=*known.sequences.end().max(stored.sequences.end());
            }
            self.shared.advance(overview.last_sequence);
            Ok(overview.restored_at)
        };
        self.loaded.get_or_try_init(load).await.copied()
    }

    pub fn last_sequence(&self) -> Sequence {
        let _state = self.shared.current();
        *self.shared.last_sequence.borrow()
    }

    pub async fn wait_for(&self, holds: impl Fn(Sequence) -> bool) {
        let _ = self.shared.last_sequence.subscribe().wait_for(|last| holds(*last)).await;
    }

    /// With the number up to which no other room has runs.
    pub fn pick<T>(&self, pick: impl Fn(&RoomSummary) -> Option<T>) -> (Sequence, Vec<T>) {
        let state = self.shared.current();
        let last = *self.shared.last_sequence.borrow();
        (last, state.rooms.values().filter_map(pick).collect())
    }
}

impl Shared {
    /// It knows of every commit whose writer has heard of it.
    fn current(&self) -> parking_lot::MutexGuard<'_, State> {
        let mut state = self.state.lock();
        while let Ok(commit) = state.commits.try_recv() {
            self.note(&mut state, &commit);
        }
        state
    }

    fn note(&self, state: &mut State, commit: &Committed) {
        let sequence = commit.run.map(|run| run.sequence);
        let known = state.rooms.get(&commit.video).map(|room| room.sequences.clone().into_inner());
        let (first, last) = known.unwrap_or((Sequence::MAX, 0));
        let sequences = sequence.map_or(first..=last, |new| first.min(new)..=last.max(new));
        state.rooms.insert(commit.video, RoomSummary::of(commit.video, &commit.room, sequences));
        self.advance(sequence.unwrap_or(0));
    }

    fn advance(&self, sequence: Sequence) {
        self.last_sequence.send_if_modified(|last| std::mem::replace(last, sequence.max(*last)) < sequence);
    }
}
