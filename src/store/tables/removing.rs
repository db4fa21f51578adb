//! Taking messages out of the store: a room's oldest, or all of a room.

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{
    chunks::{Span, unless_damaged},
    schema::{ACTIVITY, BLOCKS, LINGERING, OLD_ROWS, PURGES, REMOVALS, TAIL, lingering_key},
    stored_room::StoredRoom,
    table::VideoKey,
    transaction::{PieceSize, TailEntry, Transaction},
};
use crate::{
    model::{Cursor, Message, Timestamp, VideoId},
    store::{Change, Edit, Figures, Minute, RoomRecord, Segment, StoreError, record::type_code, rows::encode_row},
};

/// About 4 MB of either.
const PIECES_PURGED_IN_STEP: usize = 256;
const OLD_ROWS_PURGED_IN_STEP: usize = 16_384;
/// Of any other table. A database takes about as long for these.
const ENTRIES_PURGED_IN_STEP: usize = 2048;

impl Transaction<'_> {
    /// Removes the room's messages up to and including `through`.
    pub(super) fn remove(&mut self, video: VideoId, room: &mut StoredRoom, through: Cursor) -> Result<(), StoreError> {
        let through = through.min(room.record.head);
        let removed = room.record.removed;
        if through <= removed {
            return Ok(());
        }
        self.close_minute(video, &mut room.record)?;
        let mut next = removed + 1;
        let mut figures_are_right = true;
        while next <= through {
            let Some(chunk) = self.chunks(video, room).from(next).next().transpose()? else { break };
            let span = chunk.span;
            let records = chunk.into_records()?;
            figures_are_right &= records.is_some();
            let records = records.unwrap_or_default();
            figures_are_right &= self.uncount(video, &mut room.record, &records, through)?;
            if span.last > through && span.last > room.last_old_row && !records.is_empty() {
                self.keep_only_after(video, room, &records, through)?;
            }
            next = span.last + 1;
        }
        self.delete_chunks(video, removed + 1..=through)?;
        let removals = self.tables.delete_range(&REMOVALS, (video.bytes(), 0)..=(video.bytes(), through))?;
        room.removals = room.removals.saturating_sub(removals);
        room.record.removed = through;
        room.record.complete = false;
        room.record.removed_until.get_or_insert_default();
        if through == room.record.head {
            self.clear_indexes(video, room)?;
        } else if !figures_are_right {
            tracing::warn!(%video, "met damage while removing messages; counting those that are left again");
            self.recount(video, room)?;
        }
        Ok(())
    }

    /// Makes the room's figures and its index of payments anew, from the messages that can be read.
    fn recount(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        let mut totals = Figures::default();
        let mut minutes = BTreeMap::<u64, Minute>::new();
        let mut lingering = Vec::new();
        let mut message = Message::default();
        for chunk in self.chunks(video, room).from(0) {
            for record in chunk?.into_records()?.unwrap_or_default().records() {
                let (cursor, record) = record?;
                record.read_into(&mut message)?;
                let counted = Minute { figures: Figures::of(&message), first: cursor, last: cursor };
                totals.add(&counted.figures);
                minutes.entry(Minute::of(message.timestamp)).and_modify(|sum| sum.add(&counted)).or_insert(counted);
                if message.lingers() {
                    lingering.push((type_code(message.r#type), message.id.clone(), cursor));
                }
            }
        }
        self.clear_figures(video, room)?;
        room.record.totals = totals;
        for (minute, sum) in minutes {
            self.tables.put(&ACTIVITY, (video.bytes(), minute), &encode_row(&sum))?;
        }
        for (code, id, cursor) in lingering {
            self.tables.put_number(&LINGERING, (video.bytes(), code, &id), cursor)?;
        }
        Ok(())
    }

    /// Takes the messages up to `through` off the room's figures and indexes. Says whether each minute had them.
    fn uncount(
        &mut self,
        video: VideoId,
        room: &mut RoomRecord,
        records: &Segment,
        through: Cursor,
    ) -> Result<bool, StoreError> {
        let mut minutes = BTreeMap::<u64, Figures>::new();
        for record in records.records().take_while(|record| !matches!(record, Ok((cursor, _)) if *cursor > through)) {
            let message = record?.1.message()?;
            if message.lingers() {
                self.tables.delete(&LINGERING, lingering_key(video, &message))?;
            }
            let time = if message.r#type.is_timed() { message.timestamp } else { Timestamp::default() };
            room.removed_until = room.removed_until.max(Some(time));
            minutes.entry(Minute::of(message.timestamp)).or_default().add(&Figures::of(&message));
        }
        let first_left = records.cursors().map_or(through, |cursors| through.min(*cursors.end())) + 1;
        for (minute, gone) in minutes {
            room.totals.subtract(&gone);
            let key = (video.bytes(), minute);
            match unless_damaged(|| self.stored_minute(video, minute))?.flatten() {
                Some(mut left) if left.figures.messages > gone.messages => {
                    left.figures.subtract(&gone);
                    left.first = left.first.max(first_left);
                    self.tables.put(&ACTIVITY, key, &encode_row(&left))?;
                }
                Some(left) if left.figures.messages == gone.messages => self.tables.delete(&ACTIVITY, key)?,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Rewrites the chunk in which a removal ends, so that nothing removed stays in it.
    fn keep_only_after(
        &mut self,
        video: VideoId,
        room: &StoredRoom,
        records: &Segment,
        after: Cursor,
    ) -> Result<(), StoreError> {
        let kept: Vec<_> = records.encoded().filter(|(cursor, _)| *cursor > after).collect();
        let Some(&(last, _)) = kept.last() else { return Ok(()) };
        if last <= room.last_in_block {
            let span = Span { after, last, count: kept.len() as u64 };
            return self.replace_with_block(video, span, kept.iter().map(|(_, record)| *record), PieceSize::Large);
        }
        let mut entry = TailEntry::after(after);
        kept.iter().for_each(|(cursor, record)| entry.push(*cursor, record));
        self.tables.delete(&TAIL, (video.bytes(), last))?;
        self.put_in_tail(video, &mut entry)
    }

    /// Those whose last cursor is among these.
    pub(super) fn delete_chunks(&mut self, video: VideoId, cursors: RangeInclusive<Cursor>) -> Result<(), StoreError> {
        let video = video.bytes();
        let (first, last) = cursors.into_inner();
        self.tables.delete_range(&OLD_ROWS, (video, first)..=(video, last))?;
        self.tables.delete_range(&BLOCKS, (video, first, 0)..=(video, last, u16::MAX))?;
        self.tables.delete_range(&TAIL, (video, first)..=(video, last))?;
        Ok(())
    }

    fn clear_indexes(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        self.tables.delete_range(&REMOVALS, (video.bytes(), 0)..=(video.bytes(), Cursor::MAX))?;
        room.removals = 0;
        self.clear_figures(video, room)
    }

    fn clear_figures(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        let video = video.bytes();
        self.tables.delete_range(&LINGERING, (video, 0, "")..=(video, u8::MAX, ""))?;
        self.tables.delete_range(&ACTIVITY, (video, 0)..=(video, u64::MAX))?;
        room.record.totals = Figures::default();
        Ok(())
    }

    /// The whole room goes in this one commit, so that a failure leaves it whole. [`Self::purge`] frees its space.
    pub fn delete_room(&mut self, video: VideoId) -> Result<StoredRoom, StoreError> {
        let deleted = self.edit_room(video, |transaction, room| {
            if room.record.removed < room.record.head {
                transaction.tables.put(&PURGES, video.bytes(), &encode_row(&room.record.head))?;
            }
            room.removals = 0;
            room.record.removed = room.record.head;
            Change::editing(video, Edit::Deleted).edit(&mut room.record, 0);
            Ok(())
        });
        Ok(deleted?.0)
    }

    /// For a room that is made again, which must not find what the purge has yet to take from its indexes.
    pub(super) fn clear_indexes_of_deleted(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        if room.record.head > 0 && PURGES.stored(self.tables.read(), video.bytes())?.is_some() {
            self.clear_indexes(video, room)?;
        }
        Ok(())
    }

    /// Takes some of a deleted room out of the tables. Says whether there was any.
    pub fn purge(&mut self) -> Result<bool, StoreError> {
        let Some(purge) = PURGES.first(self.tables.read())? else { return Ok(false) };
        let video = purge.key();
        let through: Cursor = purge.decode()?;
        let room = unless_damaged(|| StoredRoom::read(self.tables.read(), video))?;
        let is_still_deleted = room.is_some_and(|room| room.record.deleted);
        if self.purge_chunks(video, through)? && (!is_still_deleted || self.purge_indexes(video)?) {
            self.tables.delete(&PURGES, video)?;
        }
        Ok(true)
    }

    /// Says whether all are gone.
    fn purge_chunks(&mut self, video: VideoKey, through: Cursor) -> Result<bool, StoreError> {
        let tables = &mut self.tables;
        Ok(tables.delete_first(&OLD_ROWS, (video, 0)..=(video, through), OLD_ROWS_PURGED_IN_STEP)?
            && tables.delete_first(&BLOCKS, (video, 0, 0)..=(video, through, u16::MAX), PIECES_PURGED_IN_STEP)?
            && tables.delete_first(&TAIL, (video, 0)..=(video, through), ENTRIES_PURGED_IN_STEP)?)
    }

    /// Says whether all are gone.
    fn purge_indexes(&mut self, video: VideoKey) -> Result<bool, StoreError> {
        let tables = &mut self.tables;
        Ok(tables.delete_first(&REMOVALS, (video, 0)..=(video, Cursor::MAX), ENTRIES_PURGED_IN_STEP)?
            && tables.delete_first(&LINGERING, (video, 0, "")..=(video, u8::MAX, ""), ENTRIES_PURGED_IN_STEP)?
            && tables.delete_first(&ACTIVITY, (video, 0)..=(video, u64::MAX), ENTRIES_PURGED_IN_STEP)?)
    }
}
