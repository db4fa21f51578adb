//! An export of every message. A first pass finds where recovered messages lie; the second merges those in by time.

use std::{iter, ops::RangeInclusive, sync::Arc, time::Duration};

use super::{
    formats::ListingFormat,
    line::Line,
    steps::{STEP_BYTES, step, whole_step},
};
use crate::{
    model::{Cursor, Error, Timestamp, VideoId},
    store::{Filter, Segment, Store, StoreError},
};

/// Each repair or import adds one source, of recovered messages. Beyond this many, the last takes in the rest.
const MOST_SOURCES: usize = 16;
/// Time steps back a little within a source too.
const NEW_SOURCE_AFTER: Duration = Duration::from_secs(60);

pub struct Listing {
    store: Store,
    video: VideoId,
    started_at: Option<Timestamp>,
    format: ListingFormat,
    /// The messages that were stored as they came, then each source of recovered ones.
    sources: Vec<Source>,
    is_started: bool,
}

/// Stored messages that are in the order of their times.
struct Source {
    filter: Arc<Filter>,
    unread: RangeInclusive<Cursor>,
    segment: Segment,
    /// How many of its records are written.
    written: usize,
    /// For each of them, unless there is no other source to merge with.
    merge_times: Vec<Option<Timestamp>>,
}

impl Listing {
    pub async fn begin(
        store: Store,
        video: VideoId,
        started_at: Option<Timestamp>,
        wanted: RangeInclusive<Cursor>,
        filter: Filter,
        format: ListingFormat,
    ) -> Result<Self, Error> {
        let recovered = find_recovered(&store, video, wanted.clone()).await?;

        let mut sources = vec![Source::new(only(false, &filter), wanted)];
        let of_recovered = only(true, &filter);
        sources.extend(recovered.into_iter().map(|cursors| Source::new(of_recovered.clone(), cursors)));
        Ok(Self { store, video, started_at, format, sources, is_started: false })
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut chunk = if self.is_started { Vec::new() } else { self.format.header().to_vec() };
        self.is_started = true;
        while chunk.is_empty() {
            for index in 0..self.sources.len() {
                while self.sources[index].needs_reading() {
                    self.read(index).await?;
                }
            }
            self.sources.retain(|source| source.has_records());
            if self.sources.is_empty() {
                return Ok(None);
            }
            chunk.reserve(2 * STEP_BYTES);
            let order: Vec<_> = iter::from_fn(|| take_earliest(&mut self.sources)).collect();
            self.format.write(order.into_iter().map(|(source, record)| self.line(source, record)), &mut chunk)?;
        }
        Ok(Some(chunk))
    }

    async fn read(&mut self, index: usize) -> Result<(), Error> {
        let is_merged = self.sources.len() > 1;
        let source = &mut self.sources[index];
        let found = whole_step(&self.store, self.video, &source.unread, &source.filter).await?;
        source.segment = found.segment;
        source.unread = found.rest;
        source.written = 0;
        source.merge_times = if is_merged { source.find_merge_times()? } else { Vec::new() };
        Ok(())
    }

    fn line(&self, source: usize, record: usize) -> Result<Line<'_>, StoreError> {
        let segment = &self.sources[source].segment;
        let (cursor, record) = segment.record(record)?;
        let deleted = segment.is_deleted(cursor, &record);
        Ok(Line { video: self.video, started_at: self.started_at, cursor, record, deleted })
    }
}

fn only(recovered: bool, filter: &Filter) -> Arc<Filter> {
    let mut filter = filter.clone();
    filter.recovered = Some(recovered);
    Arc::new(filter)
}

/// The cursors of each source of recovered messages. A source ends where time jumps back.
async fn find_recovered(
    store: &Store,
    video: VideoId,
    mut unread: RangeInclusive<Cursor>,
) -> Result<Vec<RangeInclusive<Cursor>>, Error> {
    let filter = only(true, &Filter::default());
    let mut sources: Vec<RangeInclusive<Cursor>> = Vec::new();
    let mut source_time = Timestamp::default();
    while !unread.is_empty() {
        let found = step(store, video, &unread, &filter).await?;
        for record in found.segment.records() {
            let (cursor, record) = record?;
            let time = if record.r#type.is_timed() { record.timestamp } else { source_time };
            let goes_on = source_time.since(time) < NEW_SOURCE_AFTER || sources.len() == MOST_SOURCES;
            match sources.last_mut().filter(|_| goes_on) {
                Some(source) => *source = *source.start()..=cursor,
                None => sources.push(cursor..=cursor),
            }
            source_time = time;
        }
        unread = found.rest;
    }
    Ok(sources)
}

impl Source {
    fn new(filter: Arc<Filter>, unread: RangeInclusive<Cursor>) -> Self {
        Self { filter, unread, segment: Segment::default(), written: 0, merge_times: Vec::new() }
    }

    fn has_records(&self) -> bool {
        self.written < self.segment.len()
    }

    fn needs_reading(&self) -> bool {
        !self.has_records() && !self.unread.is_empty()
    }

    /// An event without an exact time may bear that of its receipt, so it counts as no later than the message after it.
    /// While that is not read, it has `None`, and stays right behind what it followed.
    fn find_merge_times(&self) -> Result<Vec<Option<Timestamp>>, StoreError> {
        let mut next_exact = self.unread.is_empty().then_some(Timestamp::MAX);
        let mut times = Vec::with_capacity(self.segment.len());
        for record in self.segment.records().rev() {
            let (_, record) = record?;
            if record.r#type.is_timed() {
                next_exact = Some(record.timestamp);
            }
            times.push(next_exact.map(|next| next.min(record.timestamp)));
        }
        times.reverse();
        Ok(times)
    }
}

/// The indexes of a source and of its record. `None` when a source must be read further before it is known what comes next.
fn take_earliest(sources: &mut [Source]) -> Option<(usize, usize)> {
    if sources.iter().any(Source::needs_reading) {
        return None;
    }
    let unwritten = sources.iter_mut().enumerate().filter(|(_, source)| source.has_records());
    let (index, source) = unwritten.min_by_key(|(_, source)| source.merge_times.get(source.written).copied())?;
    source.written += 1;
    Some((index, source.written - 1))
}
