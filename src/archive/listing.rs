//! An export of every message. A first pass finds where recovered messages lie; the second merges those in by time.

use std::{collections::VecDeque, ops::RangeInclusive, sync::Arc, time::Duration};

use super::{
    formats::ListingFormat,
    row::{Row, rows_of},
    steps::{STEP_BYTES, step, whole_step},
};
use crate::{
    model::{Cursor, Error, Timestamp, VideoId},
    store::{Filter, Store},
};

/// Each repair or import adds one run of recovered messages. Beyond this many, the last takes in the rest.
const MOST_RUNS: usize = 16;
/// Time steps back a little within a run too.
const NEW_RUN_AFTER: Duration = Duration::from_secs(60);

pub struct Listing {
    store: Store,
    video: VideoId,
    started_at: Option<Timestamp>,
    format: ListingFormat,
    /// The messages that were stored as they came, then each run of recovered ones.
    runs: Vec<Run>,
    is_started: bool,
}

struct Run {
    filter: Arc<Filter>,
    unread: RangeInclusive<Cursor>,
    rows: VecDeque<Row>,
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

        let mut runs = vec![Run::new(only(false, &filter), wanted)];
        let of_recovered = only(true, &filter);
        runs.extend(recovered.into_iter().map(|cursors| Run::new(of_recovered.clone(), cursors)));
        Ok(Self { store, video, started_at, format, runs, is_started: false })
    }

    /// The next chunk, or `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut chunk = if self.is_started { Vec::new() } else { self.format.header().to_vec() };
        self.is_started = true;
        while chunk.is_empty() {
            for index in 0..self.runs.len() {
                while self.runs[index].needs_reading() {
                    self.read(index).await?;
                }
            }
            self.runs.retain(|run| !run.rows.is_empty());
            if self.runs.is_empty() {
                return Ok(None);
            }
            chunk.reserve(2 * STEP_BYTES);
            self.format.write(std::iter::from_fn(|| take_earliest(&mut self.runs)), &mut chunk);
        }
        Ok(Some(chunk))
    }

    async fn read(&mut self, index: usize) -> Result<(), Error> {
        let run = &mut self.runs[index];
        let found = whole_step(&self.store, self.video, &run.unread, &run.filter).await?;
        run.rows = rows_of(self.video, &found.segment)?.into();
        if let Some(start) = self.started_at {
            // The waiting room is at 0, as it is in YouTube's replays.
            for Row { message, .. } in &mut run.rows {
                message.offset_ms.get_or_insert(message.timestamp.millis().saturating_sub(start.millis()));
            }
        }
        run.unread = found.rest;
        Ok(())
    }
}

fn only(recovered: bool, filter: &Filter) -> Arc<Filter> {
    let mut filter = filter.clone();
    filter.recovered = Some(recovered);
    Arc::new(filter)
}

/// The cursors of each run of recovered messages. A run ends where time jumps back.
async fn find_recovered(
    store: &Store,
    video: VideoId,
    mut unread: RangeInclusive<Cursor>,
) -> Result<Vec<RangeInclusive<Cursor>>, Error> {
    let filter = only(true, &Filter::default());
    let mut runs: Vec<RangeInclusive<Cursor>> = Vec::new();
    let mut run_time = Timestamp::default();
    while !unread.is_empty() {
        let found = step(store, video, &unread, &filter).await?;
        for record in found.segment.records() {
            let (cursor, record) = record?;
            let time = if record.r#type.is_timed() { record.timestamp } else { run_time };
            let goes_on = run_time.since(time) < NEW_RUN_AFTER || runs.len() == MOST_RUNS;
            match runs.last_mut().filter(|_| goes_on) {
                Some(run) => *run = *run.start()..=cursor,
                None => runs.push(cursor..=cursor),
            }
            run_time = time;
        }
        unread = found.rest;
    }
    Ok(runs)
}

impl Run {
    fn new(filter: Arc<Filter>, unread: RangeInclusive<Cursor>) -> Self {
        Self { filter, unread, rows: VecDeque::new() }
    }

    fn needs_reading(&self) -> bool {
        self.rows.is_empty() && !self.unread.is_empty()
    }

    /// An event without an exact time may bear that of its receipt, so it counts as no later than the message after it.
    /// While that is not read, it stays right behind what it followed.
    fn next_time(&self) -> Option<Timestamp> {
        let own = self.rows.front()?.message.timestamp;
        match self.rows.iter().find(|row| row.message.r#type.is_timed()) {
            Some(timed) => Some(own.min(timed.message.timestamp)),
            None => self.unread.is_empty().then_some(own),
        }
    }
}

/// `None` when a run must be read further before it is known what comes next.
fn take_earliest(runs: &mut [Run]) -> Option<Row> {
    if runs.iter().any(Run::needs_reading) {
        return None;
    }
    runs.iter_mut().filter(|run| !run.rows.is_empty()).min_by_key(|run| run.next_time())?.rows.pop_front()
}
