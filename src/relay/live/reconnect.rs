//! Finds the way back into a chat once its chain of tokens is broken. An answer shows that nothing was missed by
//! sharing an item with what is stored; every stretch of chat that does not is stored behind a `gap`.

use std::{collections::HashSet, mem};

use super::{FULL_BACKLOG, LivePoller, Moment, Position, REACH, Step, count_items, ending};
use crate::youtube::{Chat, ChatAnswer, Event, Fault, Next, Priority, Source, merge};

/// A token that fails this often in a row may be the cause itself.
const TRIES_PER_TOKEN: u32 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// A restart, an outage, a pause or a late poll.
    Interrupted,
    /// These three came while the poller was in step, so if the chat is over, nothing was missed.
    AskedToReload,
    Refused,
    SaidOver,
}

#[derive(Clone, Copy)]
pub(super) struct Lost {
    cause: Cause,
    since: Moment,
}

impl Lost {
    pub fn now(cause: Cause) -> Self {
        Self { cause, since: Moment::now() }
    }

    /// Whatever broke the chain, the chat may have gone on unread if it stayed broken for long.
    pub fn verdict(&self) -> Cause {
        if self.since.elapsed() > REACH { Cause::Interrupted } else { self.cause }
    }
}

impl LivePoller {
    /// Tries the saved token, then a backlog.
    pub(super) async fn reconnect(&mut self, lost: Lost) -> Result<Step, Fault> {
        let priority = self.recorder.priority(Priority::Live);
        if let Some(anchor) = self.anchor.take_if(|_| lost.cause == Cause::Interrupted) {
            match self.visit.fetch(&anchor, priority).await {
                Ok(answer) if matches!(answer.next, Next::Continue(_)) && self.reaches_back(&answer.events) => {
                    self.recorder.backoff.reset();
                    self.anchor = Some(anchor.clone());
                    self.rejoin(answer, Some(anchor), false);
                    return self.check_on_video().await;
                }
                Ok(answer) => self.hold(answer.events),
                Err(fault) if fault.is_refusal() => {}
                Err(fault) => {
                    self.anchor = Some(anchor);
                    if self.recorder.backoff.failures() < TRIES_PER_TOKEN || matches!(fault, Fault::RateLimited(_)) {
                        return Err(fault);
                    }
                }
            }
        }

        let backlog = match self.reload_backlog(lost.cause, priority).await? {
            Some(backlog) => backlog,
            None => {
                let video = self.look_up().await?;
                let (Chat::Live(token) | Chat::Upcoming(token)) = &video.chat else {
                    return Ok(Step::Ended(ending(&video), lost.verdict()));
                };
                self.open_backlog(token).await.inspect_err(|_| self.lose(Cause::Interrupted))?
            }
        };
        // A short backlog is all that the chat holds. If stored items are not in it, it must have been cleared.
        let items = count_items(&backlog.events);
        let is_fresh_chat = lost.verdict() == Cause::AskedToReload || !self.recorder.dedup.has_chat();
        let anchor = backlog.next.token();
        self.rejoin(backlog, anchor, items < FULL_BACKLOG && is_fresh_chat);
        self.check_on_video().await
    }

    /// A backlog without a lookup, if there is a token that still gives one.
    async fn reload_backlog(&mut self, cause: Cause, priority: Priority) -> Result<Option<ChatAnswer>, Fault> {
        let Some(token) = self.reload.take().filter(|_| cause != Cause::SaidOver) else { return Ok(None) };
        match self.visit.reopen(&token, priority).await {
            Ok(backlog) if matches!(backlog.next, Next::Continue(_)) => {
                self.reload = Some(token);
                Ok(Some(backlog))
            }
            Err(fault) if !fault.is_refusal() => {
                self.lose(Cause::Interrupted);
                Err(fault)
            }
            _ => Ok(None),
        }
    }

    async fn open_backlog(&mut self, token: &str) -> Result<ChatAnswer, Fault> {
        let backlog = self.visit.open(token).await?;
        self.reload = Some(if let Next::Reload(newer) = &backlog.next { newer.clone() } else { token.into() });
        if backlog.events.is_empty() && !matches!(backlog.next, Next::Continue(_)) {
            return Err(Fault::Failed("the stream is on, yet its chat gives nothing".into()));
        }
        Ok(backlog)
    }

    pub(super) fn lose(&mut self, cause: Cause) {
        self.position = Position::Lost(Lost::now(cause));
    }

    /// Keeps an answer that may have a hole before it, joined to those before it that it is known to follow on from.
    pub(super) fn hold(&mut self, mut events: Vec<Event>) {
        let covers_all = self.reaches_back(&events);
        while let Some(earlier) = self.held.pop_if(|earlier| covers_all || are_one_stretch(earlier, &events)) {
            events = merge(earlier, events);
        }
        self.held.push(events);
    }

    /// Stores what was held and then the answer, and carries on from it.
    fn rejoin(&mut self, answer: ChatAnswer, anchor: Option<String>, is_whole_chat: bool) {
        self.hold(answer.events);
        let heard = self.release(anchor, is_whole_chat);
        self.carry_on(heard, answer.next);
        self.quiet_polls = 0;
    }

    /// Stores what was held. Says whether any of it was new.
    pub(super) fn release(&mut self, mut anchor: Option<String>, is_whole_chat: bool) -> bool {
        let (mut stretches, mut heard) = (mem::take(&mut self.held).into_iter(), false);
        while let Some(mut events) = stretches.next() {
            let after_gap = !is_whole_chat && count_items(&events) > 0 && !self.reaches_back(&events);
            events.drain(..self.count_removed(&events));
            // A ticker outlasts its item, and has that item's time.
            events.retain(|Event { message, source }| {
                *source != Source::Aside || !message.r#type.is_timed() || Some(message.timestamp) > self.removed_until
            });
            heard |= self.store(events, anchor.take_if(|_| stretches.len() == 0), after_gap);
        }
        heard
    }

    fn reaches_back(&self, events: &[Event]) -> bool {
        self.recorder.dedup.overlaps(events) || self.count_removed(events) > 0
    }

    /// How many events at the front were stored once and removed since. Only their time tells them from new ones, and
    /// time can step backwards, so the first newer message ends them.
    fn count_removed(&self, events: &[Event]) -> usize {
        let is_chat = |event: &Event| event.source == Source::Item && event.message.r#type.is_timed();
        let chat = (1..).zip(events).filter(|(_, event)| is_chat(event));
        let removed = chat.take_while(|(_, event)| Some(event.message.timestamp) <= self.removed_until);
        removed.last().map_or(0, |(count, _)| count)
    }
}

/// They share an item, or one has none that a hole could lie beside.
fn are_one_stretch(earlier: &[Event], later: &[Event]) -> bool {
    fn ids(events: &[Event]) -> HashSet<&str> {
        events.iter().filter(|event| event.source == Source::Item).map(|event| event.message.id.as_str()).collect()
    }
    let (earlier, later) = (ids(earlier), ids(later));
    earlier.is_empty() || later.is_empty() || !earlier.is_disjoint(&later)
}
