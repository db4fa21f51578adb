//! What a node remembers of YouTube blocking or throttling it.

use std::time::Duration;

use tokio::time::Instant;

/// A block that lasts is noted each second.
const OVER_AFTER: Duration = Duration::from_secs(2);
/// All of a blocked node's rooms at once would be a burst that could get the next node blocked.
const MOVE_EVERY: Duration = Duration::from_secs(5);
/// A node that has given its rooms away asks YouTube nothing, and so cannot tell whether it is still blocked.
const REMEMBERED_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub struct UpstreamBlock {
    noted_at: Option<Instant>,
    /// Or when the block began.
    moved_at: Option<Instant>,
}

impl UpstreamBlock {
    pub fn note(&mut self, now: Instant) {
        if !self.lasts(now) {
            self.moved_at = Some(now);
        }
        self.noted_at = Some(now);
    }

    pub fn lasts(&self, now: Instant) -> bool {
        self.noted_at.is_some_and(|at| now - at <= OVER_AFTER)
    }

    pub fn is_recent(&self, now: Instant) -> bool {
        self.noted_at.is_some_and(|at| now - at < REMEMBERED_FOR)
    }

    /// Whether it is time to hand over more work. If so, the wait for the next time begins.
    pub fn take_move(&mut self, now: Instant) -> bool {
        let is_due = self.lasts(now) && self.moved_at.is_none_or(|at| now - at >= MOVE_EVERY);
        if is_due {
            self.moved_at = Some(now);
        }
        is_due
    }
}
