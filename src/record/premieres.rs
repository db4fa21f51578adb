//! A watched channel's premieres. Only its Videos tab lists them, and that is read at some of its checks.

use std::time::Duration;

use crate::{
    model::{ChannelId, Listed, Listing, Timestamp, is_near},
    youtube::Fault,
};

/// A premiere is announced ahead, and few channels have any.
const CHECKS_PER_READ: usize = 5;
/// What a channel's check usually costs: its streams, and now and then its premieres.
pub const REQUESTS_PER_CHECK: f64 = 1.0 + 1.0 / CHECKS_PER_READ as f64;
/// This many channels are read at their first check. The others are spread over later ones, so that the first round of
/// checks is not delayed, and no round is much longer than another.
const READ_AT_ONCE: usize = 16;

pub struct Premieres {
    pub listed: Vec<Listed>,
    checks_until_read: usize,
    was_ever_due: bool,
    is_failing: bool,
}

impl Premieres {
    /// For the channel that comes after this many others.
    pub fn new(others: usize) -> Self {
        let checks_until_read = if others < READ_AT_ONCE { 0 } else { 1 + others % CHECKS_PER_READ };
        Self { listed: Vec::new(), checks_until_read, was_ever_due: false, is_failing: false }
    }

    pub fn is_first_read_due(&self) -> bool {
        !self.was_ever_due && self.checks_until_read == 0
    }

    /// Counts a check, and says whether it is to read the tab. Each does while a premiere is on, or about to be.
    pub fn count_check(&mut self, now: Timestamp, interval: Duration) -> bool {
        let is_starting = |start: Timestamp| start.since(now) <= interval && is_near(Some(start), now);
        let is_on = self.listed.iter().any(|premiere| premiere.live || premiere.starts_at.is_some_and(is_starting));
        let is_due = is_on || self.checks_until_read == 0;
        self.checks_until_read = if is_due { CHECKS_PER_READ } else { self.checks_until_read } - 1;
        self.was_ever_due |= is_due;
        is_due
    }

    /// A tab that cannot be read does not fail the check, or it would cost the channel's streams too.
    pub fn update(&mut self, channel: ChannelId, read: Result<Vec<Listed>, Fault>) {
        if let Some(fault) = read.as_ref().err().filter(|_| !self.is_failing) {
            tracing::warn!(%channel, "cannot look for the channel's premieres: {fault}");
        }
        match read {
            Ok(listed) => {
                self.listed = listed;
                self.is_failing = false;
            }
            // What was known is good for one more try.
            Err(_) if self.is_failing => self.listed.clear(),
            Err(_) => self.is_failing = true,
        }
    }

    pub fn add_to(&self, listing: &mut Listing) {
        for premiere in &self.listed {
            if listing.streams.iter().all(|stream| stream.video != premiere.video) {
                listing.streams.push(premiere.clone());
            }
        }
    }
}
