//! How much of the budget is spoken for by work that recurs.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use serde::Serialize;

/// Whole millionths, since a sum of floats would drift over a year of additions and removals.
const PARTS: f64 = 1e6;

/// In requests a second. What is left of the budget goes to quicker polls, lookups and replays.
#[derive(Clone, Copy, Debug, Serialize, schemars::JsonSchema)]
pub struct Needed {
    /// To poll each live chat and waiting room before it can lose a message.
    pub chats: f64,
    /// To check each followed channel at every `--follow-interval`.
    pub channels: f64,
}

/// The sum of the needs of one kind of work.
#[derive(Default)]
pub struct Needs(Arc<AtomicU64>);

/// Counts for as long as it lives.
pub struct Need {
    total: Arc<AtomicU64>,
    parts: u64,
}

impl Needs {
    /// One request in each `interval`.
    pub fn add(&self, interval: Duration) -> Need {
        let parts = (PARTS / interval.max(Duration::from_millis(1)).as_secs_f64()) as u64;
        self.0.fetch_add(parts, Relaxed);
        Need { total: self.0.clone(), parts }
    }

    pub fn per_second(&self) -> f64 {
        self.0.load(Relaxed) as f64 / PARTS
    }
}

impl Drop for Need {
    fn drop(&mut self) {
        self.total.fetch_sub(self.parts, Relaxed);
    }
}
