//! Loads a room's removals from their index, and keeps them up to date.

use std::{ops::RangeInclusive, sync::Arc};

use super::{
    chunks::unless_damaged, readers::LoadedRemovals, schema::REMOVALS, snapshot::Snapshot, stored_room::StoredRoom,
};
use crate::{
    model::{Cursor, VideoId},
    store::{Record, RemovalFinder, Removals, Segment, StoreError},
};

impl Snapshot<'_> {
    /// Lets a segment tell which of its messages are deleted. Of the rows of format 1, which have no index, only the
    /// room's last `old_rows` are looked through.
    pub fn add_removals(&self, video: VideoId, segment: &mut Segment, old_rows: u64) -> Result<(), StoreError> {
        let Some(cursors) = segment.cursors() else { return Ok(()) };
        let room = self.room(video)?;
        if room.removals > 0 || room.has_old_rows() {
            // A removal follows what it removes, unless that was recovered later.
            let is_recovered = |(_, record): (_, Record)| record.flags().is_ok_and(|flags| flags.recovered);
            let from =
                if room.has_old_rows() && segment.records().flatten().any(is_recovered) { 0 } else { *cursors.start() };
            segment.removals =
                Some(self.removals(video, &room, from.max(room.last_old_row.saturating_sub(old_rows)))?);
        }
        Ok(())
    }

    /// It may lack those before the cursor `from`.
    fn removals(&self, video: VideoId, room: &StoredRoom, from: Cursor) -> Result<Arc<Removals>, StoreError> {
        let removed = room.record.removed;
        let rewrites = room.record.rewrites;
        let is_current = |loaded: &LoadedRemovals| loaded.removed == removed && loaded.rewrites == rewrites;
        let cached = self.shared.removals.get(&video).filter(is_current);
        let mut loaded = cached.unwrap_or_else(|| LoadedRemovals {
            removals: Arc::default(),
            removed,
            rewrites,
            indexed: 0,
            through: removed,
            old_rows_from: Cursor::MAX,
        });
        if loaded.indexed != room.removals {
            self.load_index(video, room, &mut loaded)?;
        }
        let unseen = from.max(removed + 1)..=room.last_old_row.min(loaded.old_rows_from - 1);
        if !unseen.is_empty() {
            loaded.old_rows_from = *unseen.start();
            self.find_removals(video, room, unseen, Arc::make_mut(&mut loaded.removals))?;
        }
        self.shared.removals.insert(video, loaded.clone(), 1);
        Ok(loaded.removals)
    }

    fn load_index(&self, video: VideoId, room: &StoredRoom, loaded: &mut LoadedRemovals) -> Result<(), StoreError> {
        let removals = Arc::make_mut(&mut loaded.removals);
        let mut count_after = |after: Cursor| {
            unless_damaged(|| {
                let mut count = 0;
                for entry in REMOVALS.range(self.tables, (video.bytes(), after + 1)..=(video.bytes(), Cursor::MAX))? {
                    let entry = entry?;
                    removals.add(entry.key().1, entry.decode()?);
                    count += 1;
                }
                Ok(count)
            })
        };
        // Entries come at the end, but for those that the sealing of old rows adds.
        let is_whole = count_after(loaded.through)?.is_some_and(|new| loaded.indexed + new == room.removals)
            || count_after(loaded.removed)? == Some(room.removals);
        if !is_whole {
            self.shared.report_damage(format!("{video}: the index of removals is unreadable"));
            self.find_removals(video, room, 0..=room.record.head, removals)?;
        }
        loaded.indexed = room.removals;
        loaded.through = room.record.head;
        Ok(())
    }

    fn find_removals(
        &self,
        video: VideoId,
        room: &StoredRoom,
        cursors: RangeInclusive<Cursor>,
        removals: &mut Removals,
    ) -> Result<(), StoreError> {
        let mut finder = RemovalFinder::default();
        for chunk in self.chunks(video, room).from(*cursors.start()) {
            let chunk = chunk?;
            if chunk.span.after >= *cursors.end() {
                break;
            }
            for record in chunk.into_records()?.unwrap_or_default().records() {
                let (cursor, record) = record?;
                finder.in_record(&record)?.into_iter().for_each(|removal| removals.add(cursor, removal));
            }
        }
        Ok(())
    }
}
