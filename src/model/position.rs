//! A place in one room or among several.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;

use super::{Error, VideoId};

/// Numbers a room's stored messages 1, 2, 3…, and leaps only after a restore. 0 is the position before the first.
pub type Cursor = u64;

/// A cursor, after its video's id and a colon where that is not plain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String", inline, extend("pattern" = "^([A-Za-z0-9_-]{11}:)?[0-9]+$"))]
pub struct Position {
    pub video: Option<VideoId>,
    pub cursor: Cursor,
}

impl Position {
    /// Before everything, in one room or across them.
    pub const START: Self = Self { video: None, cursor: 0 };
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let malformed = || Error::invalid("`after` and `before` take a cursor: a whole number, or videoId:number.");
        let (video, digits) = match text.trim().split_once(':') {
            Some((video, digits)) => (Some(VideoId::exact(video).ok_or_else(malformed)?), digits),
            None => (None, text.trim()),
        };
        // A number too large to hold is beyond any head.
        let is_number = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| Self { video, cursor: digits.parse().unwrap_or(Cursor::MAX) }).ok_or_else(malformed)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.video.map_or(Ok(()), |video| write!(f, "{video}:"))?;
        self.cursor.fmt(f)
    }
}
