//! An author, as someone names one who is to be erased.

use std::{fmt, str::FromStr};

use super::{ChannelRef, Error};

const LONGEST: usize = 256;

/// A channel's id, or whatever an imported file had in its place.
#[derive(Clone, Debug)]
pub struct AuthorId(String);

impl AuthorId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for AuthorId {
    type Err = Error;

    /// A name is refused, as it would match nothing and seem to have worked.
    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if let Ok(ChannelRef::Id(id)) = text.parse() {
            return Ok(Self(id.to_string()));
        }
        let is_id = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=%:".contains(&byte));
        if is_id && (1..=LONGEST).contains(&text.len()) {
            return Ok(Self(text.into()));
        }
        Err(Error::invalid(
            "Give the `authorId` of one of their messages, such as UC and 22 more characters. \
             `chatspool search --author NAME --json` shows it.",
        ))
    }
}

impl fmt::Display for AuthorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
