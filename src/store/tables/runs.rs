//! The table of runs. Each change adds an entry, and a room's newest entries are packed into one now and then.

use std::ops::RangeInclusive;

use super::{
    chunks::unless_damaged, schema::RUNS, snapshot::Snapshot, stored_room::StoredRoom, table::ReadTables,
    writing::Tables,
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Order::{self, NewestFirst, OldestFirst},
        Overview, RoomSummary, Run, Sequence, StoreError,
        rows::encode_row,
        runs::PackedRuns,
    },
};

/// A packed run takes about two bytes, and one that is on its own over a hundred.
pub const RUNS_IN_ENTRY: usize = 256;

/// The runs of each entry that is stored under one of these numbers, or `None` for an entry that is damaged.
fn entries(
    tables: &dyn ReadTables,
    video: VideoId,
    sequences: RangeInclusive<Sequence>,
    order: Order,
) -> Result<impl Iterator<Item = Result<Option<Vec<Run>>, StoreError>>, StoreError> {
    let keys = (video.bytes(), *sequences.start())..=(video.bytes(), *sequences.end());
    Ok(RUNS.range_in(tables, keys, order)?.map(|entry| {
        let entry = entry?;
        unless_damaged(|| entry.decode::<PackedRuns>()?.unpack(entry.key().1))
    }))
}

impl Tables<'_> {
    /// The room must have no entry under the last one's number.
    pub fn put_runs(&mut self, video: VideoId, runs: &[Run]) -> Result<(), StoreError> {
        let Some(last) = runs.last() else { return Ok(()) };
        self.add(&RUNS, (video.bytes(), last.sequence), &encode_row(&PackedRuns::pack(runs)))
    }

    pub fn add_run(&mut self, video: VideoId, room: &mut StoredRoom, run: Run) -> Result<(), StoreError> {
        // Once for each full entry, as one commit may bring thousands that cannot be packed yet.
        if room.unpacked_runs > 0 && usize::from(room.unpacked_runs).is_multiple_of(RUNS_IN_ENTRY) {
            self.pack_runs(video, room)?;
        }
        room.unpacked_runs = room.unpacked_runs.saturating_add(1);
        self.put_runs(video, &[run])
    }

    /// Those of this commit are left out, as their distance from the others is not known yet.
    pub fn pack_runs(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        let stored = self.last_stored_sequence;
        let new = entries(self.read(), video, stored + 1..=Sequence::MAX, OldestFirst)?.count();
        let count = usize::from(room.unpacked_runs).saturating_sub(new);
        room.unpacked_runs -= count as u16;
        let newest = entries(self.read(), video, 0..=stored, NewestFirst)?.take(count);
        let runs: Vec<Run> = newest.collect::<Result<Vec<_>, _>>()?.into_iter().rev().flatten().flatten().collect();
        if let [first, .., last] = runs[..] {
            self.delete_range(&RUNS, (video.bytes(), first.sequence)..=(video.bytes(), last.sequence))?;
            self.put_runs(video, &runs)?;
        }
        Ok(())
    }

    /// Of the runs up to this number, or of nearly all of them, it leaves the last, and the start and the end of the
    /// stream, which an output may have yet to announce.
    pub fn collapse_runs(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        through: Sequence,
    ) -> Result<(), StoreError> {
        if through == 0 {
            return Ok(());
        }
        let mut count = 0;
        let mut kept: Vec<Run> = Vec::new();
        for entry in entries(self.read(), video, 0..=through.min(self.last_stored_sequence), OldestFirst)? {
            for run in entry?.into_iter().flatten() {
                count += 1;
                kept.pop_if(|earlier| !earlier.went_live && !earlier.ended);
                kept.push(run);
            }
        }
        let Some(&Run { sequence, .. }) = kept.last().filter(|_| kept.len() < count) else { return Ok(()) };
        kept[0].after = 0;
        self.delete_range(&RUNS, (video.bytes(), 0)..=(video.bytes(), sequence))?;
        self.put_runs(video, &kept)?;
        let later = entries(self.read(), video, sequence + 1..=Sequence::MAX, OldestFirst)?
            .take(room.unpacked_runs.into())
            .count();
        room.unpacked_runs = later as u16;
        Ok(())
    }
}

impl Snapshot<'_> {
    pub fn overview(&self) -> Result<Overview, StoreError> {
        let state = self.state()?;
        let mut rooms = Vec::new();
        self.visit_sound_rooms(|video, room| rooms.push(RoomSummary::of(video, &room.record, 0..=0)))?;
        for room in &mut rooms {
            let video = room.video.bytes();
            let first = entries(self.tables, room.video, 0..=Sequence::MAX, OldestFirst)?.next().transpose()?.flatten();
            let last =
                RUNS.range_in(self.tables, (video, 0)..=(video, Sequence::MAX), NewestFirst)?.next().transpose()?;
            let first = first.and_then(|runs| Some(runs.first()?.sequence));
            room.sequences = first.unwrap_or(0)..=last.map_or(0, |entry| entry.key().1);
        }
        rooms.retain(|room| *room.sequences.end() > 0);
        let restored_at = state.restore.floor;
        Ok(Overview { last_sequence: state.sequence, restored_at, rooms })
    }

    /// The messages of a damaged entry go to the run that follows it, so that they come late and are not lost.
    pub fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        let mut found = Vec::new();
        let mut follows_damage = false;
        for entry in entries(self.tables, video, from..=Sequence::MAX, OldestFirst)? {
            let Some(mut runs) = entry? else {
                self.shared.report_damage(format!("{video}: the order of some messages is unreadable"));
                follows_damage = true;
                continue;
            };
            if let Some(first) = runs.first_mut().filter(|_| std::mem::take(&mut follows_damage)) {
                let mut earlier = entries(self.tables, video, 0..=first.sequence.saturating_sub(1), NewestFirst)?;
                first.after = earlier.find_map(|entry| Some(entry.ok()??.last()?.last)).unwrap_or(0);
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
        let mut found = None;
        for entry in entries(self.tables, video, 0..=Sequence::MAX, NewestFirst)? {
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
