//! The id of an event of a merged stream.

use std::{fmt, str::FromStr};

use super::Place;
use crate::model::{Cursor, Error, Position, VideoId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResumePoint {
    Message(VideoId, Cursor),
    /// Clients take it as opaque. It has a colon like the other, so that they keep it as text.
    Place(Place),
}

impl FromStr for ResumePoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::invalid("That is no id of a merged stream. Give VIDEO:CURSOR, or 0 for the start.");
        if let Some(place) = text.trim().strip_prefix("at:") {
            let (sequence, cursor) = place.split_once('.').map_or((place, None), |(one, other)| (one, Some(other)));
            let cursor = cursor.map_or(Ok(Cursor::MAX), str::parse).map_err(|_| malformed())?;
            return Ok(Self::Place(Place { sequence: sequence.parse().map_err(|_| malformed())?, cursor }));
        }
        match text.parse() {
            Ok(Position::START) => Ok(Self::Place(Place::START)),
            Ok(Position { video: Some(video), cursor }) => Ok(Self::Message(video, cursor)),
            _ => Err(malformed()),
        }
    }
}

impl fmt::Display for ResumePoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Message(video, cursor) => write!(f, "{video}:{cursor}"),
            Self::Place(Place { sequence, cursor: Cursor::MAX }) => write!(f, "at:{sequence}"),
            Self::Place(Place { sequence, cursor }) => write!(f, "at:{sequence}.{cursor}"),
        }
    }
}
