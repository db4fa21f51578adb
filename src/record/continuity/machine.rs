//! A live chat's state, and which request it needs next. `answers.rs` has what each answer does to it.

use std::{mem, time::Duration};

use tokio::time::Instant;

use super::{
    chain::{Cause, Chain},
    cut::Sizes,
    moment::Moment,
    pace::{Pace, SLOWEST},
    pending::{Batch, Pending},
    phase::{Lookups, Phase},
};
use crate::{
    model::{Backoff, Ending},
    record::dedup::Dedup,
    store::RoomRecord,
    youtube::ChatAnswer,
};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How soon a chat whose chain is broken should be asked for, and when that counts as too late.
const REJOIN_WITHIN: Duration = Duration::from_secs(3);
const REJOIN_LIMIT: Duration = Duration::from_secs(9);
/// A wait for the budget that is shorter than this is never the reason for a loss.
const TOLERATED_WAIT: Duration = Duration::from_millis(500);
/// A token can answer with nothing for ever. So a silent chat is compared with its backlog once it would usually
/// have had this many messages, which a backlog still holds, and then every so many poll intervals.
const COMPARE_AFTER_MESSAGES: f64 = 40.0;
const COMPARE_EVERY: u32 = 60;
/// However fast a chat and the polls are, this little silence means nothing.
const SHORTEST_SILENCE: Duration = Duration::from_secs(1);
/// A waiting room that has been silent this long is read by its backlog alone, and this seldom.
const REST_AFTER: Duration = Duration::from_secs(10);
const RESTING_PACE: Duration = Duration::from_secs(30);

pub struct Continuity {
    pub(super) interval: Duration,
    pub(super) chain: Chain,
    pub(super) pending: Pending,
    pub(super) pace: Pace,
    pub(super) sizes: Sizes,
    pub(super) lookups: Lookups,
    pub(super) reload: Option<Reload>,
    /// Something that the chain has brought may have a hole before it, and this request could show that it has not.
    pub(super) doubt: Option<Check>,
    /// A backlog with messages that the chain has not brought, and when it was asked for. The next poll decides.
    pub(super) newer_backlog: Option<(ChatAnswer, Moment)>,
    /// A lookup has found a silent chat over. One last backlog shows whether the silence was real.
    pub(super) closing: Option<Ending>,
    pub(super) backoff: Backoff,
    pub(super) not_before: Instant,
    pub(super) heard: Instant,
    pub(super) compared: Option<Instant>,
}

/// A token that gives a backlog.
pub(super) struct Reload {
    pub token: String,
    /// It has come from a lookup, and has not been tried.
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Anchor,
    Backlog,
}

#[derive(Clone, Debug)]
pub enum Request {
    Poll(String),
    /// The token that fetched the last stored items. If it brings them again, nothing in between is missing.
    Anchor(String),
    Backlog(String),
}

/// When the next request is due.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub ready: Instant,
    pub deadline: Instant,
    /// How much longer it can probably wait, when the deadline is only a guess.
    pub slack: Duration,
    /// From here on, messages are probably being lost.
    pub too_late: Instant,
}

impl Continuity {
    /// For a room that is stored. `dedup` knows its last messages.
    pub fn resume(dedup: Dedup, stored: &RoomRecord, interval: Duration, now: Moment) -> Self {
        Self {
            interval,
            chain: Chain::broken(Cause::Interrupted, now),
            pending: Pending::new(dedup, stored.token.clone(), stored.removed_until),
            pace: Pace::new(interval),
            sizes: Sizes::default(),
            lookups: Lookups::new(interval.min(SLOWEST)),
            reload: None,
            doubt: None,
            newer_backlog: None,
            closing: None,
            backoff: Backoff::new(interval.min(SLOWEST), LONGEST_BACKOFF),
            not_before: now.steady,
            heard: now.steady,
            compared: None,
        }
    }

    pub fn phase(&self) -> Phase {
        self.lookups.phase
    }

    pub fn seen_live(&mut self) {
        self.lookups.seen_live();
    }

    pub fn dedup(&mut self) -> &mut Dedup {
        &mut self.pending.dedup
    }

    pub fn take_batch(&mut self) -> Batch {
        mem::take(&mut self.pending.batch)
    }

    /// `None` while only a lookup can help. `may_rest` is for a waiting room that nobody needs to hear promptly.
    pub fn plan(&self, may_rest: bool) -> Option<Plan> {
        let Some(issued) = self.chain.issued().map(|issued| issued.steady) else {
            self.rejoin_request()?;
            let ready = self.not_before;
            let within = if self.backoff.failures() > 1 { SLOWEST } else { REJOIN_WITHIN };
            return Some(Plan {
                ready,
                deadline: ready + within,
                slack: Duration::ZERO,
                too_late: ready + REJOIN_LIMIT,
            });
        };
        let (wish, allowance, limit) = match () {
            () if self.check_request().is_some() => {
                (Duration::ZERO, (self.pace.allowance() / 2).min(Duration::from_secs(1)), self.pace.limit())
            }
            () if self.is_resting(may_rest) => (RESTING_PACE, RESTING_PACE + SLOWEST, 2 * RESTING_PACE),
            () => (self.pace.wish(), self.pace.allowance(), self.pace.limit()),
        };
        let ready = (issued + wish).max(self.not_before);
        // A chat that keeps failing, or keeps saying that it is over, must not go ahead of those that answer.
        let keeps_failing = (self.not_before > issued && self.backoff.failures() > 1)
            || matches!(self.chain, Chain::Intact { ends: 2.., .. });
        let deadline = if keeps_failing { ready + SLOWEST } else { ready.max(issued + allowance) };
        Some(Plan {
            ready,
            deadline,
            slack: self.pace.slack(),
            too_late: (issued + limit).max(deadline + TOLERATED_WAIT),
        })
    }

    /// The longest that polls may be apart, at the chat's present speed.
    pub fn longest_wait(&self, may_rest: bool) -> Duration {
        if self.is_resting(may_rest) { RESTING_PACE + SLOWEST } else { self.pace.allowance() }
    }

    /// The request to send, now that its slot has come.
    pub fn request(&self, may_rest: bool, now: Moment) -> Option<Request> {
        let Chain::Intact { token, ends, .. } = &self.chain else { return self.rejoin_request() };
        let is_settled = self.doubt.is_none() && self.newer_backlog.is_none() && *ends == 0;
        let instead = match self.chain.is_fresh(now) {
            _ if !is_settled => None,
            false if self.is_resting(may_rest) => self.backlog_request(),
            // It brings all that the token would, and can show that nothing is missing.
            false => self.anchor_request(),
            true if self.is_due_for_comparison() => self.backlog_request(),
            true => None,
        };
        self.check_request().or(instead).or_else(|| Some(Request::Poll(token.clone())))
    }

    /// When the video is to be looked up, and whether the chat waits for that.
    pub fn lookup_due(&self) -> Option<(Instant, bool)> {
        if self.chain.token().is_none() {
            return self.rejoin_request().is_none().then_some((self.not_before, true));
        }
        let needs_reload = self.doubt == Some(Check::Backlog) && self.reload.is_none();
        match self.lookups.due(self.heard) {
            Some(due) if !needs_reload => Some((due, false)),
            _ => Some((self.not_before, true)),
        }
    }

    fn rejoin_request(&self) -> Option<Request> {
        let skips_anchor = matches!(self.chain, Chain::Broken { skips_anchor: true, .. });
        self.anchor_request().filter(|_| !skips_anchor).or_else(|| self.backlog_request())
    }

    fn check_request(&self) -> Option<Request> {
        match self.doubt {
            Some(Check::Anchor) => self.anchor_request(),
            Some(Check::Backlog) => self.backlog_request(),
            None => self.closing.and_then(|_| self.backlog_request()),
        }
    }

    fn anchor_request(&self) -> Option<Request> {
        self.pending.anchor.clone().map(Request::Anchor)
    }

    fn backlog_request(&self) -> Option<Request> {
        self.reload.as_ref().map(|reload| Request::Backlog(reload.token.clone()))
    }

    /// How long the chat had been silent at its last answer.
    fn silence_since(&self, start: Instant) -> Duration {
        self.chain.issued().map_or(Duration::ZERO, |issued| issued.steady - start)
    }

    fn is_resting(&self, may_rest: bool) -> bool {
        let is_settled = self.doubt.is_none() && self.reload.is_some();
        may_rest && is_settled && self.phase() == Phase::Upcoming && self.silence_since(self.heard) >= REST_AFTER
    }

    fn is_due_for_comparison(&self) -> bool {
        let period = (self.interval.min(Duration::from_secs(1)) * COMPARE_EVERY).max(3 * SHORTEST_SILENCE);
        match self.compared.filter(|compared| *compared > self.heard) {
            Some(compared) => self.silence_since(compared) >= period,
            None => {
                let usual = self.pace.usual_time_for(COMPARE_AFTER_MESSAGES, period);
                self.pace.quiet_polls() >= 2 && self.silence_since(self.heard) >= usual.max(SHORTEST_SILENCE)
            }
        }
    }
}
