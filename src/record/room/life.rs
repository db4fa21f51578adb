//! A room's life: one enum, and one function that moves it on. It has no clock and does no I/O.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    model::{Backoff, Ending, Error, ErrorCode, Timestamp, is_near},
    record::{continuity::Moment, places::PlaceKind, registry::Availability, services::Settings, wants::Intent},
    store::RoomRecord,
    youtube::{Chat, Closed, Phase, Video},
};

/// How long viewers cause no new lookup: of a video that has no room, of a room that may come back, and of one that
/// lacks only its replay.
const FAILURE_REMEMBERED: Duration = Duration::from_secs(10);
const RESTART_AFTER: Duration = Duration::from_secs(60);
const REPAIR_AFTER: Duration = Duration::from_secs(10 * 60);
/// A room that found no place is refused without a lookup for this long, while there is still none.
const REFUSAL_REMEMBERED: Duration = Duration::from_secs(30);
/// A replay that has not appeared a week after the stream's last sign of life never will. Since that goes by the wall
/// clock, it is also asked for over some hours first.
const REPLAY_APPEARS_WITHIN: Duration = Duration::from_secs(7 * 86_400);
const ASKED_FOR_AT_LEAST: Duration = Duration::from_secs(6 * 3600);
/// A stage that lasted this long did not fail in a row with those before it.
const SOUND_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq)]
pub enum Life {
    /// Nothing happens until somebody asks. The error is why its viewers were turned away.
    Idle(Option<Error>),
    LookingUp(Reason),
    Running(Job),
    /// It is followed, and needs a place.
    Queued(Job, Error),
    /// It is followed, and there is nothing to read just now.
    Waiting {
        until: Instant,
        why: Option<Error>,
    },
    /// It is followed, and the last try failed.
    Retrying {
        until: Instant,
        why: Error,
    },
    /// It is noted that no replay will come.
    GivingUp,
    Importing,
    Deleting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// A viewer waits, so the lookup has a deadline.
    Viewer,
    Urgent,
    Routine,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    /// A stored live chat, whose place depends on a lookup that is still to come.
    Resume,
    Live,
    WaitingRoom,
    Replay,
    Repair,
}

impl Job {
    pub fn place(self) -> Option<PlaceKind> {
        match self {
            Self::Resume => None,
            Self::Live => Some(PlaceKind::Live),
            Self::WaitingRoom => Some(PlaceKind::Waiting),
            Self::Replay | Self::Repair => Some(PlaceKind::Replay),
        }
    }
}

#[derive(Debug)]
pub enum Event {
    Opened,
    Followed {
        is_urgent: bool,
    },
    Import,
    Delete,
    Found(Box<Video>),
    NoPlace(PlaceKind),
    /// Only channels want this waiting room, and its start is far off or long past.
    NotNear(Option<Timestamp>),
    Placed,
    Finished(Finish),
    Failed(Error),
    TimeUp,
    Unwanted,
}

impl From<Error> for Event {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// How a live chat ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct Finish {
    pub has_replay: bool,
    /// Otherwise it had ended while nobody was reading it.
    pub was_on: bool,
}

/// The room and its surroundings at the moment of an event.
pub struct Facts<'a> {
    pub now: Moment,
    pub record: &'a RoomRecord,
    pub intent: Intent,
    pub settings: &'a Settings,
    pub availability: &'a dyn Fn(PlaceKind) -> Availability,
}

/// What the earlier stages have left.
pub struct History {
    born: Instant,
    /// Of the present stage.
    pub since: Instant,
    /// Until then, viewers cause no lookup.
    asked_until: Instant,
    refused: Option<(PlaceKind, Instant)>,
    faults: Backoff,
    /// The last wait, in `--follow-interval`s.
    waits: u32,
}

impl Life {
    /// The next stage, or `None` if the event changes nothing.
    pub fn next(&self, event: Event, facts: &Facts, history: &mut History) -> Option<Self> {
        use Life::*;
        if facts.now.steady - history.since > SOUND_AFTER {
            history.faults.reset();
        }
        let is_stored = !facts.record.deleted;
        match (self, event) {
            (_, Event::Import) => Some(Importing),
            (_, Event::Delete) => Some(Deleting),
            (Importing | Deleting, Event::Finished(_) | Event::Failed(_)) => {
                history.asked_until = facts.now.steady;
                Some(match facts.intent {
                    Intent { is_followed: true, .. } => history.follow(!is_stored, facts),
                    Intent { is_watched: true, .. } if is_stored => history.open(facts).unwrap_or(Idle(None)),
                    _ => Idle(None),
                })
            }

            (Idle(_) | Waiting { .. } | Retrying { .. } | LookingUp(Reason::Routine), Event::Opened) => {
                history.open(facts)
            }
            (LookingUp(Reason::Urgent), Event::Opened) if is_stored && facts.record.ending.is_some() => {
                history.open(facts)
            }
            (Idle(_), Event::Followed { is_urgent }) => Some(history.follow(is_urgent, facts)),
            (
                Waiting { .. } | Retrying { .. } | Queued(..) | LookingUp(Reason::Routine),
                Event::Followed { is_urgent: true },
            ) => {
                history.waits = 0;
                Some(LookingUp(Reason::Urgent))
            }
            (_, Event::Opened | Event::Followed { .. }) => None,

            (LookingUp(reason), Event::Found(video)) => Some(history.found(&video, *reason, facts)),
            (Running(job), Event::NoPlace(kind)) => Some(history.no_place(*job, kind, facts)),
            (_, Event::NotNear(starts_at)) => Some(history.not_near(starts_at, facts)),
            (Queued(..), Event::Placed) => Some(LookingUp(Reason::Urgent)),
            (Queued(..), Event::TimeUp) => Some(LookingUp(Reason::Routine)),
            (Waiting { .. } | Retrying { .. }, Event::TimeUp) => Some(history.follow(false, facts)),
            (Running(_), Event::Finished(finish)) => Some(history.finished(finish, facts)),
            (GivingUp, Event::Finished(_)) => Some(Idle(None)),
            (_, Event::Failed(error)) => Some(history.failed(error, facts)),
            (Retrying { .. }, Event::Unwanted) if facts.intent.is_watched && is_stored => {
                Some(history.open(facts).unwrap_or(Idle(None)))
            }
            (_, Event::Unwanted) => Some(Idle(None)),
            (_, Event::Found(_) | Event::NoPlace(_) | Event::Placed | Event::TimeUp | Event::Finished(_)) => None,
        }
    }
}

impl History {
    pub fn new(now: Instant, settings: &Settings) -> Self {
        let faults = Backoff::new(settings.poll_interval, Duration::from_secs(30));
        Self { born: now, since: now, asked_until: now, refused: None, faults, waits: 0 }
    }

    /// An idle room's task has nothing to remember after this.
    pub fn matters_until(&self) -> Instant {
        self.refused.map_or(self.asked_until, |(_, until)| until.max(self.asked_until))
    }

    /// Lets the next viewer cause a lookup, however recent the last one is.
    pub fn forget_refusal(&mut self) {
        self.asked_until = self.born;
    }

    fn open(&mut self, facts: &Facts) -> Option<Life> {
        let Facts { now, record, intent, .. } = facts;
        let is_taken = |kind| (facts.availability)(kind) == Availability::Taken;
        let refuse = |kind: PlaceKind| Life::Idle(Some(kind.all_taken(facts.settings.max_rooms)));
        let refused = self.refused.filter(|(kind, until)| now.steady < *until && is_taken(*kind));
        if let Some((kind, _)) = refused.filter(|_| record.ending.is_none()) {
            return (!intent.is_followed).then(|| refuse(kind));
        }
        match record.ending {
            None if !record.deleted => Some(self.resume(Reason::Viewer, facts)),
            _ if now.steady < self.asked_until => None,
            _ if record.is_only_imported() => Some(Life::LookingUp(Reason::Viewer)),
            Some(Ending::Finished) if record.is_settled() || !intent.wants_repair => None,
            Some(Ending::Finished) if is_taken(PlaceKind::Replay) && !intent.is_followed => {
                Some(refuse(PlaceKind::Replay))
            }
            _ => Some(Life::LookingUp(Reason::Viewer)),
        }
    }

    fn follow(&mut self, is_urgent: bool, facts: &Facts) -> Life {
        match facts.record {
            record if !record.deleted && record.ending.is_none() => self.resume(Reason::Urgent, facts),
            _ if is_urgent => Life::LookingUp(Reason::Urgent),
            record if is_final(record) => Life::Idle(None),
            _ => Life::LookingUp(Reason::Routine),
        }
    }

    /// A saved token loses its reach by the second, so it goes before the lookup, unless places are short.
    fn resume(&mut self, reason: Reason, facts: &Facts) -> Life {
        match (facts.availability)(PlaceKind::Live) {
            _ if facts.record.replay => self.start(Job::Replay, facts),
            Availability::Free => Life::Running(Job::Resume),
            Availability::Contested | Availability::Taken => Life::LookingUp(reason),
        }
    }

    fn start(&mut self, job: Job, facts: &Facts) -> Life {
        self.waits = 0;
        match job.place().filter(|kind| (facts.availability)(*kind) == Availability::Taken) {
            Some(kind) => self.no_place(job, kind, facts),
            None => Life::Running(job),
        }
    }

    fn no_place(&mut self, job: Job, kind: PlaceKind, facts: &Facts) -> Life {
        self.refused = Some((kind, facts.now.steady + REFUSAL_REMEMBERED));
        let error = kind.all_taken(facts.settings.max_rooms);
        match kind {
            _ if !facts.intent.is_followed => self.rest(Some(error), 0, facts),
            PlaceKind::Live => Life::Queued(Job::Live, error),
            PlaceKind::Waiting => Life::Queued(Job::WaitingRoom, error),
            PlaceKind::Replay => Life::Queued(job, error),
        }
    }

    fn found(&mut self, video: &Video, reason: Reason, facts: &Facts) -> Life {
        let Video { ref chat, phase, starts_at, .. } = *video;
        let Facts { now, record, intent, .. } = facts;
        let is_stored = !record.deleted;
        let is_asked_again = reason == Reason::Urgent && intent.is_followed_by_name && !record.complete;
        match chat {
            _ if is_stored && record.ending.is_none() && record.replay => self.start(Job::Replay, facts),
            Chat::Upcoming(_) if intent.was_seen_live => self.start(Job::Live, facts),
            Chat::Upcoming(_) if intent.is_only_channels() && !is_near(starts_at, now.wall) => {
                self.not_near(starts_at, facts)
            }
            Chat::Upcoming(_) => self.start(Job::WaitingRoom, facts),
            Chat::Live(_) => self.start(Job::Live, facts),
            // Its saved token may still bring the last messages.
            _ if is_stored && record.ending.is_none() => Life::Running(Job::Resume),
            _ if record.was_deleted() && intent.is_followed && !intent.wants_deleted => Life::Idle(None),
            _ if !is_asked_again && (is_final(record) || (record.is_settled() && matches!(chat, Chat::Replay(_)))) => {
                self.asked_until = now.steady + RESTART_AFTER;
                Life::Idle(None)
            }
            Chat::Replay(_) if !is_stored => self.start(Job::Replay, facts),
            Chat::Replay(_) if intent.wants_repair => self.start(Job::Repair, facts),
            Chat::Replay(_) => Life::Idle(None),
            Chat::Closed(_) if self.is_hopeless(facts) => Life::GivingUp,
            Chat::Closed(closed) => {
                let is_due = phase == Some(Phase::Upcoming) && is_near(starts_at, now.wall);
                let longest = match closed {
                    Closed::Disabled => 2,
                    // It has no channel's checks to tell of its start and its end.
                    _ if intent.is_followed_by_name && (is_due || video.is_on_air()) => 2,
                    Closed::Processing => 15,
                    _ => 60,
                };
                self.faults.reset();
                self.rest(Some((*closed).into()), longest, facts)
            }
        }
    }

    /// A waiting room that is a day late is given up. Its channel's checks tell if it starts after all.
    fn not_near(&mut self, starts_at: Option<Timestamp>, facts: &Facts) -> Life {
        if starts_at < Some(facts.now.wall) { Life::Idle(None) } else { self.rest(None, 30, facts) }
    }

    /// A channel's stream that is still listed is followed afresh.
    fn is_hopeless(&self, Facts { now, record, intent, .. }: &Facts) -> bool {
        let asked_for = now.steady - self.born;
        let age = record.last_message_at.or(intent.found_missed).map_or(asked_for, |last| now.wall.since(last));
        let may_give_up = !intent.is_followed_by_name || record.ending == Some(Ending::Finished);
        intent.is_followed && may_give_up && asked_for > ASKED_FOR_AT_LEAST && age > REPLAY_APPEARS_WITHIN
    }

    /// There is nothing to read now. A follow asks again, after up to `longest` of its intervals.
    fn rest(&mut self, why: Option<Error>, longest: u32, facts: &Facts) -> Life {
        let is_about_the_video = why.as_ref().is_some_and(|why| !why.code.is_retryable());
        if is_about_the_video || (why.is_none() && facts.record.ending.is_some()) {
            self.asked_until = facts.now.steady + pause_for_viewers(facts.record);
        }
        if !facts.intent.is_followed {
            return Life::Idle(why);
        }
        self.waits = (self.waits * 2).clamp(1, longest.max(1));
        Life::Waiting { until: facts.now.steady + facts.settings.follow_interval * self.waits, why }
    }

    fn finished(&mut self, finish: Finish, facts: &Facts) -> Life {
        let Facts { now, record, intent, .. } = facts;
        let can_repair = finish.has_replay && !record.is_settled();
        let is_for_good = record.is_settled() && record.ending == Some(Ending::Finished);
        if !can_repair && !is_for_good {
            self.asked_until = now.steady + pause_for_viewers(record);
        }
        match () {
            // Those who saw it end are told so. Those who came afterwards came for the whole chat.
            () if can_repair && intent.wants_repair && !finish.was_on => self.start(Job::Repair, facts),
            () if intent.is_followed && !is_final(record) => {
                Life::Waiting { until: now.steady + self.faults.fail(), why: None }
            }
            () => Life::Idle(None),
        }
    }

    fn failed(&mut self, error: Error, facts: &Facts) -> Life {
        let now = facts.now.steady;
        let pause = match error.code {
            // These are about one client, or about this moment.
            ErrorCode::QuotaExceeded | ErrorCode::ServerBusy | ErrorCode::StorageFull => Duration::ZERO,
            _ if facts.record.ending.is_some() => RESTART_AFTER,
            _ => error.retry_after.map_or(Duration::MAX, Duration::from_secs).min(FAILURE_REMEMBERED),
        };
        self.asked_until = now + pause;
        match facts.intent.is_followed {
            true => Life::Retrying { until: now + self.faults.fail(), why: error },
            false => Life::Idle(Some(error)),
        }
    }
}

/// A follow has nothing more to wait for. A chat that was switched off may come back, whatever was removed from it.
fn is_final(record: &RoomRecord) -> bool {
    record.is_settled() && (record.ending == Some(Ending::Finished) || record.complete || record.beyond_repair)
}

fn pause_for_viewers(record: &RoomRecord) -> Duration {
    match record.ending {
        None => FAILURE_REMEMBERED,
        Some(Ending::Finished) => REPAIR_AFTER,
        Some(Ending::ChatDisabled | Ending::VideoUnavailable) => RESTART_AFTER,
    }
}
