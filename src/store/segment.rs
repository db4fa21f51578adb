//! A run of one room's messages, read from a store and independent of it.

use std::ops::{Range, RangeInclusive};

use super::{Record, StoreError, record};
use crate::model::{Cursor, Message};

#[derive(Debug, Default)]
pub struct Segment {
    /// The room's [`super::RoomRecord::removed`] when it was read.
    pub removed: Cursor,
    bytes: Vec<u8>,
    /// In the order in which they were read.
    index: Vec<(Cursor, Range<usize>)>,
}

impl Segment {
    /// For a log that keeps whole messages. They may come in either order.
    pub fn of_messages<'a>(removed: Cursor, messages: impl IntoIterator<Item = (Cursor, &'a Message)>) -> Self {
        let mut segment = Self { removed, ..Self::default() };
        for (cursor, message) in messages {
            let start = segment.bytes.len();
            record::encode(message, &mut segment.bytes);
            segment.index.push((cursor, start..segment.bytes.len()));
        }
        segment
    }

    /// Gives its size in bytes.
    pub(super) fn push(&mut self, cursor: Cursor, record: &[u8]) -> usize {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record);
        self.index.push((cursor, start..self.bytes.len()));
        self.bytes.len()
    }

    /// Its lowest and highest cursor.
    pub fn cursors(&self) -> Option<RangeInclusive<Cursor>> {
        let (one, other) = (self.index.first()?.0, self.index.last()?.0);
        Some(one.min(other)..=one.max(other))
    }

    /// Whether a stored `delete` or `ban` has removed this message. Format 1 has no index to tell by.
    pub fn is_deleted(&self, _cursor: Cursor) -> bool {
        false
    }

    /// In the order that was asked for.
    pub fn records(&self) -> impl Iterator<Item = Result<(Cursor, Record<'_>), StoreError>> {
        self.index.iter().map(|(cursor, place)| Ok((*cursor, Record::read(&self.bytes[place.clone()])?)))
    }
}
