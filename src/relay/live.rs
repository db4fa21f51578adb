//! Polls a live chat until it ends, and after any interruption either shows that nothing was missed or says so.

mod reconnect;

use std::{ops::RangeInclusive, time::Duration};

use tokio::time::{Instant, sleep_until};

use self::reconnect::{Cause, Lost};
use super::Recorder;
use crate::{
    model::{Ending, Error, RoomState, Timestamp},
    store::RoomRecord,
    youtube::{Chat, ChatAnswer, Closed, Event, Fault, Next, Priority, Source, Video, Visit},
};

/// One poll reaches back about this long, or 150 to 200 actions, some of them tickers, and does not say what it
/// leaves out.
const REACH: Duration = Duration::from_secs(10);
const FULL_POLL: RangeInclusive<usize> = 130..=250;
/// A full answer that comes sooner than this is all that polling can get.
const PROMPT: Duration = Duration::from_secs(3);
/// A backlog holds 70 or more items if the chat has as many. A shorter one is all that has been said.
pub(super) const FULL_BACKLOG: usize = 50;
/// One answer without a continuation is often a hiccup.
const ENDS_TO_BELIEVE: u32 = 3;
/// In poll intervals: a finished chat can answer for ever, and nothing in a waiting room's chat marks the start.
const SILENCE: u32 = 120;
const WAITING_ROOM_CHECK: u32 = 60;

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
    /// Stretches of chat that may each have a hole before them. They wait for a backlog to fill it, or for a `gap`.
    held: Vec<Vec<Event>>,
    removed_until: Option<Timestamp>,
    answered: Moment,
    heard: Instant,
    looked_up: Instant,
    quiet_polls: u32,
    /// A lookup has found the replay, so the stream is long over, whatever its chat says.
    has_replay: bool,
}

enum Position {
    InStep { token: String, ends: u32 },
    Lost(Lost),
}

enum Step {
    Wait(Duration),
    Ended(Ending, Cause),
}

/// The steady clock stands still while the machine is suspended, so the wall clock is asked too. When that one has
/// merely been set forward, the cost is a check that nothing was missed.
#[derive(Clone, Copy)]
struct Moment(Instant, Timestamp);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), Timestamp::now())
    }

    fn elapsed(&self) -> Duration {
        self.0.elapsed().max(Timestamp::now().since(self.1))
    }
}

impl LivePoller {
    pub fn resume(recorder: Recorder, visit: Visit, stored: &RoomRecord) -> Self {
        let now = Instant::now();
        Self {
            recorder,
            visit,
            position: Position::Lost(Lost::now(Cause::Interrupted)),
            state: None,
            anchor: stored.token.clone(),
            reload: None,
            held: Vec::new(),
            removed_until: stored.removed_until,
            answered: Moment::now(),
            heard: now,
            looked_up: now,
            quiet_polls: 0,
            has_replay: false,
        }
    }

    pub fn after_first_answer(recorder: Recorder, visit: Visit, state: RoomState, reload: String, next: Next) -> Self {
        let mut poller = Self::resume(recorder, visit, &RoomRecord::default());
        (poller.state, poller.reload, poller.anchor) = (Some(state), Some(reload), next.token());
        poller.follow(next);
        poller
    }

    pub async fn run(mut self) -> Result<(), Error> {
        let first_wait = if self.state.is_some() { self.recorder.settings.poll_interval } else { Duration::ZERO };
        let mut due = Instant::now() + first_wait;
        loop {
            sleep_until(due).await;
            let was_held_up = self.recorder.wait_for_disk().await? || self.recorder.backoff.failures() > 0;
            let started = Instant::now();
            let step = match &self.position {
                // Its answer could no longer show that nothing was missed, and the token may be the fault itself.
                Position::InStep { .. } if was_held_up && self.answered.elapsed() > REACH => {
                    self.lose(Cause::Interrupted);
                    continue;
                }
                Position::InStep { token, ends } => self.poll(token.clone(), *ends, was_held_up).await,
                Position::Lost(lost) => self.reconnect(*lost).await,
            };
            match step {
                Ok(Step::Wait(wait)) => due = started + wait,
                Ok(Step::Ended(ending, cause)) => return self.end(ending, cause).await,
                Err(fault) => self.recorder.sit_out(fault).await?,
            }
        }
    }

    async fn poll(&mut self, token: String, ends: u32, was_held_up: bool) -> Result<Step, Fault> {
        let outcome = self.visit.fetch(&token, self.recorder.priority(Priority::Live)).await;
        // The budget, a slow answer or a suspended machine can each make a poll late.
        let waited = self.answered.elapsed();
        let (is_late, is_prompt) = (waited > REACH, waited < PROMPT && !was_held_up && ends == 0);
        match outcome {
            Ok(ChatAnswer { next: Next::Nothing | Next::SeekOnly(_), events, .. }) if events.is_empty() => {
                match ends + 1 {
                    1 if is_late => self.lose(Cause::Interrupted),
                    ENDS_TO_BELIEVE.. => self.lose(Cause::SaidOver),
                    ends => {
                        self.position = Position::InStep { token, ends };
                        return Ok(Step::Wait(self.recorder.settings.poll_interval));
                    }
                }
                Ok(Step::Wait(Duration::ZERO))
            }
            Ok(answer) if is_late || (!is_prompt && FULL_POLL.contains(&count_items(&answer.events))) => {
                self.hold(answer.events);
                self.lose(Cause::Interrupted);
                Ok(Step::Wait(Duration::ZERO))
            }
            Ok(answer) => {
                self.recorder.backoff.reset();
                let heard = self.store(answer.events, Some(token), false);
                self.carry_on(heard, answer.next);
                self.check_on_video().await
            }
            Err(fault) if fault.is_refusal() => {
                self.anchor.take_if(|anchor| *anchor == token);
                self.reload = None;
                self.lose(if is_late { Cause::Interrupted } else { Cause::Refused });
                // One refusal is how many streams end. Only a second in a row is trouble.
                match self.recorder.backoff.failures() {
                    0 => Ok(Step::Wait(self.recorder.backoff.fail())),
                    _ => Err(fault),
                }
            }
            Err(fault) => Err(fault),
        }
    }

    /// Takes note of an answer that is stored, and of whether anything in it was new.
    fn carry_on(&mut self, heard: bool, next: Next) {
        self.answered = Moment::now();
        self.quiet_polls = if heard { 0 } else { self.quiet_polls.saturating_add(1) };
        if heard {
            self.heard = Instant::now();
        }
        if let Some(state) = self.state {
            self.recorder.carry_on(state);
        }
        self.follow(next);
    }

    /// Stores what is new in an answer, and says whether anything was. `token` fetched it or, for a backlog, follows it.
    fn store(&mut self, events: Vec<Event>, token: Option<String>, after_gap: bool) -> bool {
        let gap = after_gap.then(|| self.recorder.dedup.gap(&events, crate::model::Timestamp::now())).flatten();
        if gap.is_some() {
            tracing::warn!(video = %self.recorder.room.video(), "messages may have been missed; storing a gap");
        }
        let anchor = token.filter(|_| count_items(&events) > 0);
        let mut messages = self.recorder.dedup.admit(events);
        messages.splice(..0, gap);
        let is_reopened = self.recorder.room.feed().record.ending.is_some() && self.state.is_some();
        if messages.is_empty() && !is_reopened {
            return false;
        }
        self.anchor = anchor.clone().or(self.anchor.take());
        let count = messages.len() as u64;
        self.recorder.store(messages, move |record| {
            (record.ending, record.complete) = (None, false);
            // A token that is used again brings all its earlier batches again too.
            if anchor.is_some() && anchor != record.token {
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
                Position::Lost(Lost::now(Cause::AskedToReload))
            }
            Next::Nothing | Next::SeekOnly(_) => Position::Lost(Lost::now(Cause::SaidOver)),
        };
    }

    /// Looks the video up again if it is time to, and says when to poll next.
    async fn check_on_video(&mut self) -> Result<Step, Fault> {
        let interval = self.recorder.settings.poll_interval;
        let silence = interval * if self.has_replay { ENDS_TO_BELIEVE } else { SILENCE };
        let is_silent = self.heard.elapsed() >= silence;
        let is_due = match self.state {
            None => true,
            Some(RoomState::Upcoming) => self.looked_up.elapsed() >= interval * WAITING_ROOM_CHECK,
            Some(_) => is_silent && self.looked_up.elapsed() >= silence,
        };
        if is_due {
            // The chat answers, so a lookup that fails is no reason to stop. Nor is a stream that is over, until its
            // chat falls silent too.
            match self.look_up().await {
                Ok(video) if is_silent && !matches!(video.chat, Chat::Live(_) | Chat::Upcoming(_)) => {
                    return Ok(Step::Ended(ending(&video), Cause::SaidOver));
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
        self.has_replay = matches!(video.chat, Chat::Replay(_));
        match video.chat {
            Chat::Live(_) => self.state = Some(RoomState::Live),
            Chat::Upcoming(_) => self.state = Some(RoomState::Upcoming),
            Chat::Replay(_) | Chat::Closed(_) => {}
        }
        Ok(video)
    }

    async fn end(mut self, ending: Ending, cause: Cause) -> Result<(), Error> {
        self.release(None, false);
        self.recorder.room.settle().await;
        self.recorder.announce_loss()?;
        // Chat that is still switched off has said nothing that could have been missed.
        let before = self.recorder.room.feed().record.ending;
        if before == Some(ending) {
            return Ok(());
        }
        let gap = (cause == Cause::Interrupted)
            .then(|| self.recorder.dedup.gap(&[], crate::model::Timestamp::now()))
            .flatten();
        let saw_the_end = ending == Ending::Finished && cause == Cause::SaidOver;
        self.recorder.store(gap.into_iter().collect(), move |record| {
            record.ending = Some(ending);
            record.complete =
                saw_the_end && record.unbroken && record.totals.gaps == 0 && record.removed_until.is_none();
        });
        self.recorder.room.settle().await;
        Ok(())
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
