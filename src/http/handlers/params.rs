//! The query parameters that several routes share.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    archive::AsOf,
    http::{
        query::{listed, not_a_filter, parsed, repeated, repeats},
        request::{Request, url_with},
    },
    model::{ChannelRef, Error, MessageType, Role, RoleSet, Target, Timestamp, TypeSet, VideoId, parse_duration},
    store::Filter,
};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;
const MOST_TARGETS: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// How many to send. More than 1000 means 1000.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "usize", range(min = 1), extend("default" = DEFAULT_LIMIT), transform = not_a_filter)]
    limit: Option<Limit>,
}

impl Paging {
    pub fn limit(&self) -> usize {
        self.limit.map_or(DEFAULT_LIMIT, |Limit(limit)| limit)
    }
}

#[derive(Clone, Copy)]
pub struct Limit(pub usize);

impl FromStr for Limit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.trim().parse::<u128>() {
            Ok(limit @ 1..) => Ok(Self(limit.min(MAX_LIMIT as u128) as usize)),
            _ => Err(Error::invalid("`limit` takes a whole number from 1 to 1000.")),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TimeFilter {
    /// From this time on: RFC 3339, a day in UTC, or a time ago.
    #[schemars(extend("example" = "30d"))]
    since: Option<String>,
    /// Before this time, spelled like `since`.
    until: Option<String>,
}

impl TimeFilter {
    pub fn apply_to(&self, mut filter: Filter) -> Result<Filter, Error> {
        filter.since = self.since.as_deref().map(|text| parse_time("since", text)).transpose()?;
        filter.until = self.until.as_deref().map(|text| parse_time("until", text)).transpose()?;
        Ok(filter)
    }
}

/// The filters that a stream takes too.
#[derive(Deserialize, JsonSchema)]
pub struct ContentFilter {
    /// An author's channel id or name.
    #[schemars(length(max = 500))]
    author: Option<String>,
    /// Text that the message contains, whatever its case, width and accents. Repeat it for any of several.
    #[serde(default, deserialize_with = "repeated")]
    #[schemars(length(max = 50), inner(length(max = 500)), transform = repeats)]
    q: Vec<String>,
    /// Only authors who have any of these roles.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Vec<Role>")]
    roles: Option<RoleSet>,
    /// The message types to send. `gap` is always sent.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Vec<MessageType>")]
    types: Option<TypeSet>,
}

impl ContentFilter {
    pub fn to_filter(&self) -> Result<Filter, Error> {
        let mut filter = Filter::new(self.author.as_deref(), self.q.iter().map(String::as_str))?;
        filter.types = self.types.unwrap_or_default();
        filter.roles = self.roles.unwrap_or_default();
        Ok(filter)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct MessageFilter {
    #[serde(flatten)]
    content: ContentFilter,
    /// Text that the message contains, as with `q`. Repeat it for all of several.
    #[serde(default, deserialize_with = "repeated")]
    #[schemars(length(max = 10), inner(length(max = 500)), transform = repeats)]
    has: Vec<String>,
    /// In place of `author`: a part of the author's name, whatever its case, width and accents.
    #[serde(rename = "authorHas")]
    #[schemars(length(max = 500))]
    author_has: Option<String>,
    #[serde(flatten)]
    times: TimeFilter,
}

impl MessageFilter {
    pub fn to_filter(&self) -> Result<Filter, Error> {
        let mut filter = self.content.to_filter()?;
        filter.require_texts(&self.has)?;
        if let Some(part) = &self.author_has {
            filter.require_in_name(part)?;
        }
        self.times.apply_to(filter)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Targets {
    /// Videos, by id or link. It may repeat and take commas, for up to 100 videos and channels in all.
    #[serde(default, deserialize_with = "listed")]
    #[schemars(with = "Vec<String>", extend("example" = ["demoReplay1"]), transform = repeats)]
    video_id: Vec<VideoId>,
    /// Channels, by @handle, UC… id or link. It may repeat and take commas.
    #[serde(default, deserialize_with = "listed")]
    #[schemars(with = "Vec<String>", transform = repeats)]
    channel: Vec<ChannelRef>,
}

impl Targets {
    /// The videos, then the channels. There may be none.
    pub fn to_list(&self) -> Result<Vec<Target>, Error> {
        if self.video_id.len() + self.channel.len() > MOST_TARGETS {
            return Err(Error::invalid(format!("One request can name at most {MOST_TARGETS} videos and channels.")));
        }
        let videos = self.video_id.iter().copied().map(Target::Video);
        Ok(videos.chain(self.channel.iter().cloned().map(Target::Channel)).collect())
    }
}

/// An instant, a day in UTC, or a time ago.
pub fn parse_time(name: &str, text: &str) -> Result<Timestamp, Error> {
    let text = text.trim();
    // An offset's `+` that was not escaped arrives as a space.
    let spellings = [text.to_owned(), text.replace(' ', "+"), format!("{text}T00:00Z")];
    let instant = spellings.iter().find_map(|spelling| spelling.parse().ok());
    let time = instant.or_else(|| parse_duration(text).ok().map(|ago| Timestamp::now().before(ago)));
    let expected = "a time with its zone (2026-02-17T12:00:00Z), a day in UTC (2026-02-17) or a time ago (90m)";
    time.ok_or_else(|| Error::invalid(format!("`{name}` takes {expected}.")))
}

/// The request once more, from another place on.
pub fn next_link(request: &Request, direction: &str, place: &str, as_of: Option<AsOf>) -> String {
    let link = request.url_with(direction, place);
    match as_of.zip(link.split_once('?')) {
        Some((as_of, (path, query))) => url_with(path, query, "asOf", &as_of.to_string()),
        None => link,
    }
}
