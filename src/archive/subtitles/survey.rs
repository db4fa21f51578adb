//! The first pass over a room, which learns what must be known before the first subtitle can be written.

use std::{ops::RangeInclusive, sync::Arc};

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::timing::{Moment, Timing};
use crate::{
    archive::steps::step,
    model::{Cursor, Error, Message, VideoId},
    store::{RoomRecord, Store},
};

/// Offsets stray from timestamps by half a second, and now and then by several, so the start is a median.
const START_SAMPLES: usize = 31;
/// They take 17 MiB.
const MOST_REPLACED: usize = 900_000;

#[derive(Default)]
pub struct Survey {
    pub spans: Vec<Span>,
    pub replacements: Replacements,
    /// The start of the video, according to each of the first messages that have an offset.
    starts: Vec<i64>,
    /// The time of the last message with the offset 0.
    waited_until: Option<i64>,
}

/// Wanted messages that one step reads.
pub struct Span {
    pub cursors: RangeInclusive<Cursor>,
    least_offset: Option<i64>,
    least_time: Option<i64>,
}

/// For each id that was replaced, the cursor of its last version.
#[derive(Default)]
pub struct Replacements(HashMap<u64, Cursor>);

impl Survey {
    /// It reads the whole room, so that no filter changes when a message is shown, or which version of it.
    pub async fn take(
        store: &Store,
        video: VideoId,
        room: &RoomRecord,
        wanted: &RangeInclusive<Cursor>,
        timing: Timing,
    ) -> Result<Self, Error> {
        let mut survey = Self::default();
        let mut message = Message::default();
        let everything = Arc::default();
        let mut unread = room.removed + 1..=room.head;
        while !unread.is_empty() {
            let found = step(store, video, &unread, &everything).await?;
            let mut span = None;
            for record in found.segment.records() {
                let (cursor, record) = record?;
                record.read_into(&mut message)?;
                survey.note_offset(&message);
                if message.replaces && cursor >= *wanted.start() {
                    survey.replacements.add(cursor, &message)?;
                }
                if let Some(moment) = Moment::of(&message, timing).filter(|_| wanted.contains(&cursor)) {
                    span.get_or_insert(Span::at(cursor)).extend(cursor, moment);
                }
            }
            survey.spans.extend(span);
            unread = found.rest;
        }
        Ok(survey)
    }

    fn note_offset(&mut self, message: &Message) {
        let time = message.timestamp.millis() as i64;
        match Moment::of(message, Timing::default()) {
            _ if !message.r#type.is_timed() => {}
            Some(Moment::Offset(offset)) if self.starts.len() < START_SAMPLES => self.starts.push(time - offset),
            _ if message.offset_ms == Some(0) => self.waited_until = self.waited_until.max(Some(time)),
            _ => {}
        }
    }

    /// When the video began, in milliseconds since 1970. Offsets come before `startedAt`, so that in a repaired room
    /// the messages that were recorded live keep in step with those from the replay.
    pub fn start(&mut self, room: &RoomRecord, timing: Timing) -> Option<i64> {
        self.starts.sort_unstable();
        let given = timing.start.map(|start| start.millis() as i64);
        let by_offsets = self.starts.get(self.starts.len() / 2).copied();
        let stored = room.started_at.map(|start| start.millis() as i64);
        given.or(by_offsets).or(stored).or(self.waited_until)
    }
}

impl Span {
    fn at(cursor: Cursor) -> Self {
        Self { cursors: cursor..=cursor, least_offset: None, least_time: None }
    }

    fn extend(&mut self, cursor: Cursor, moment: Moment) {
        self.cursors = *self.cursors.start()..=cursor;
        let (least, millis) = match moment {
            Moment::Offset(offset) => (&mut self.least_offset, offset),
            Moment::Time(time) => (&mut self.least_time, time),
        };
        *least = Some(least.map_or(millis, |least| least.min(millis)));
    }

    /// None of its subtitles comes before this position.
    pub fn earliest(&self, start: i64, timing: Timing) -> u64 {
        let moments = [self.least_offset.map(Moment::Offset), self.least_time.map(Moment::Time)];
        let earliest = moments.into_iter().flatten().map(|moment| moment.position(start, timing)).min();
        earliest.unwrap_or(0).max(0) as u64
    }
}

impl Replacements {
    fn add(&mut self, cursor: Cursor, message: &Message) -> Result<(), Error> {
        self.0.insert(xxh3_64(message.id.as_bytes()), cursor);
        if self.0.len() > MOST_REPLACED {
            return Err(Error::invalid(format!(
                "Subtitles can follow {MOST_REPLACED} replaced messages, and this room has more. Begin later, with `since`."
            )));
        }
        Ok(())
    }

    pub fn is_outdated(&self, cursor: Cursor, id: &str) -> bool {
        self.0.get(&xxh3_64(id.as_bytes())).is_some_and(|last| *last != cursor)
    }
}
