//! Bounds the connections that are open. When room runs out, the one that has waited longest without asking for
//! anything is closed, so that idle and half-sent requests delay nobody.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

/// Each holds two of hyper's buffers.
const MAX_IDLE: usize = 2048;
/// When a crowd's streams end together, the rest are closed, or they would take all the room of new connections.
const MAX_IDLE_AFTER_STREAM: usize = MAX_IDLE / 8;
/// A connection gets this long to send its request, however many others want in.
const MIN_IDLE_TIME: Duration = Duration::from_millis(500);

pub struct ConnectionLimit {
    max: usize,
    state: Mutex<State>,
    released: Notify,
}

#[derive(Default)]
struct State {
    open: usize,
    /// Oldest first. The number tells apart those of the same instant.
    idle: BTreeMap<(Instant, u64), Arc<Notify>>,
    next_id: u64,
}

/// One open connection.
pub struct ConnectionPermit(Arc<ConnectionLimit>);

/// A connection that has no request under way, for as long as this lives.
pub struct IdleGuard {
    connection_limit: Arc<ConnectionLimit>,
    key: (Instant, u64),
}

impl ConnectionLimit {
    pub fn new(max: usize) -> Arc<Self> {
        Arc::new(Self { max, state: Mutex::default(), released: Notify::new() })
    }

    pub async fn acquire(self: &Arc<Self>) -> ConnectionPermit {
        loop {
            {
                let mut state = self.state.lock();
                if state.open < self.max && state.idle.len() < MAX_IDLE {
                    state.open += 1;
                    return ConnectionPermit(self.clone());
                }
                if let Some(oldest) =
                    state.idle.first_entry().filter(|oldest| oldest.key().0.elapsed() >= MIN_IDLE_TIME)
                {
                    oldest.remove().notify_one();
                }
            }
            let _ = timeout(MIN_IDLE_TIME / 10, self.released.notified()).await;
        }
    }

    pub fn has_room_after_stream(&self) -> bool {
        self.state.lock().idle.len() < MAX_IDLE_AFTER_STREAM
    }

    /// `evict` is notified if the connection must close.
    pub fn idle(self: &Arc<Self>, evict: Arc<Notify>) -> IdleGuard {
        let mut state = self.state.lock();
        state.next_id += 1;
        let key = (Instant::now(), state.next_id);
        state.idle.insert(key, evict);
        IdleGuard { connection_limit: self.clone(), key }
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.0.state.lock().open -= 1;
        self.0.released.notify_one();
    }
}

impl Drop for IdleGuard {
    fn drop(&mut self) {
        self.connection_limit.state.lock().idle.remove(&self.key);
        self.connection_limit.released.notify_one();
    }
}
