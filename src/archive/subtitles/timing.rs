//! Where in the video a message belongs.

use std::{fmt, str::FromStr, time::Duration};

use crate::{
    archive::formats::Format,
    model::{Error, Message, Timestamp, parse_duration},
};

/// What the user says about the video that the subtitles are for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    pub shift: Option<Shift>,
    /// When its first frame was live. With it, stored offsets count for nothing.
    pub start: Option<Timestamp>,
}

impl Timing {
    pub fn check(self, format: Format) -> Result<(), Error> {
        if matches!(format, Format::Listing(_)) && (self.shift.is_some() || self.start.is_some()) {
            return Err(Error::invalid("`shift` and `start` are for subtitles: the formats ass, srt and vtt."));
        }
        Ok(())
    }
}

/// Milliseconds by which the chat is shown later, or earlier if negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shift(pub(super) i64);

impl FromStr for Shift {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // A `+` that was not escaped in a URL arrives as a space.
        let text = text.trim();
        let (sign, length) = match text.strip_prefix(['-', '−']) {
            Some(length) => (-1, length),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        let length = parse_clock(length).or_else(|| parse_duration(length).ok());
        let misspelt = || Error::invalid("`shift` takes a duration such as -4s, 1500ms or -1:30:00.");
        Ok(Self(sign * length.ok_or_else(misspelt)?.as_millis() as i64))
    }
}

impl fmt::Display for Shift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}ms", self.0)
    }
}

/// Hours, minutes and seconds.
pub fn clock(seconds: u64) -> (u64, u64, u64) {
    (seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A position as a player shows it.
fn parse_clock(text: &str) -> Option<Duration> {
    let spelled = match text.split(':').collect::<Vec<_>>()[..] {
        [minutes, seconds] => format!("{minutes}m {seconds}s"),
        [hours, minutes, seconds] => format!("{hours}h {minutes}m {seconds}s"),
        _ => return None,
    };
    parse_duration(&spelled).ok()
}

/// What places a message, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub enum Moment {
    Offset(i64),
    Time(i64),
}

impl Moment {
    /// `None` for an event of the waiting room that has no time of its own.
    pub fn of(message: &Message, timing: Timing) -> Option<Self> {
        match message.offset_ms {
            Some(offset @ 1..) if timing.start.is_none() => {
                Some(Self::Offset(offset.min(Timestamp::MAX.millis()) as i64))
            }
            // A replay gives the whole waiting room the offset 0, so only its timestamps can place it.
            Some(0) if !message.r#type.is_timed() => None,
            _ => Some(Self::Time(message.timestamp.millis() as i64)),
        }
    }

    /// Milliseconds from the first frame of a video that began at `start`. They are negative before it.
    pub fn position(self, start: i64, timing: Timing) -> i64 {
        let Shift(shift) = timing.shift.unwrap_or_default();
        match self {
            Self::Offset(offset) => offset + shift,
            Self::Time(time) => time - start + shift,
        }
    }
}
