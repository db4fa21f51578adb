//! Bounds the connections that are open. When room runs out, the one that has waited longest without asking for
//! anything makes way, so that idle and half-sent requests delay nobody.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

/// Each holds two of hyper's buffers.
const MOST_IDLE: usize = 2048;
/// A connection gets this long to send its request, however many others want in.
const FAIR_CHANCE: Duration = Duration::from_millis(500);

pub struct ConnectionLimit {
    most: usize,
    state: Mutex<State>,
    left: Notify,
}

#[derive(Default)]
struct State {
    open: usize,
    /// Oldest first. The number tells apart those of the same instant.
    idle: BTreeMap<(Instant, u64), Arc<Notify>>,
    numbered: u64,
}

/// One open connection.
pub struct Pass(Arc<ConnectionLimit>);

/// A connection that has no request under way, for as long as this lives.
pub struct Idle {
    connection_limit: Arc<ConnectionLimit>,
    key: (Instant, u64),
}

impl ConnectionLimit {
    pub fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, state: Mutex::default(), left: Notify::new() })
    }

    pub async fn enter(self: &Arc<Self>) -> Pass {
        loop {
            {
                let mut state = self.state.lock();
                if state.open < self.most && state.idle.len() < MOST_IDLE {
                    state.open += 1;
                    return Pass(self.clone());
                }
                if let Some(oldest) = state.idle.first_entry().filter(|oldest| oldest.key().0.elapsed() >= FAIR_CHANCE)
                {
                    oldest.remove().notify_one();
                }
            }
            let _ = timeout(FAIR_CHANCE / 10, self.left.notified()).await;
        }
    }

    /// `evict` is notified if the connection must make way.
    pub fn idle(self: &Arc<Self>, evict: Arc<Notify>) -> Idle {
        let mut state = self.state.lock();
        state.numbered += 1;
        let key = (Instant::now(), state.numbered);
        state.idle.insert(key, evict);
        Idle { connection_limit: self.clone(), key }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.0.state.lock().open -= 1;
        self.0.left.notify_one();
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        self.connection_limit.state.lock().idle.remove(&self.key);
        self.connection_limit.left.notify_one();
    }
}
