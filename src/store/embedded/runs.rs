//! The table of runs. Each change adds an entry, and a room's newest entries are packed into one now and then.

use std::ops::RangeInclusive;

use redb::ReadableTable;

use super::{
    chunks::unless_damaged,
    schema::{Bytes, RUNS, RoomKey, StoredRoom},
    snapshot::Snapshot,
    tables::Tables,
};
use crate::{
    model::{Cursor, VideoId},
    store::{Overview, RoomSummary, Run, Sequence, StoreError, rows::encode_row, runs::PackedRuns},
};

/// A packed run takes about two bytes, and one that is on its own over a hundred.
pub const RUNS_IN_ENTRY: usize = 256;

/// The runs of each entry that is stored under one of these numbers, or `None` for an entry that is damaged.
fn entries(
    table: &impl ReadableTable<RoomKey, Bytes>,
    video: VideoId,
    sequences: RangeInclusive<Sequence>,
) -> Result<impl DoubleEndedIterator<Item = Result<Option<Vec<Run>>, StoreError>>, StoreError> {
    let range = table.range((video.bytes(), *sequences.start())..=(video.bytes(), *sequences.end()))?;
    Ok(range.map(|entry| {
        let (key, stored) = entry?;
        unless_damaged(|| RUNS.decode::<PackedRuns>(&key.value(), stored.value())?.unpack(key.value().1))
    }))
}

impl Tables<'_> {
    pub fn put_runs(&mut self, video: VideoId, runs: &[Run]) -> Result<(), StoreError> {
        let Some(last) = runs.last() else { return Ok(()) };
        self.runs.put((video.bytes(), last.sequence), &encode_row(&PackedRuns::pack(runs)))
    }

    pub fn add_run(&mut self, video: VideoId, room: &mut StoredRoom, run: Run) -> Result<(), StoreError> {
        if usize::from(room.unpacked_runs) >= RUNS_IN_ENTRY {
            self.pack_runs(video, room)?;
        }
        room.unpacked_runs += 1;
        self.put_runs(video, &[run])
    }

    pub fn pack_runs(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        let count = usize::from(std::mem::take(&mut room.unpacked_runs));
        let newest = entries(&*self.runs, video, 0..=Sequence::MAX)?.rev().take(count);
        let runs: Vec<Run> = newest.collect::<Result<Vec<_>, _>>()?.into_iter().rev().flatten().flatten().collect();
        if let [first, .., last] = runs[..] {
            self.runs.delete_range((video.bytes(), first.sequence)..=(video.bytes(), last.sequence))?;
            self.put_runs(video, &runs)?;
        }
        Ok(())
    }

    /// Leaves one run in place of those up to this number, or of nearly all of them.
    pub fn collapse_runs(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        through: Sequence,
    ) -> Result<(), StoreError> {
        if through == 0 {
            return Ok(());
        }
        let mut old = entries(&*self.runs, video, 0..=through)?.rev();
        let last = old.next().transpose()?.flatten().and_then(|runs| runs.last().copied());
        drop(old);
        let Some(Run { sequence, last, is_live, .. }) = last.filter(|last| last.after > 0) else { return Ok(()) };
        self.runs.delete_range((video.bytes(), 0)..=(video.bytes(), sequence))?;
        self.put_runs(video, &[Run { sequence, last, is_live, ..Run::default() }])?;
        let later = entries(&*self.runs, video, sequence + 1..=Sequence::MAX)?.take(room.unpacked_runs.into()).count();
        room.unpacked_runs = later as u16;
        Ok(())
    }
}

impl Snapshot<'_> {
    pub fn overview(&self) -> Result<Overview, StoreError> {
        let state = self.state()?;
        let table = self.table(&RUNS)?;
        let mut rooms = Vec::new();
        self.visit_sound_rooms(|video, room| rooms.push(RoomSummary::of(video, &room.record, 0..=0)))?;
        for room in &mut rooms {
            let video = room.video.bytes();
            let first = entries(&table, room.video, 0..=Sequence::MAX)?.next().transpose()?.flatten();
            let last = table.range((video, 0)..=(video, Sequence::MAX))?.next_back().transpose()?;
            let first = first.and_then(|runs| Some(runs.first()?.sequence));
            room.sequences = first.unwrap_or(0)..=last.map_or(0, |(key, _)| key.value().1);
        }
        rooms.retain(|room| *room.sequences.end() > 0);
        let restored_at = state.restore.floor;
        Ok(Overview { last_sequence: state.sequence, restored_at, rooms })
    }

    /// The messages of a damaged entry go to the run that follows it, so that they come late and are not lost.
    pub fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        let table = self.table(&RUNS)?;
        let mut found = Vec::new();
        let mut follows_damage = false;
        for entry in entries(&table, video, from..=Sequence::MAX)? {
            let Some(mut runs) = entry? else {
                self.shared.report_damage(format!("{video}: the order of some messages is unreadable"));
                follows_damage = true;
                continue;
            };
            if let Some(first) = runs.first_mut().filter(|_| std::mem::take(&mut follows_damage)) {
                let earlier = entries(&table, video, 0..=first.sequence.saturating_sub(1))?;
                first.after = earlier.rev().find_map(|entry| Some(entry.ok()??.last()?.last)).unwrap_or(0);
            }
            found.extend(runs.into_iter().filter(|run| run.sequence >= from));
            if found.len() >= most {
                break;
            }
        }
        found.truncate(most);
        Ok(found)
    }

    /// It looks from the newest, since most who resume have been away for seconds.
    pub fn run_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Run>, StoreError> {
        let table = self.table(&RUNS)?;
        let mut found = None;
        for entry in entries(&table, video, 0..=Sequence::MAX)?.rev() {
            for run in entry?.into_iter().flatten().rev() {
                if run.last < cursor {
                    return Ok(found);
                }
                found = Some(run);
            }
        }
        Ok(found)
    }
}
