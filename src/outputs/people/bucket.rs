//! A token bucket, on the clock that tests can move.

use std::time::Duration;

use tokio::time::Instant;

pub struct TokenBucket {
    burst: u32,
    every: Duration,
    /// When the bucket is full again.
    full_at: Instant,
}

impl TokenBucket {
    /// `burst` posts at once, and then one for each `every`.
    pub fn new(burst: u32, every: Duration) -> Self {
        Self { burst, every, full_at: Instant::now() }
    }

    pub fn wait(&self) -> Duration {
        self.full_at.saturating_duration_since(Instant::now()).saturating_sub(self.every * (self.burst - 1))
    }

    pub fn spend(&mut self) {
        self.full_at = self.full_at.max(Instant::now()) + self.every;
    }
}
