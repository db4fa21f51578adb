//! What a person names when either a video or a channel will do.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::{ChannelRef, Error, VideoId};

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub enum Target {
    Video(VideoId),
    Channel(ChannelRef),
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let neither =
            |_| Error::invalid("That is no YouTube video or channel. Give a link, a video's id, an @handle or UC… id.");
        text.parse().map(Self::Video).or_else(|_| text.parse().map(Self::Channel)).map_err(neither)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Video(video) => video.fmt(f),
            Self::Channel(channel) => channel.fmt(f),
        }
    }
}
