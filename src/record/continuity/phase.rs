//! What lookups have said of a chat's video, and when to ask again.

use std::time::Duration;

use tokio::time::Instant;

use crate::{
    model::Ending,
    youtube::{Chat, Closed},
};

/// In poll intervals: a finished chat can answer for ever, and nothing in a waiting room's chat marks the start.
const SILENCE: u32 = 120;
const SILENCE_AFTER_REPLAY: u32 = 3;
const WAITING_ROOM_CHECK: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// No lookup has answered yet.
    Unknown,
    Upcoming,
    Live,
    /// The replay is there, so the stream is long over, whatever its chat says.
    HasReplay,
}

pub struct Lookups {
    pub phase: Phase,
    interval: Duration,
    last: Option<Instant>,
    /// A channel's check has seen it live, which a lookup that lags must not undo.
    was_seen_live: bool,
}

impl Lookups {
    pub fn new(interval: Duration) -> Self {
        Self { phase: Phase::Unknown, interval, last: None, was_seen_live: false }
    }

    pub fn seen_live(&mut self) {
        self.was_seen_live = true;
        if self.phase == Phase::Upcoming {
            self.phase = Phase::Live;
        }
    }

    /// `chat` is `None` if the lookup failed.
    pub fn note(&mut self, chat: Option<&Chat>, now: Instant) {
        self.last = Some(now);
        self.phase = match chat {
            Some(Chat::Upcoming(_)) if !self.was_seen_live => Phase::Upcoming,
            Some(Chat::Upcoming(_) | Chat::Live(_)) => Phase::Live,
            Some(Chat::Replay(_)) => Phase::HasReplay,
            // Its chat answers, and people write on for a while after a stream.
            _ if self.phase == Phase::Unknown => Phase::Live,
            _ => self.phase,
        };
    }

    /// The silence after which a lookup may end the room.
    pub fn silence(&self) -> Duration {
        self.interval * if self.phase == Phase::HasReplay { SILENCE_AFTER_REPLAY } else { SILENCE }
    }

    /// When the next routine lookup is due. `None` before the first.
    pub fn due(&self, heard: Instant) -> Option<Instant> {
        self.last.map(|last| match self.phase {
            Phase::Upcoming => last + self.interval * WAITING_ROOM_CHECK,
            _ => last.max(heard) + self.silence(),
        })
    }
}

/// Why the chat of a video that has no live chat any more has ended.
pub fn ending_of(chat: &Chat) -> Ending {
    match chat {
        Chat::Closed(Closed::NotFound | Closed::AgeRestricted) => Ending::VideoUnavailable,
        Chat::Closed(Closed::Disabled | Closed::MembersOnly) => Ending::ChatDisabled,
        _ => Ending::Finished,
    }
}
