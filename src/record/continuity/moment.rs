//! A moment by both clocks.

use std::time::Duration;

use tokio::time::Instant;

use crate::model::Timestamp;

/// One poll reaches back about this long, and does not say what it leaves out.
pub const REACH: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub steady: Instant,
    pub wall: Timestamp,
}

impl Moment {
    /// The steady clock stands still while the machine is suspended, so the wall clock is asked too. When that one has
    /// merely been set forward, the cost is a check that nothing was missed.
    pub fn since(self, earlier: Self) -> Duration {
        (self.steady - earlier.steady).max(self.wall.since(earlier.wall))
    }

    pub fn is_out_of_reach(self, now: Self) -> bool {
        now.since(self) > REACH
    }
}
