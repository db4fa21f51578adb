//! Which messages a page, a search or an export wants.

use std::{ops::RangeInclusive, time::Duration};

use regex::bytes::{Regex, RegexBuilder};

use super::{Minute, Record, StoreError};
use crate::model::{ChannelId, Error, MessageType, Timestamp, TypeSet};

/// A chat message has at most 200 characters.
const LONGEST_PATTERN: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub types: TypeSet,
    /// From this time on, and before that one.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Only the messages that are marked `recovered`, or only the others.
    pub recovered: Option<bool>,
    pub(super) author: Option<AuthorPattern>,
    pub(super) text: Option<Regex>,
}

#[derive(Clone, Debug)]
pub(super) struct AuthorPattern {
    pub id: String,
    /// Finds the name among others. A name matches if this is all of it but for an `@`.
    /// `None` for a channel id, which nobody can pass for by taking it as their name.
    pub name: Option<Regex>,
}

impl AuthorPattern {
    pub fn is_name(&self, name: &[u8]) -> bool {
        let name = name.strip_prefix(b"@").unwrap_or(name);
        self.name.as_ref().and_then(|pattern| pattern.find(name)).is_some_and(|found| found.len() == name.len())
    }
}

impl Filter {
    /// `author` is a channel id, or a name with or without its `@`.
    pub fn new(author: Option<&str>, text: Option<&str>) -> Result<Self, Error> {
        let by_author = |author: &str| {
            let is_name = ChannelId::exact(author).is_none();
            let name = is_name.then(|| any_case("author", author.trim_start_matches('@'))).transpose()?;
            Ok::<_, Error>(AuthorPattern { id: author.to_owned(), name })
        };
        Ok(Self {
            author: author.map(str::trim).map(by_author).transpose()?,
            text: text.map(|text| any_case("q", text)).transpose()?,
            ..Self::default()
        })
    }

    pub fn is_search(&self) -> bool {
        self.author.is_some() || self.text.is_some()
    }

    pub fn is_by_author(&self) -> bool {
        self.author.is_some()
    }

    pub fn is_timed(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    pub(super) fn takes_all(&self) -> bool {
        self.types == TypeSet::ALL && self.recovered.is_none() && !self.is_search() && !self.is_timed()
    }

    pub fn matches(&self, record: &Record) -> Result<bool, StoreError> {
        let is_by =
            |author: &AuthorPattern| record.author_id == Some(&author.id) || author.is_name(record.author.as_bytes());
        Ok(self.admits_type(record.r#type)
            && self.admits_time(record.timestamp.millis())
            && self.text.as_ref().is_none_or(|text| text.is_match(record.text.as_bytes()))
            && self.author.as_ref().is_none_or(is_by)
            && (self.recovered.is_none() || self.recovered == Some(record.flags()?.recovered)))
    }

    /// A gap is by nobody.
    pub(super) fn admits_type(&self, message_type: MessageType) -> bool {
        self.types.contains(message_type) && (message_type != MessageType::Gap || self.author.is_none())
    }

    pub(super) fn admits_time(&self, millis: u64) -> bool {
        self.since.is_none_or(|since| millis >= since.millis())
            && self.until.is_none_or(|until| millis < until.millis())
    }

    pub fn minutes(&self) -> RangeInclusive<u64> {
        let first = self.since.map_or(0, Minute::of);
        let last = self.until.map_or(u64::MAX, |until| Minute::of(until.before(Duration::from_millis(1))));
        first..=last.max(first)
    }
}

fn any_case(parameter: &str, literal: &str) -> Result<Regex, Error> {
    let too_long = || Error::invalid(format!("`{parameter}` can have at most {LONGEST_PATTERN} characters."));
    if literal.chars().count() > LONGEST_PATTERN {
        return Err(too_long());
    }
    RegexBuilder::new(&regex::escape(literal)).case_insensitive(true).build().map_err(|_| too_long())
}
