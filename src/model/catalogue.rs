//! A back catalogue: the past streams of a channel, or the videos of a playlist.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{ChannelRef, Error, ids::youtube_link};

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String", inline)]
pub enum Catalogue {
    Channel(ChannelRef),
    Playlist(String),
}

impl FromStr for Catalogue {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self, Error> {
        let input = input.trim();
        input.parse().map(Self::Channel).ok().or_else(|| playlist_id(input).map(Self::Playlist)).ok_or_else(|| {
            Error::invalid("That is no YouTube channel or playlist. Give a link, an @handle or an id (UC… or PL…).")
        })
    }
}

/// Playlists, a channel's uploads, albums and favourites. Mixes have no end, and the other kinds are private.
fn playlist_id(input: &str) -> Option<String> {
    let id = match youtube_link(input) {
        Some(link) => link.query_pairs().find(|(name, _)| name == "list")?.1.trim().to_owned(),
        None => input.to_owned(),
    };
    let is_public = ["PL", "UU", "OL", "FL"].iter().any(|prefix| id.starts_with(prefix));
    let is_id = (12..=64).contains(&id.len()) && id.bytes().all(|c| c.is_ascii_alphanumeric() || b"-_".contains(&c));
    (is_public && is_id).then_some(id)
}

impl fmt::Display for Catalogue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Channel(channel) => channel.fmt(f),
            Self::Playlist(id) => f.pad(id),
        }
    }
}

/// Why a catalogue's video has no complete chat in the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MissingReason {
    ReplayOff,
    NoReplayYet,
    MembersOnly,
    AgeRestricted,
    NotAStream,
    Unavailable,
    NotFinished,
    Deleted,
    Partial,
    Failed,
}

impl MissingReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::ReplayOff => "chat replay switched off or gone",
            Self::NoReplayYet => "no chat replay yet (a trimmed video never gets one)",
            Self::MembersOnly => "for channel members only",
            Self::AgeRestricted => "age-restricted",
            Self::NotAStream => "ordinary upload, with no chat",
            Self::Unavailable => "removed or private",
            Self::NotFinished => "not finished yet",
            Self::Deleted => "deleted from this store (fetch it by its id to get it back)",
            Self::Partial => "only part of the chat could be stored",
            Self::Failed => "YouTube kept failing",
        }
    }

    /// Whether asking again later may bring its chat.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::NoReplayYet | Self::NotFinished | Self::Failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_name_gives_its_catalogue() {
        const LIST: &str = "PLabcdefghijklmnop-_0123456789ABCD";
        for (input, catalogue) in [
            (LIST, Some(LIST)),
            (&format!(" https://www.youtube.com/playlist?list={LIST}&si=x "), Some(LIST)),
            (&format!("m.youtube.com/watch?v=abcdefghijk&list={LIST}"), Some(LIST)),
            (&format!("youtube.com/embed/videoseries?list={LIST}"), Some(LIST)),
            ("youtube.com/@Ann/streams", Some("@ann")),
            ("UCaaaaaaaaaaaaaaaaaaaaaa", Some("UCaaaaaaaaaaaaaaaaaaaaaa")),
            ("PLabcdefghi", None),
            ("youtube.com/playlist?list=WL", None),
            ("youtube.com/watch?v=abcdefghijk&list=RDabcdefghijk", None),
            (&format!("https://example.com/playlist?list={LIST}"), None),
        ] {
            assert_eq!(input.parse::<Catalogue>().ok().map(|it| it.to_string()).as_deref(), catalogue, "{input}");
        }
    }
}
