//! What follows a short read of a room. Merged streams and outputs go from room to room, a few messages at a time.
//! They have more blocks in use than can be kept decoded, and on a database each read is a round trip.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use parking_lot::Mutex;

use super::cache::Cache;
use crate::{
    model::{Cursor, VideoId},
    store::{Run, Segment, Sequence},
};

/// Both are enough for a stream of a hundred rooms.
const CACHED_BYTES: usize = 12 << 20;
const ROOMS_WITH_CACHED_RUNS: usize = 128;
/// So that there are never more entries than a list can hold cheaply.
const LEAST_WEIGHT: usize = 32 << 10;

/// A room, and the number of its last change that had been published before it was read. So what is kept is as new as
/// the feed of commits.
pub type Version = (VideoId, u64);

pub struct ReadAhead {
    changes: Mutex<Changes>,
    runs: Cache<VideoId, Arc<Runs>>,
    messages: Cache<VideoId, Arc<Messages>>,
}

#[derive(Default)]
struct Changes {
    count: u64,
    last_of_room: HashMap<VideoId, u64>,
}

struct Runs {
    version: Version,
    from: Sequence,
    runs: Vec<Run>,
    reach_the_end: bool,
}

struct Messages {
    version: Version,
    /// It has all from this cursor to its last.
    from: Cursor,
    segment: Arc<Segment>,
}

impl Default for ReadAhead {
    fn default() -> Self {
        Self { changes: Mutex::default(), runs: Cache::new(ROOMS_WITH_CACHED_RUNS), messages: Cache::new(CACHED_BYTES) }
    }
}

impl ReadAhead {
    pub fn note_change(&self, video: VideoId) {
        let Changes { count, last_of_room } = &mut *self.changes.lock();
        *count += 1;
        last_of_room.insert(video, *count);
    }

    /// How many have been published, of all rooms.
    pub fn changes(&self) -> u64 {
        self.changes.lock().count
    }

    pub fn version(&self, video: VideoId) -> Version {
        (video, self.changes.lock().last_of_room.get(&video).copied().unwrap_or(0))
    }

    pub fn expire(&self) {
        self.runs.expire();
        self.messages.expire();
    }

    pub fn keep_runs(&self, version: Version, from: Sequence, runs: Vec<Run>, reach_the_end: bool) {
        self.runs.insert(version.0, Arc::new(Runs { version, from, runs, reach_the_end }), 1);
    }

    /// The first `most` from this number on.
    pub fn runs(&self, version: Version, from: Sequence, most: usize) -> Option<Vec<Run>> {
        let kept = self.runs.get(&version.0).filter(|kept| kept.version == version && kept.from <= from)?;
        let runs = &kept.runs[kept.runs.partition_point(|run| run.sequence < from)..];
        (kept.reach_the_end || runs.len() >= most).then(|| runs[..most.min(runs.len())].to_vec())
    }

    pub fn keep_messages(&self, version: Version, from: Cursor, mut segment: Segment) {
        segment.shrink_to_fit();
        let weight = segment.size().max(LEAST_WEIGHT);
        self.messages.insert(version.0, Arc::new(Messages { version, from, segment: segment.into() }), weight);
    }

    /// It has all of these, and others too.
    pub fn messages(&self, version: Version, cursors: &RangeInclusive<Cursor>) -> Option<Arc<Segment>> {
        let kept = self.messages.get(&version.0).filter(|kept| kept.version == version)?;
        let has_all = kept.from <= *cursors.start() && kept.segment.cursors()?.end() >= cursors.end();
        has_all.then(|| kept.segment.clone())
    }
}
