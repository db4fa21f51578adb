//! A run of one room's messages, read from a store and independent of it.

use std::{
    convert::Infallible,
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use super::{Filter, Record, Removals, StoreError, record};
use crate::model::{Cursor, Message};

#[derive(Debug, Default)]
pub struct Segment {
    /// The room's [`super::RoomRecord::removed`] when it was read.
    pub removed: Cursor,
    /// The room's, if it has any.
    pub removals: Option<Arc<Removals>>,
    bytes: Vec<u8>,
    /// In the order in which they were read.
    index: Vec<(Cursor, Range<usize>)>,
}

impl Segment {
    /// For a log that keeps whole messages. They may come in either order.
    pub fn of_messages<'a>(removed: Cursor, messages: impl IntoIterator<Item = (Cursor, &'a Message)>) -> Self {
        let mut segment = Self { removed, ..Self::default() };
        for (cursor, message) in messages {
            segment.push_with(cursor, |out| record::encode(message, out));
        }
        segment
    }

    pub(super) fn push(&mut self, cursor: Cursor, record: &[u8]) {
        self.push_with(cursor, |out| out.extend_from_slice(record));
    }

    pub(super) fn push_with(&mut self, cursor: Cursor, write: impl FnOnce(&mut Vec<u8>)) {
        let Ok(()) = self.try_push_with::<Infallible>(cursor, |out| {
            write(out);
            Ok(())
        });
    }

    pub(super) fn try_push_with<E>(
        &mut self,
        cursor: Cursor,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        self.index.push((cursor, start..self.bytes.len()));
        Ok(())
    }

    /// With room for the message that goes over.
    pub(super) fn reserve(&mut self, bytes: usize) {
        self.bytes.reserve(bytes + bytes / 8);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.bytes.shrink_to_fit();
    }

    /// The first `most` of its records that have these cursors.
    pub(super) fn part(&self, cursors: &RangeInclusive<Cursor>, most: usize) -> Self {
        let mut part = Self { removed: self.removed, removals: self.removals.clone(), ..Self::default() };
        for (cursor, record) in self.encoded().filter(|(cursor, _)| cursors.contains(cursor)).take(most) {
            part.push(cursor, record);
        }
        part
    }

    /// Its first messages of these cursors that the filter wants, as about `bytes` of JSON or less.
    /// It must have all the cursors.
    pub(super) fn json(
        &self,
        cursors: &RangeInclusive<Cursor>,
        filter: &Filter,
        bytes: usize,
    ) -> Result<JsonSegment, StoreError> {
        let mut json = JsonSegment::new(self.removed, *cursors.end());
        let mut writer = record::JsonWriter::default();
        for (cursor, record) in self.encoded().filter(|(cursor, _)| cursors.contains(cursor)) {
            if filter.takes_all() || filter.matches(&Record::read(record)?)? {
                json.messages.try_push_with(cursor, |out| writer.write_record(record, out))?;
            }
            if json.size() >= bytes {
                json.reached = cursor;
                break;
            }
        }
        Ok(json)
    }

    pub(super) fn reverse(&mut self) {
        self.index.reverse();
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// The bytes of its records.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn encoded(&self) -> impl ExactSizeIterator<Item = (Cursor, &[u8])> {
        self.index.iter().map(|(cursor, place)| (*cursor, &self.bytes[place.clone()]))
    }

    /// Its lowest and highest cursor.
    pub fn cursors(&self) -> Option<RangeInclusive<Cursor>> {
        let (one, other) = (self.index.first()?.0, self.index.last()?.0);
        Some(one.min(other)..=one.max(other))
    }

    /// Whether a stored `delete` or `ban` has removed this message of the segment.
    pub fn is_deleted(&self, cursor: Cursor, record: &Record) -> bool {
        self.removals.as_ref().is_some_and(|removals| removals.removes(cursor, record))
    }

    /// The one at this index of [`Self::records`].
    pub fn record(&self, index: usize) -> Result<(Cursor, Record<'_>), StoreError> {
        let (cursor, place) = &self.index[index];
        Ok((*cursor, Record::read(&self.bytes[place.clone()])?))
    }

    /// In the order that was asked for.
    pub fn records(&self) -> impl DoubleEndedIterator<Item = Result<(Cursor, Record<'_>), StoreError>> {
        (0..self.len()).map(|index| self.record(index))
    }
}

/// A run of one room's messages, oldest first, each as the JSON that a viewer gets.
#[derive(Debug)]
pub struct JsonSegment {
    /// It holds all that were wanted up to this cursor.
    pub reached: Cursor,
    /// With JSON in the place of records.
    pub(super) messages: Segment,
}

impl JsonSegment {
    pub fn new(removed: Cursor, reached: Cursor) -> Self {
        Self { reached, messages: Segment::of_messages(removed, []) }
    }

    pub fn push_with(&mut self, cursor: Cursor, write_json: impl FnOnce(&mut Vec<u8>)) {
        self.messages.push_with(cursor, write_json);
    }

    /// See [`Segment::removed`].
    pub fn removed(&self) -> Cursor {
        self.messages.removed
    }

    pub fn messages(&self) -> impl ExactSizeIterator<Item = (Cursor, &[u8])> {
        self.messages.encoded()
    }

    /// The bytes of its JSON.
    pub fn size(&self) -> usize {
        self.messages.size()
    }
}
