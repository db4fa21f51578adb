//! Which messages a page, a search or an export wants.

use std::{ops::RangeInclusive, time::Duration};

use regex::{Regex, RegexBuilder};

use crate::{
    model::{Cursor, Error, MessageType, Timestamp, TypeSet, VideoId},
    store::{Minute, Record, Snapshot, StoreError},
};

/// A chat message has at most 200 characters.
const LONGEST_PATTERN: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub types: TypeSet,
    /// From this time on, and before that one.
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    author: Option<(String, Regex)>,
    text: Option<Regex>,
}

impl Filter {
    /// `author` is a channel id, or a name with or without its `@`.
    pub fn new(author: Option<&str>, text: Option<&str>) -> Result<Self, Error> {
        let by_author = |author: &str| {
            Ok::<_, Error>((author.to_owned(), any_case("author", "^@?", author.trim_start_matches('@'), "$")?))
        };
        Ok(Self {
            author: author.map(str::trim).map(by_author).transpose()?,
            text: text.map(|text| any_case("q", "", text, "")).transpose()?,
            ..Self::default()
        })
    }

    pub fn is_search(&self) -> bool {
        self.author.is_some() || self.text.is_some()
    }

    pub fn matches(&self, record: &Record) -> bool {
        self.types.contains(record.r#type)
            && self.since.is_none_or(|since| record.timestamp >= since)
            && self.until.is_none_or(|until| record.timestamp < until)
            && self.text.as_ref().is_none_or(|text| text.is_match(record.text))
            && self.author.as_ref().is_none_or(|(id, name)| {
                record.author_id == Some(id) || (record.r#type != MessageType::Gap && name.is_match(record.author))
            })
    }

    pub(super) fn minutes(&self) -> RangeInclusive<u64> {
        let first = self.since.map_or(0, Minute::of);
        let last = self.until.map_or(u64::MAX, |until| Minute::of(until.before(Duration::from_millis(1))));
        first..=last.max(first)
    }

    /// The part of `cursors` that can hold a match.
    pub(super) fn narrow(
        &self,
        snapshot: &Snapshot,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
    ) -> Result<RangeInclusive<Cursor>, StoreError> {
        if self.since.is_none() && self.until.is_none() {
            return Ok(cursors);
        }
        let timely = snapshot.cursors_of(video, self.minutes())?;
        Ok(*cursors.start().max(timely.start())..=*cursors.end().min(timely.end()))
    }
}

fn any_case(parameter: &str, before: &str, literal: &str, after: &str) -> Result<Regex, Error> {
    let too_long = || Error::invalid(format!("`{parameter}` can have at most {LONGEST_PATTERN} characters."));
    if literal.chars().count() > LONGEST_PATTERN {
        return Err(too_long());
    }
    let pattern = [before, &regex::escape(literal), after].concat();
    RegexBuilder::new(&pattern).case_insensitive(true).build().map_err(|_| too_long())
}
