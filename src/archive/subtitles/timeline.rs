//! A room's subtitles in the order of the video, however its messages are stored.
//!
//! A span of cursors is read when its earliest message is due, and its cues wait in a sorted buffer. If that overflows,
//! the latest cues are dropped, and their spans are read again when those are due. So memory is bounded for any
//! order, and a room that is roughly in order, with repairs at its end, is read once.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
    sync::Arc,
};

use super::{
    cue::Cue,
    survey::{Replacements, Survey},
    timing::{Moment, Timing, clock},
};
use crate::{
    archive::steps::whole_step,
    model::{Cursor, Error, Message, VideoId},
    store::{Filter, RoomRecord, Store},
};

const BUFFER_BYTES: usize = 8 << 20;

/// A position in the video. The cursor orders messages that share one.
type Key = (u64, Cursor);

pub struct Timeline {
    store: Store,
    video: VideoId,
    filter: Arc<Filter>,
    start: i64,
    timing: Timing,
    replacements: Replacements,
    spans: Vec<RangeInclusive<Cursor>>,
    queue: SpanQueue,
    /// Each cue with the index of its span.
    buffer: BTreeMap<Key, (Cue, usize)>,
    buffered_bytes: usize,
    /// How long before the first frame the last subtitle lies that was left out for it.
    nearest_cut_ms: Option<u64>,
}

/// The spans that are still to be read, each from some key on.
#[derive(Default)]
struct SpanQueue {
    order: BTreeSet<(Key, usize)>,
    keys: BTreeMap<usize, Key>,
}

impl Timeline {
    pub async fn begin(
        store: Store,
        video: VideoId,
        room: &RoomRecord,
        wanted: RangeInclusive<Cursor>,
        filter: Filter,
        timing: Timing,
    ) -> Result<Self, Error> {
        let mut survey = Survey::take(&store, video, room, &wanted, timing).await?;
        let start = survey.start(room, timing).ok_or_else(|| unknown_start(video))?;
        let mut queue = SpanQueue::default();
        for (index, span) in survey.spans.iter().enumerate() {
            queue.set(index, (span.earliest(start, timing), 0));
        }
        let mut timeline = Self {
            store,
            video,
            filter: filter.into(),
            start,
            timing,
            replacements: survey.replacements,
            spans: survey.spans.into_iter().map(|span| span.cursors).collect(),
            queue,
            buffer: BTreeMap::new(),
            buffered_bytes: 0,
            nearest_cut_ms: None,
        };
        timeline.read_what_is_due().await?;
        match timeline.nearest_cut_ms {
            Some(millis) if timeline.buffer.is_empty() => Err(all_too_early(millis)),
            _ => Ok(timeline),
        }
    }

    async fn read_what_is_due(&mut self) -> Result<(), Error> {
        while let Some((from, span)) = self.queue.pop_due(self.buffer.keys().next()) {
            self.read(span, from).await?;
            self.trim_buffer();
        }
        Ok(())
    }

    pub(super) async fn next(&mut self) -> Result<Option<Cue>, Error> {
        self.read_what_is_due().await?;
        let cue = self.buffer.pop_first().map(|(_, (cue, _))| cue);
        self.buffered_bytes -= cue.as_ref().map_or(0, Cue::size);
        Ok(cue)
    }

    async fn read(&mut self, span: usize, from: Key) -> Result<(), Error> {
        let mut message = Message::default();
        let mut unread = self.spans[span].clone();
        while !unread.is_empty() {
            let found = whole_step(&self.store, self.video, &unread, &self.filter).await?;
            for record in found.segment.records() {
                let (cursor, record) = record?;
                if found.segment.is_deleted(cursor, &record) || self.replacements.is_outdated(cursor, record.id) {
                    continue;
                }
                record.read_into(&mut message)?;
                let Some(moment) = Moment::of(&message, self.timing) else { continue };
                let position = moment.position(self.start, self.timing);
                let at = position.unsigned_abs();
                // What was said before the first frame is left out, or all of it would be shown at 0:00.
                if position < 0 {
                    if self.nearest_cut_ms.is_none_or(|nearest| at < nearest) && Cue::new(0, &message).is_some() {
                        self.nearest_cut_ms = Some(at);
                    }
                } else if (at, cursor) >= from
                    && let Some(cue) = Cue::new(at, &message)
                {
                    self.buffered_bytes += cue.size();
                    self.buffer.insert((cue.at, cursor), (cue, span));
                }
            }
            unread = found.rest;
        }
        Ok(())
    }

    fn trim_buffer(&mut self) {
        while self.buffered_bytes > BUFFER_BYTES
            && let Some((key, (cue, span))) = self.buffer.pop_last()
        {
            self.buffered_bytes -= cue.size();
            self.queue.set(span, key);
        }
    }
}

impl SpanQueue {
    fn set(&mut self, span: usize, from: Key) {
        if let Some(old) = self.keys.insert(span, from) {
            self.order.remove(&(old, span));
        }
        self.order.insert((from, span));
    }

    /// A span that may hold something to show before `next`.
    fn pop_due(&mut self, next: Option<&Key>) -> Option<(Key, usize)> {
        let (from, span) = *self.order.first().filter(|(from, _)| next.is_none_or(|next| from <= next))?;
        self.order.pop_first();
        self.keys.remove(&span);
        Some((from, span))
    }
}

/// An empty file would look as if nothing had been said.
fn all_too_early(nearest_ms: u64) -> Error {
    let (hours, minutes, seconds) = clock(nearest_ms.div_ceil(1000));
    let time = format!("{hours}:{minutes:02}:{seconds:02}");
    Error::invalid(format!(
        "There would be no subtitles: all of this chat lies before the video's first frame, its last message by {time}. \
         Give a larger `shift` (--shift), or an earlier `start` (--start)."
    ))
}

fn unknown_start(video: VideoId) -> Error {
    Error::invalid(format!(
        "It is not known when {video} began, so its chat cannot be timed to the video. Once the stream has ended, \
         `chatspool fetch {video}` can learn that from the replay. Or give the time of the video's first frame as \
         `start` (--start), such as 2026-02-17T12:00:00Z."
    ))
}
