//! Polls a live chat until it ends, and after any interruption either shows that nothing was missed or says so.

use std::{mem, time::Duration};

use tokio::time::{Instant, sleep_until};

use super::Recorder;
use crate::{
    model::{Ending, Error, MessageType, RoomState, Timestamp},
    store::RoomRecord,
    youtube::{Chat, ChatAnswer, Closed, Event, Fault, Next, Priority, Source, Video, Visit, merge},
};

/// One poll reaches back about this long, and holds about this many messages.
const REACH: Duration = Duration::from_secs(10);
const REACH_MESSAGES: u32 = 150;
/// A backlog holds 70 or more items if the chat has as many. A shorter one is all that has been said.
pub(super) const FULL_BACKLOG: usize = 50;
/// One answer without a continuation is often a hiccup.
const ENDS_TO_BELIEVE: u32 = 3;
/// In poll intervals: a finished chat can answer for ever, and nothing in a waiting room's chat marks the start.
const SILENCE: u32 = 120;
const WAITING_ROOM_CHECK: u32 = 60;
/// A token that fails this often in a row may be the cause itself.
const TRIES_PER_TOKEN: u32 = 4;

pub struct LivePoller {
    recorder: Recorder,
    visit: Visit,
    position: Position,
    /// `Live` or `Upcoming`, once a lookup has said which.
    state: Option<RoomState>,
    /// The token that fetched the last stored batch. See `RoomRecord::token`.
    anchor: Option<String>,
    /// Gives a backlog without a lookup.
    reload: Option<String>,
    removed_until: Option<Timestamp>,
    answered: Instant,
    /// How long after that answer the next token is still sure to bring everything.
    reach: Duration,
    heard: Instant,
    looked_up: Instant,
    quiet_polls: u32,
}

enum Position {
    InStep { token: String, ends: u32 },
    Lost(Lost),
}

/// The chain of tokens is broken.
#[derive(Default)]
struct Lost {
    cause: Cause,
    /// An answer that may have a hole before it. It waits for a backlog to fill that, or for a `gap`.
    held: Option<Vec<Event>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Cause {
    /// A restart, an outage or a pause.
    #[default]
    Interrupted,
    /// These three came while the poller was in step, so if the chat is over, nothing was missed.
    AskedToReload,
    Refused,
    SaidOver,
}

enum Step {
    Wait(Duration),
    Ended(Ending),
}

impl LivePoller {
    pub fn resume(recorder: Recorder, visit: Visit, stored: &RoomRecord) -> Self {
        let now = Instant::now();
        Self {
            recorder,
            visit,
            position: Position::Lost(Lost::default()),
            state: None,
            anchor: stored.token.clone(),
            reload: None,
            removed_until: stored.removed_until,
            answered: now,
            reach: REACH,
            heard: now,
            looked_up: now,
            quiet_polls: 0,
        }
    }

    pub fn after_first_answer(recorder: Recorder, visit: Visit, state: RoomState, reload: String, next: Next) -> Self {
        let mut poller = Self::resume(recorder, visit, &RoomRecord::default());
        (poller.state, poller.reload, poller.anchor) = (Some(state), Some(reload), next.token());
        poller.follow(next);
        poller
    }

    pub async fn run(mut self) -> Result<(), Error> {
        let interval = self.recorder.settings.poll_interval;
        let mut due = if self.state.is_some() { self.answered + interval } else { Instant::now() };
        loop {
            sleep_until(due).await;
            let was_paused = self.recorder.wait_for_disk().await?;
            let was_held_up = was_paused || self.recorder.backoff.failures() > 0;
            if was_held_up && self.answered.elapsed() > self.reach && matches!(self.position, Position::InStep { .. }) {
                self.position = Position::Lost(Lost::default());
            }

            let started = Instant::now();
            let step = match &self.position {
                Position::InStep { token, ends } => self.poll(token.clone(), *ends).await,
                Position::Lost(_) => self.reconnect().await,
            };
            match step {
                Ok(Step::Wait(wait)) => due = started + wait,
                Ok(Step::Ended(ending)) => {
                    self.end(ending).await;
                    return Ok(());
                }
                Err(fault) => self.recorder.sit_out(fault).await?,
            }
        }
    }

    async fn poll(&mut self, token: String, ends: u32) -> Result<Step, Fault> {
        let interval = self.recorder.settings.poll_interval;
        let outcome = self.visit.fetch(&token, self.recorder.priority(Priority::Live)).await;
        // The budget, a slow answer or a suspended machine can each hold a poll up.
        let is_late = self.answered.elapsed() > REACH + interval * ends;
        let lost = |cause| Position::Lost(Lost { cause: if is_late { Cause::Interrupted } else { cause }, held: None });
        match outcome {
            Ok(ChatAnswer { next: Next::Nothing | Next::SeekOnly(_), events, .. }) if events.is_empty() => {
                self.position = match ends + 1 {
                    ends if ends < ENDS_TO_BELIEVE => Position::InStep { token, ends },
                    _ => lost(Cause::SaidOver),
                };
                Ok(Step::Wait(interval))
            }
            Ok(answer) if is_late => {
                self.position = Position::Lost(Lost { cause: Cause::Interrupted, held: Some(answer.events) });
                Ok(Step::Wait(Duration::ZERO))
            }
            Ok(answer) => {
                self.recorder.backoff.reset();
                self.accept(answer, Some(token), false);
                self.check_on_video().await
            }
            Err(fault) if fault.is_refusal() => {
                self.anchor.take_if(|anchor| *anchor == token);
                (self.position, self.reload) = (lost(Cause::Refused), None);
                // One refusal is how many streams end. Only a second in a row is trouble.
                match self.recorder.backoff.failures() {
                    0 => Ok(Step::Wait(self.recorder.backoff.fail())),
                    _ => Err(fault),
                }
            }
            Err(fault) => Err(fault),
        }
    }

    /// Tries the saved token, then a backlog. Either shows continuity by sharing an item with what is stored.
    async fn reconnect(&mut self) -> Result<Step, Fault> {
        let Position::Lost(Lost { cause, held }) = &self.position else { return Ok(Step::Wait(Duration::ZERO)) };
        let (cause, priority) = (*cause, self.recorder.priority(Priority::Live));
        if let (Cause::Interrupted, None, Some(anchor)) = (cause, held, self.anchor.clone()) {
            match self.visit.fetch(&anchor, priority).await {
                Ok(answer) if matches!(answer.next, Next::Continue(_)) && self.reaches_back(&answer.events) => {
                    self.accept(answer, Some(anchor), false);
                    return self.check_on_video().await;
                }
                Ok(answer) => self.position = Position::Lost(Lost { cause, held: Some(answer.events) }),
                Err(fault) if fault.is_refusal() => self.anchor = None,
                Err(fault) if self.recorder.backoff.failures() < TRIES_PER_TOKEN => return Err(fault),
                Err(fault @ Fault::RateLimited(_)) => return Err(fault),
                Err(_) => {}
            }
        }

        let known_reload = self.reload.take().filter(|_| cause != Cause::SaidOver);
        let reloaded = match &known_reload {
            Some(token) => Some(self.visit.reopen(token, priority).await),
            None => None,
        };
        let mut backlog = match reloaded {
            Some(Ok(backlog)) if matches!(backlog.next, Next::Continue(_)) => {
                self.reload = known_reload;
                backlog
            }
            Some(Err(fault)) if !fault.is_refusal() => return Err(self.interrupted(fault)),
            _ => {
                let video = self.look_up().await?;
                let (Chat::Live(token) | Chat::Upcoming(token)) = &video.chat else {
                    return Ok(Step::Ended(ending(&video)));
                };
                let backlog = self.visit.open(token).await.map_err(|fault| self.interrupted(fault))?;
                if matches!(backlog.next, Next::Nothing | Next::SeekOnly(_)) && backlog.events.is_empty() {
                    return Err(Fault::Failed("the stream is on, yet its chat gives nothing".into()));
                }
                self.reload = Some(token.clone());
                backlog
            }
        };

        let held = self.take_held();
        let backlog_items = count_items(&backlog.events);
        let is_continuous = self.reaches_back(&backlog.events)
            || held.as_deref().is_some_and(|held| count_items(held) + backlog_items == 0)
            || (backlog_items < FULL_BACKLOG && (cause == Cause::AskedToReload || self.recorder.ledger.is_empty()));
        backlog.events = merge(held.unwrap_or_default(), backlog.events);
        let anchor = backlog.next.token();
        self.accept(backlog, anchor, !is_continuous);
        Ok(Step::Wait(self.recorder.settings.poll_interval))
    }

    /// The chat is still on and cannot be read, so from here on messages may be missed.
    fn interrupted(&mut self, fault: Fault) -> Fault {
        if let Position::Lost(lost) = &mut self.position {
            lost.cause = Cause::Interrupted;
        }
        fault
    }

    fn take_held(&mut self) -> Option<Vec<Event>> {
        match &mut self.position {
            Position::Lost(lost) => lost.held.take(),
            Position::InStep { .. } => None,
        }
    }

    fn was_removed(&self, event: &Event) -> bool {
        event.message.r#type == MessageType::Chat && Some(event.message.timestamp) <= self.removed_until
    }

    fn reaches_back(&self, events: &[Event]) -> bool {
        self.recorder.ledger.overlaps(events) || events.iter().any(|event| self.was_removed(event))
    }

    /// Stores what is new in an answer. `token` fetched it or, for a backlog, follows it.
    fn accept(&mut self, answer: ChatAnswer, token: Option<String>, after_gap: bool) {
        let (now, items) = (Instant::now(), count_items(&answer.events));
        let since_last = now - mem::replace(&mut self.answered, now);
        self.reach = (since_last * REACH_MESSAGES / items.max(1) as u32).min(REACH);

        let heard = self.store(answer.events, token, after_gap);
        self.quiet_polls = if heard { 0 } else { self.quiet_polls.saturating_add(1) };
        if heard {
            self.heard = now;
        }
        if let Some(state) = self.state {
            self.recorder.carry_on(state);
        }
        self.follow(answer.next);
    }

    fn store(&mut self, mut events: Vec<Event>, token: Option<String>, after_gap: bool) -> bool {
        if let Some(last_removed) = events.iter().rposition(|event| self.was_removed(event)) {
            events.drain(..=last_removed);
        }
        let gap = after_gap.then(|| self.recorder.ledger.gap(&events)).flatten();
        if gap.is_some() {
            tracing::warn!(video = %self.recorder.room.video(), "messages may have been missed; storing a gap");
        }
        let anchor = token.filter(|_| count_items(&events) > 0);
        let mut messages = self.recorder.ledger.admit(events);
        messages.splice(..0, gap);
        let is_reopened = self.recorder.room.feed().record.ending.is_some() && self.state.is_some();
        if messages.is_empty() && !is_reopened {
            return false;
        }
        self.anchor = anchor.clone().or(self.anchor.take());
        let count = messages.len() as u64;
        self.recorder.store(messages, move |record| {
            (record.ending, record.complete) = (None, false);
            if anchor.is_some() {
                (record.token, record.token_after) = (anchor.clone(), record.head.saturating_sub(count));
            }
        });
        count > 0
    }

    fn follow(&mut self, next: Next) {
        self.position = match next {
            Next::Continue(token) => Position::InStep { token, ends: 0 },
            Next::Reload(token) => {
                self.reload = Some(token);
                Position::Lost(Lost { cause: Cause::AskedToReload, held: None })
            }
            Next::Nothing | Next::SeekOnly(_) => Position::Lost(Lost { cause: Cause::SaidOver, held: None }),
        };
    }

    /// Looks the video up again if it is time to, and says when to poll next.
    async fn check_on_video(&mut self) -> Result<Step, Fault> {
        let interval = self.recorder.settings.poll_interval;
        let is_silent = self.heard.elapsed() >= interval * SILENCE;
        let is_due = match self.state {
            None => true,
            Some(RoomState::Upcoming) => self.looked_up.elapsed() >= interval * WAITING_ROOM_CHECK,
            Some(_) => is_silent && self.looked_up.elapsed() >= interval * SILENCE,
        };
        if is_due {
            // The chat answers, so a lookup that fails is no reason to stop. Nor is a stream that is over, until its
            // chat falls silent too.
            match self.look_up().await {
                Ok(video) if is_silent && !matches!(video.chat, Chat::Live(_) | Chat::Upcoming(_)) => {
                    self.position = Position::Lost(Lost { cause: Cause::SaidOver, held: None });
                    return Ok(Step::Ended(ending(&video)));
                }
                _ => self.recorder.carry_on(*self.state.get_or_insert(RoomState::Live)),
            }
        }
        Ok(Step::Wait(interval * (self.quiet_polls / 3).clamp(1, 5)))
    }

    async fn look_up(&mut self) -> Result<Video, Fault> {
        self.looked_up = Instant::now();
        let video = self.visit.look_up_again(self.recorder.priority(Priority::Lookup)).await?;
        self.recorder.describe(&video);
        match video.chat {
            Chat::Live(_) => self.state = Some(RoomState::Live),
            Chat::Upcoming(_) => self.state = Some(RoomState::Upcoming),
            Chat::Replay(_) | Chat::Closed(_) => {}
        }
        Ok(video)
    }

    async fn end(mut self, ending: Ending) {
        let cause = if let Position::Lost(lost) = &self.position { lost.cause } else { Cause::SaidOver };
        if let Some(held) = self.take_held().filter(|held| !held.is_empty()) {
            let after_gap = !self.reaches_back(&held);
            self.store(held, None, after_gap);
        }
        self.recorder.room.settle().await;
        // Chat that is still switched off has said nothing that could have been missed.
        let before = self.recorder.room.feed().record.ending;
        if before == Some(ending) {
            return;
        }
        let gap = (cause == Cause::Interrupted).then(|| self.recorder.ledger.gap(&[])).flatten();
        let saw_the_end = ending == Ending::Finished && cause == Cause::SaidOver;
        self.recorder.store(gap.into_iter().collect(), move |record| {
            record.ending = Some(ending);
            record.complete =
                saw_the_end && record.from_start && record.totals.gaps == 0 && record.removed_until.is_none();
        });
        self.recorder.room.settle().await;
    }
}

pub(super) fn count_items(events: &[Event]) -> usize {
    events.iter().filter(|event| event.source == Source::Item).count()
}

/// Why the chat of a video that has no live chat any more has ended.
pub(super) fn ending(video: &Video) -> Ending {
    match video.chat {
        Chat::Closed(Closed::NotFound | Closed::AgeRestricted) => Ending::VideoUnavailable,
        Chat::Closed(Closed::Disabled | Closed::MembersOnly) => Ending::ChatDisabled,
        _ => Ending::Finished,
    }
}
