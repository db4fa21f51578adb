//! What each answer does to a live chat's state.

use std::time::Duration;

use super::{
    chain::{Cause, Chain},
    cut::Cut,
    machine::{Check, Continuity, Reload, Request},
    moment::Moment,
    pending::count_items,
    phase::{Phase, ending_of},
};
use crate::{
    model::Ending,
    youtube::{Chat, ChatAnswer, Event, Fault, Next},
};

/// A backlog holds 70 to 90 items if the chat has as many. One with fewer than the first is all that has been said.
const SHORT_BACKLOG: usize = 50;
const LONGEST_BACKLOG: usize = 90;
/// One answer without a continuation is often a hiccup.
const ENDS_TO_BELIEVE: u32 = 3;
/// When many chats end at once, their lookups queue. That leaves a room `partial`, but is no reason for a gap.
const END_CONFIRMED_WITHIN: Duration = Duration::from_secs(30);
/// A token that fails this often in a row may be the cause itself.
const TRIES_PER_TOKEN: u32 = 4;

#[derive(Debug)]
pub enum Verdict {
    /// The chat is being read.
    Reading,
    /// Nothing is known yet.
    Undecided,
    Failed(Fault),
    Ended {
        ending: Ending,
        saw_the_end: bool,
    },
}

impl Continuity {
    /// Takes the backlog that a new room begins with, and says whether that is the chat from its first message.
    pub fn begin(&mut self, backlog: ChatAnswer, now: Moment) -> bool {
        let from_start = count_items(&backlog.events) < SHORT_BACKLOG && backlog.next.token().is_some();
        self.observe(&backlog.events, now);
        self.pending.hold(backlog.events, None);
        self.pending.release(true, now.wall);
        self.pending.anchor = backlog.next.token();
        self.pending.batch.anchor = backlog.next.token();
        self.reload.iter_mut().for_each(|reload| reload.is_new = false);
        self.follow(backlog.next, now, now);
        from_start
    }

    /// Takes the outcome of a request that was sent at `sent`.
    pub fn answered(
        &mut self,
        request: Request,
        outcome: Result<ChatAnswer, Fault>,
        sent: Moment,
        now: Moment,
    ) -> Verdict {
        match (request, outcome) {
            (Request::Poll(token), Ok(answer)) => self.polled(token, answer, sent, now),
            (Request::Poll(token), Err(fault)) => self.poll_failed(&token, fault, now),
            (Request::Anchor(_), Ok(answer)) if self.doubt.is_some() => self.anchor_checked(answer.events, now),
            (Request::Anchor(_), Ok(answer)) => self.anchored(answer, sent, now),
            (Request::Anchor(_), Err(fault)) => self.anchor_failed(fault, now),
            (Request::Backlog(_), outcome) => self.reloaded(outcome, sent, now),
        }
    }

    pub fn looked_up(&mut self, outcome: Result<&Chat, Fault>, now: Moment) -> Verdict {
        let is_needed = self.plan(false).is_none();
        if outcome.is_ok() || self.chain.token().is_some() {
            self.lookups.note(outcome.as_ref().ok().copied(), now.steady);
        }
        let ending = match outcome {
            Ok(Chat::Live(token) | Chat::Upcoming(token)) => {
                self.reload = Some(Reload { token: token.clone(), is_new: true });
                if is_needed {
                    self.not_before = self.not_before.max(now.steady);
                }
                return Verdict::Undecided;
            }
            Err(fault) if is_needed => return self.rejoin_failed(fault, now),
            // The chat answers, so a lookup that fails is no reason to stop.
            Err(_) => None,
            Ok(chat) => Some(ending_of(chat)),
        };
        if self.doubt == Some(Check::Backlog) && self.reload.is_none() {
            self.give_up_doubt(now);
        }
        let Some(ending) = ending else { return Verdict::Undecided };
        // Nor is a stream that is over, until its chat falls silent too.
        let is_silent = now.steady - self.heard >= self.lookups.silence() && self.pace.quiet_polls() >= ENDS_TO_BELIEVE;
        match self.chain {
            Chain::Broken { cause: first, since, .. } if is_needed => {
                let cause = self.chain.cause(now);
                let is_prompt = now.since(since) < END_CONFIRMED_WITHIN && self.backoff.failures() <= 1;
                let is_probably_over = first == Cause::SaidOver && is_prompt;
                self.pending.release(false, now.wall);
                if cause == Some(Cause::Interrupted) && !is_probably_over {
                    self.pending.gap(now.wall);
                }
                ended(ending, cause == Some(Cause::SaidOver))
            }
            Chain::Intact { ends: 0, .. } if is_silent && self.doubt.is_none() => {
                self.closing = Some(ending);
                if self.reload.is_some() { Verdict::Undecided } else { ended(ending, false) }
            }
            _ => Verdict::Undecided,
        }
    }

    fn polled(&mut self, token: String, answer: ChatAnswer, sent: Moment, now: Moment) -> Verdict {
        if let Some((backlog, asked)) = self.newer_backlog.take().filter(|_| count_items(&answer.events) == 0) {
            // The token is deaf, and so whatever a backlog does not show is lost.
            self.pending.batch.may_have_missed = true;
            self.pending.anchor = None;
            self.pending.hold(answer.events, None);
            return self.rejoin(backlog, asked, now);
        }
        let is_late = !self.chain.is_fresh(now);
        if answer.events.is_empty() && matches!(answer.next, Next::Nothing | Next::SeekOnly(_)) {
            return self.said_over(is_late, now);
        }
        let size = answer.events.len();
        let cut = self.sizes.judge(&answer.events, self.pending.last_time());
        self.pace.set_reach(self.sizes.limit());
        self.observe(&answer.events, sent);
        if (is_late || matches!(cut, Cut::Probably | Cut::AsBefore)) && !self.pending.reaches_back(&answer.events) {
            let has_other_anchor = self.pending.anchor.as_ref().is_some_and(|anchor| *anchor != token);
            let may_check = has_other_anchor && self.doubt.is_none() && cut != Cut::AsBefore;
            self.doubt = Some(if may_check { Check::Anchor } else { Check::Backlog });
            self.pending.hold(answer.events, Some(token));
        } else {
            self.pending.batch.may_have_missed |= cut != Cut::No && !self.pending.reaches_back(&answer.events);
            self.pending.follow_on(answer.events, token);
        }
        if self.give_up_hopeless_doubt(now) && !is_late {
            self.sizes.note_cut(size);
        }
        if answer.next.token().is_some() {
            self.backoff.reset();
        }
        self.follow(answer.next, sent, now);
        Verdict::Reading
    }

    fn said_over(&mut self, is_late: bool, now: Moment) -> Verdict {
        let is_confirmed = self.phase() == Phase::HasReplay;
        match &mut self.chain {
            Chain::Intact { ends: 0, .. } if is_late => self.break_chain(Cause::Interrupted, now),
            Chain::Intact { ends, .. } if *ends + 1 < ENDS_TO_BELIEVE && !is_confirmed => {
                *ends += 1;
                self.not_before = now.steady + self.pace.wish().min(self.interval);
            }
            _ => self.break_chain(Cause::SaidOver, now),
        }
        Verdict::Undecided
    }

    fn poll_failed(&mut self, token: &str, fault: Fault, now: Moment) -> Verdict {
        let is_fresh = self.chain.is_fresh(now);
        if !fault.is_refusal() {
            return self.retry(fault, now);
        }
        self.pending.anchor.take_if(|anchor| anchor == token);
        self.reload = None;
        self.break_chain(if is_fresh { Cause::Refused } else { Cause::Interrupted }, now);
        // One refusal is how many streams end. Only a second in a row is trouble.
        if self.backoff.failures() > 1 { Verdict::Failed(fault) } else { Verdict::Undecided }
    }

    /// The chain's token is kept for the next poll, whatever the check brings.
    fn anchor_checked(&mut self, events: Vec<Event>, now: Moment) -> Verdict {
        self.doubt = Some(Check::Backlog);
        let size = self.pending.held_items();
        if self.pending.reaches_back(&events) {
            self.pending.hold(events, None);
            self.settle_doubt(false, now);
        } else if self.give_up_hopeless_doubt(now) {
            self.sizes.note_cut(size);
        }
        Verdict::Reading
    }

    /// The anchor was sent in place of a token that is stale or gone.
    fn anchored(&mut self, answer: ChatAnswer, sent: Moment, now: Moment) -> Verdict {
        let reaches_back = self.pending.reaches_back(&answer.events);
        let Some(chain) = Chain::of(&answer.next, sent) else {
            self.pending.anchor = None;
            if self.chain.token().is_none() {
                self.pending.hold(answer.events, None);
            }
            return Verdict::Undecided;
        };
        self.observe(&answer.events, sent);
        // The stale token would have fetched just what is new, so the anchor moves on.
        let anchor = self.chain.token().map(String::from).or_else(|| self.pending.anchor.clone());
        self.pending.hold(answer.events, anchor);
        self.chain = chain;
        self.backoff.reset();
        self.doubt = Some(Check::Backlog);
        if reaches_back {
            self.settle_doubt(false, now);
        }
        self.give_up_hopeless_doubt(now);
        Verdict::Reading
    }

    fn anchor_failed(&mut self, fault: Fault, now: Moment) -> Verdict {
        if fault.is_refusal() {
            self.pending.anchor = None;
        }
        if self.doubt.is_some() {
            return self.anchor_checked(Vec::new(), now);
        }
        match &mut self.chain {
            _ if fault.is_refusal() => Verdict::Undecided,
            Chain::Broken { skips_anchor, .. }
                if self.backoff.failures() >= TRIES_PER_TOKEN && fault.has_fallback() =>
            {
                *skips_anchor = true;
                Verdict::Undecided
            }
            _ => self.retry(fault, now),
        }
    }

    fn reloaded(&mut self, outcome: Result<ChatAnswer, Fault>, sent: Moment, now: Moment) -> Verdict {
        let is_new = self.reload.as_mut().is_some_and(|reload| std::mem::take(&mut reload.is_new));
        self.compared = Some(now.steady);
        let is_check = self.chain.is_fresh(now) || self.closing.is_some();
        let fault = match outcome {
            Ok(backlog) if backlog.next.token().is_some() && is_check => return self.compare(backlog, sent, now),
            Ok(backlog) if backlog.next.token().is_some() || (is_new && !is_check && !backlog.events.is_empty()) => {
                return self.rejoin(backlog, sent, now);
            }
            Ok(_) => is_new.then(|| Fault::Failed("the stream is on, yet its chat gives nothing".into())),
            Err(fault) if !fault.has_fallback() => return self.retry(fault, now),
            Err(fault) => Some(fault).filter(|fault| is_new || !fault.is_refusal()),
        };
        // A lookup will give another.
        self.reload = None;
        if let Some(ending) = self.closing {
            return ended(ending, false);
        }
        if is_new && self.chain.token().is_some() && self.doubt.is_some() {
            self.give_up_doubt(now);
        }
        match fault {
            Some(fault) if self.chain.token().is_none() => {
                self.chain = Chain::broken(Cause::Interrupted, now);
                self.rejoin_failed(fault, now)
            }
            _ => Verdict::Undecided,
        }
    }

    /// A backlog has come beside a token that is good, as far as is known.
    fn compare(&mut self, backlog: ChatAnswer, sent: Moment, now: Moment) -> Verdict {
        let has_news = !self.pending.new_times(&backlog.events).is_empty();
        // A finished chat can give an empty backlog, which shows nothing.
        let reaches_back = self.pending.reaches_back(&backlog.events);
        let closing = self.closing.take();
        if self.doubt.is_none() {
            if has_news {
                self.newer_backlog = Some((backlog, sent));
            }
            return closing.filter(|_| !has_news).map_or(Verdict::Reading, |ending| ended(ending, reaches_back));
        }
        if self.pending.held_items() == 0 && has_news {
            return self.rejoin(backlog, sent, now);
        }
        let is_whole_chat = self.is_whole_chat(&backlog.events, now);
        // Otherwise it lies ahead of what is held, where the token will bring more than it does.
        if reaches_back || self.pending.touches_held(&backlog.events) {
            self.pending.hold(backlog.events, None);
        } else if self.pending.held_items() == 0 && self.pending.dedup.has_chat() {
            self.pending.gap(now.wall);
        }
        self.settle_doubt(is_whole_chat, now);
        Verdict::Reading
    }

    /// Stores what was held and then a backlog, and carries on from that.
    fn rejoin(&mut self, backlog: ChatAnswer, sent: Moment, now: Moment) -> Verdict {
        let is_whole_chat = self.is_whole_chat(&backlog.events, now);
        if self.chain.token().is_some() {
            self.backoff.reset();
        }
        self.observe(&backlog.events, sent);
        self.pending.hold(backlog.events, backlog.next.token());
        self.settle_doubt(is_whole_chat, now);
        self.follow(backlog.next, sent, now);
        Verdict::Reading
    }

    /// A short backlog is all that the chat holds. If stored items are not in it, it must have been cleared.
    fn is_whole_chat(&self, backlog: &[Event], now: Moment) -> bool {
        let is_fresh_chat = self.chain.cause(now) == Some(Cause::AskedToReload) || !self.pending.dedup.has_chat();
        count_items(backlog) < SHORT_BACKLOG && is_fresh_chat
    }

    fn settle_doubt(&mut self, is_whole_chat: bool, now: Moment) {
        self.doubt = None;
        self.pending.release(is_whole_chat, now.wall);
    }

    fn give_up_doubt(&mut self, now: Moment) {
        self.doubt = None;
        self.pending.release_behind_gap(now.wall);
    }

    /// No backlog reaches back past as many items as are held. Says whether it came to that.
    fn give_up_hopeless_doubt(&mut self, now: Moment) -> bool {
        let is_hopeless = self.doubt == Some(Check::Backlog) && self.pending.held_items() >= LONGEST_BACKLOG;
        if is_hopeless {
            self.give_up_doubt(now);
        }
        is_hopeless
    }

    /// It must see an answer before that is stored.
    fn observe(&mut self, events: &[Event], sent: Moment) {
        let times = self.pending.new_times(events);
        if !times.is_empty() {
            self.heard = sent.steady;
        }
        self.pace.observe(&times, self.chain.issued().map(|issued| sent.steady - issued.steady));
    }

    fn follow(&mut self, next: Next, sent: Moment, now: Moment) {
        match (Chain::of(&next, sent), next) {
            (Some(chain), _) => self.chain = chain,
            (None, Next::Reload(token)) => {
                self.reload = Some(Reload { token, is_new: false });
                self.break_chain(Cause::AskedToReload, now);
            }
            (None, _) => self.break_chain(Cause::SaidOver, now),
        }
    }

    /// The first break is mended at once, and further ones in a row after a growing wait.
    fn break_chain(&mut self, cause: Cause, now: Moment) {
        if cause == Cause::SaidOver {
            self.reload = None;
        }
        let was_in_doubt = self.doubt.take().is_some() | self.newer_backlog.take().is_some();
        self.closing = None;
        self.chain = Chain::broken(if was_in_doubt { Cause::Interrupted } else { cause }, now);
        let is_first = self.backoff.failures() == 0;
        let wait = self.backoff.fail();
        self.not_before = now.steady + if is_first { Duration::ZERO } else { wait };
    }

    /// The same request is to be sent again, unless its token is past use or may be the fault itself.
    fn retry(&mut self, fault: Fault, now: Moment) -> Verdict {
        let is_first = self.backoff.failures() == 0;
        match self.chain.token().filter(|_| !self.chain.is_fresh(now)).map(String::from) {
            Some(stale) => {
                self.pending.anchor.get_or_insert(stale);
                self.break_chain(Cause::Interrupted, now);
            }
            None => {
                let wait = self.backoff.fail();
                self.not_before = now.steady + if is_first { wait.min(self.pace.wish()) } else { wait };
            }
        }
        Verdict::Failed(fault)
    }

    /// The next round begins with the anchor again.
    fn rejoin_failed(&mut self, fault: Fault, now: Moment) -> Verdict {
        if let Chain::Broken { cause, skips_anchor, .. } = &mut self.chain {
            *skips_anchor = *cause != Cause::Interrupted;
        }
        self.retry(fault, now)
    }
}

fn ended(ending: Ending, said_so: bool) -> Verdict {
    Verdict::Ended { ending, saw_the_end: said_so && ending == Ending::Finished }
}
