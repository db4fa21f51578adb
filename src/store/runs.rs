//! The order in which messages were stored, across all rooms.
//!
//! A change that stores messages, or first marks its room as live or as ended, takes the store's next sequence
//! number. Its run outlives its messages, since a client may resume from one that is gone.

use std::ops::RangeInclusive;

use bincode::{Decode, Encode};

use super::{Change, RoomRecord, Sequence, StoreError};
use crate::model::{ChannelId, Cursor, VideoId};

/// What one change added to a room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Run {
    pub sequence: Sequence,
    /// The room's head before the change, and after it.
    pub after: Cursor,
    pub last: Cursor,
    /// Otherwise its messages are imported, read from a replay or recovered.
    pub is_live: bool,
    pub went_live: bool,
    pub ended: bool,
}

impl Run {
    /// `None` if the change takes no number. `before` and `room` are the room on either side of it.
    pub fn of(change: &Change, before: &RoomRecord, room: &RoomRecord, sequence: Sequence) -> Option<Self> {
        let run = Self {
            sequence,
            after: before.head,
            last: room.head,
            is_live: !room.replay && !change.messages.iter().any(|message| message.recovered),
            went_live: room.was_live && !before.was_live,
            ended: room.live_is_over && !before.live_is_over,
        };
        (run.last > run.after || run.went_live || run.ended).then_some(run)
    }
}

/// Consecutive runs of one room. They are stored under the last one's sequence number, and count back from it.
#[derive(Debug, Encode, Decode)]
pub struct PackedRuns {
    pub after: Cursor,
    /// For each run, how far the next one's number is, and its count of cursors with three flags below it.
    runs: Vec<(u64, u64)>,
}

impl PackedRuns {
    /// Cursors that lie between two of the runs go to the later one.
    pub fn pack(runs: &[Run]) -> Self {
        let after = runs.first().map_or(0, |first| first.after);
        let mut previous = after;
        let mut packed = Vec::with_capacity(runs.len());
        for (index, run) in runs.iter().enumerate() {
            let distance = runs.get(index + 1).map_or(0, |next| next.sequence - run.sequence);
            let flags = u64::from(run.is_live) | u64::from(run.went_live) << 1 | u64::from(run.ended) << 2;
            packed.push((distance, (run.last - previous) << 3 | flags));
            previous = run.last;
        }
        Self { after, runs: packed }
    }

    pub fn unpack(&self, last_sequence: Sequence) -> Result<Vec<Run>, StoreError> {
        let unpack = || {
            let mut sequence = self.runs.iter().try_fold(last_sequence, |left, run| left.checked_sub(run.0))?;
            let mut after = self.after;
            let mut runs = Vec::with_capacity(self.runs.len());
            for (distance, count) in &self.runs {
                let last = after.checked_add(count >> 3)?;
                let flag = |bit: u64| count >> bit & 1 == 1;
                runs.push(Run { sequence, after, last, is_live: flag(0), went_live: flag(1), ended: flag(2) });
                sequence += distance;
                after = last;
            }
            Some(runs)
        };
        unpack().ok_or_else(|| StoreError::damaged("the order of a room's messages makes no sense"))
    }
}

/// Enough of a room to tell whether a reader of many rooms wants it, and where its runs are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RoomSummary {
    pub video: VideoId,
    pub channel_id: Option<ChannelId>,
    pub deleted: bool,
    pub private: bool,
    pub replay: bool,
    pub ever_owners: bool,
    /// None of its runs lies outside these.
    pub sequences: RangeInclusive<Sequence>,
}

impl RoomSummary {
    pub fn of(video: VideoId, room: &RoomRecord, sequences: RangeInclusive<Sequence>) -> Self {
        let RoomRecord { channel_id, deleted, private, replay, ever_owners, .. } = *room;
        Self { video, channel_id, deleted, private, replay, ever_owners, sequences }
    }
}

/// The store's order as of one moment.
#[derive(Debug, Default)]
pub struct Overview {
    pub last_sequence: Sequence,
    /// All that was stored since the last restore has a higher number. Zero in a store that was never restored.
    pub restored_at: Sequence,
    /// Those that have runs.
    pub rooms: Vec<RoomSummary>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_come_back_as_they_were_packed() {
        let runs = [
            Run { sequence: 7, after: 40, last: 40, went_live: true, ..Run::default() },
            Run { sequence: 1 << 50, after: 40, last: 1 << 50, is_live: true, ..Run::default() },
            Run { sequence: (1 << 50) + 9, after: 1 << 50, last: (1 << 50) + 2, ended: true, ..Run::default() },
        ];
        assert_eq!(PackedRuns::pack(&runs).unpack(runs[2].sequence).unwrap(), runs);
        assert!(PackedRuns::pack(&runs).unpack(3).is_err());
    }
}
