//! Writing: applies changes, and keeps each room's figures and indexes in step with its messages.

use super::{
    chunks::{Chunks, Span, unless_damaged},
    schema::{ACTIVITY, CATALOG, LINGERING, REMOVALS, ROOMS, TAIL, lingering_key},
    state::State,
    stored_room::StoredRoom,
    writing::{Tables, WriteTables},
};
use crate::{
    model::{Cursor, Message, MessageType, VideoId},
    store::{
        Change, Entry, Figures, Minute, Order, RoomRecord, RowAction, RowChange, Run, Segment, StoreError, add_to_row,
        block::FULL_ROWS,
        record,
        restore::Leap,
        rows::{BINCODE, encode_row},
    },
};

/// With its envelope and key, such a value fills four of redb's pages. redb rounds sizes up to a power of two.
const LARGE_VALUE: usize = 16_280;

#[derive(Clone, Copy, Debug)]
pub enum PieceSize {
    Large = LARGE_VALUE as isize,
    /// One page. It fits wherever a page is free, which is all that the rows of format 1 may leave behind.
    Small = 3992,
}

pub struct Transaction<'t> {
    pub tables: Tables<'t>,
    state: State,
}

/// What became of a change.
#[derive(Clone)]
pub struct Applied {
    /// Stored before its messages, at the leap that follows a restore.
    pub gap: Option<Message>,
    /// What it brought in place of its own messages, if any of those is of an erased person.
    pub screened: Option<Vec<Message>>,
    /// For each of its messages, whether the room took it.
    pub stored: Vec<bool>,
    pub room: StoredRoom,
    pub run: Option<Run>,
    pub changes_directory: bool,
    pub is_rewritten: bool,
}

impl<'t> Transaction<'t> {
    /// `state` has the serial number of this commit.
    pub fn begin(tables: &'t mut dyn WriteTables, state: State) -> Self {
        let mut tables = Tables::new(tables, state.serial);
        tables.last_stored_sequence = state.sequence;
        Self { tables, state }
    }

    /// The store's new state, unless nothing has changed.
    pub fn finish(self) -> Option<State> {
        let used = self.state.used.saturating_add_signed(self.tables.growth);
        self.tables.is_changed.then_some(State { used, ..self.state })
    }

    pub(super) fn chunks<'a>(&'a self, video: VideoId, room: &'a StoredRoom) -> Chunks<'a> {
        Chunks { video: video.bytes(), room, tables: self.tables.read() }
    }

    /// Stores the room as `edit` leaves it, and charges it for what its messages have grown by.
    pub fn edit_room<T>(
        &mut self,
        video: VideoId,
        edit: impl FnOnce(&mut Self, &mut StoredRoom) -> Result<T, StoreError>,
    ) -> Result<(StoredRoom, T), StoreError> {
        let before = StoredRoom::read(self.tables.read(), video.bytes())?;
        let growth_before = self.tables.message_growth;
        let mut room = before.clone();
        let output = edit(self, &mut room)?;
        room.record.bytes = match room.record.removed < room.record.head {
            true => before.record.bytes.saturating_add_signed(self.tables.message_growth - growth_before),
            false => 0,
        };
        if !before.record.was_never_made() && room.record.took_place() != before.record.took_place() {
            // A listing tells earlier moves from later ones by their serial numbers, which two nodes could both take.
            self.tables.take_turns_on("the order of rooms");
            room.record.moves.add(self.state.serial, before.record.took_place());
        }
        if room != before {
            self.tables.put(&ROOMS, video.bytes(), &room.encode())?;
        }
        Ok((room, output))
    }

    pub fn apply(&mut self, change: &Change) -> Result<Applied, StoreError> {
        let video = change.video;
        let mut gap = None;
        let mut screened = None;
        let mut stored = Vec::new();
        let (room, (entry_before, run)) = self.edit_room(video, |transaction, room| {
            let before = room.record.clone();
            let head_before = before.head;
            if change.makes_room && room.record.deleted {
                transaction.clear_indexes_of_deleted(video, room)?;
                room.record.deleted = false;
                room.record.serial = transaction.state.serial;
            }
            transaction.remove(video, room, change.remove_through)?;
            transaction.tables.collapse_runs(video, room, change.collapse_runs_through)?;
            transaction.erase(video, room, &change.erase)?;
            if !room.record.deleted && !change.messages.is_empty() {
                let leap = transaction.leap_after_restore(room, change)?;
                screened = transaction.screen(room, change)?;
                stored = transaction.append(video, room, leap.floor, screened.as_ref().unwrap_or(&change.messages))?;
                gap = leap.gap;
            }
            if room.record.head > head_before {
                room.restore_floor = transaction.state.restore.floor;
            }
            change.edit(&mut room.record, head_before);
            Ok((Entry::of(video, &before), transaction.take_sequence(change, &before, room)?))
        })?;
        self.change_rows(&change.rows)?;
        Ok(Applied {
            gap,
            screened,
            stored,
            is_rewritten: !change.erase.is_empty(),
            run,
            changes_directory: entry_before != Entry::of(video, &room.record),
            room,
        })
    }

    fn take_sequence(
        &mut self,
        change: &Change,
        before: &RoomRecord,
        room: &mut StoredRoom,
    ) -> Result<Option<Run>, StoreError> {
        if before.ending.is_none() && room.record.ending.is_some() {
            self.tables.pack_runs(change.video, room)?;
        }
        let Some(run) = Run::of(change, before, &room.record, self.state.sequence + 1) else { return Ok(None) };
        self.state.sequence = run.sequence;
        self.tables.add_run(change.video, room, run)?;
        Ok(Some(run))
    }

    fn leap_after_restore(&mut self, room: &mut StoredRoom, change: &Change) -> Result<Leap, StoreError> {
        let restore = self.state.restore;
        if room.restore_floor == restore.floor {
            return Ok(Leap::default());
        }
        let leap = restore.leap(&room.record, change);
        self.append_at(change.video, room, leap.gap.as_ref().map(|gap| (leap.floor + 1, gap)))?;
        Ok(leap)
    }

    /// Stores messages under consecutive cursors, of which the first may be far beyond the head.
    pub fn append_at<'m>(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        messages: impl IntoIterator<Item = (Cursor, &'m Message)>,
    ) -> Result<(), StoreError> {
        let mut entry = TailEntry::after(room.record.head);
        for (cursor, message) in messages {
            self.push(video, &mut entry, cursor, message)?;
            self.count(video, room, cursor, message)?;
        }
        self.put_in_tail(video, &mut entry)
    }

    /// Gives each message the room's next cursor above `floor`, bar a payment or banner that it holds, and says
    /// which were stored. Enough for a full block are sealed at once, and never go through the tail.
    fn append(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        floor: Cursor,
        messages: &[Message],
    ) -> Result<Vec<bool>, StoreError> {
        let is_block = (FULL_ROWS..2 * FULL_ROWS).contains(&messages.len());
        if is_block {
            self.finish_blocks(video, room)?;
        }
        let after = room.record.head;
        let mut entry = TailEntry::after(after);
        let mut block = Segment::default();
        let mut stored = Vec::with_capacity(messages.len());
        for message in messages {
            let key = lingering_key(video, message);
            let is_repeat = message.lingers() && LINGERING.stored(self.tables.read(), key)?.is_some();
            stored.push(!is_repeat);
            if !is_repeat {
                let cursor = room.record.head.max(floor) + 1;
                match is_block {
                    true => block.push_with(cursor, |out| record::encode(message, out)),
                    false => self.push(video, &mut entry, cursor, message)?,
                }
                self.count(video, room, cursor, message)?;
            }
        }
        self.put_in_tail(video, &mut entry)?;
        if !block.is_empty() {
            let span = Span { after, last: room.record.head, count: block.len() as u64 };
            self.replace_with_block(video, span, block.encoded().map(|(_, record)| record), PieceSize::Large)?;
            room.last_in_full_block = span.last;
            room.last_in_block = span.last;
        }
        Ok(stored)
    }

    fn push(
        &mut self,
        video: VideoId,
        entry: &mut TailEntry,
        cursor: Cursor,
        message: &Message,
    ) -> Result<(), StoreError> {
        let mut record = Vec::with_capacity(320);
        record::encode(message, &mut record);
        if entry.records.len() + record.len() > LARGE_VALUE {
            self.put_in_tail(video, entry)?;
        }
        entry.push(cursor, &record);
        Ok(())
    }

    /// Leaves the entry empty, to take the messages that follow.
    pub(super) fn put_in_tail(&mut self, video: VideoId, entry: &mut TailEntry) -> Result<(), StoreError> {
        if entry.span.count > 0 {
            self.tables.add(&TAIL, (video.bytes(), entry.span.last), &entry.span.prefixed_to(&entry.records))?;
            entry.span = TailEntry::after(entry.span.last).span;
            entry.records.clear();
        }
        Ok(())
    }

    /// Adds a new message to the room's figures and indexes.
    fn count(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        cursor: Cursor,
        message: &Message,
    ) -> Result<(), StoreError> {
        if message.lingers() {
            self.tables.put_number(&LINGERING, lingering_key(video, message), cursor)?;
        }
        if let Some(removal) = room.removal_finder.in_message(message) {
            self.tables.add(&REMOVALS, (video.bytes(), cursor), &encode_row(&removal))?;
            room.removals += 1;
        }
        let room = &mut room.record;
        let counted = Minute { figures: Figures::of(message), first: cursor, last: cursor };
        room.head = cursor;
        // So it also holds for a salvaged room whose record is lost.
        room.private |= message.private;
        room.last_message_at = room.last_message_at.max(Some(message.timestamp));
        room.first_message_at = room.first_message_at.or(message.r#type.is_timed().then_some(message.timestamp));
        if message.r#type == MessageType::Erased {
            room.erased_until = room.erased_until.max(Some(message.timestamp));
        }
        room.totals.add(&counted.figures);
        match &mut room.open_minute {
            Some((minute, open)) if *minute == Minute::of(message.timestamp) => open.add(&counted),
            _ => {
                self.close_minute(video, room)?;
                room.open_minute = Some((Minute::of(message.timestamp), counted));
            }
        }
        Ok(())
    }

    pub(super) fn close_minute(&mut self, video: VideoId, room: &mut RoomRecord) -> Result<(), StoreError> {
        let Some((minute, mut sum)) = room.open_minute.take() else { return Ok(()) };
        // A damaged row stops no recording. It stays for `check` to find, until a removal counts the room again.
        let earlier = unless_damaged(|| self.stored_minute(video, minute))?;
        let Some(earlier) = earlier else { return Ok(()) };
        earlier.iter().for_each(|earlier| sum.add(earlier));
        self.tables.put(&ACTIVITY, (video.bytes(), minute), &encode_row(&sum))
    }

    pub(super) fn stored_minute(&self, video: VideoId, minute: u64) -> Result<Option<Minute>, StoreError> {
        let key = (video.bytes(), minute);
        ACTIVITY.verify_pages(self.tables.read(), key..=key)?;
        ACTIVITY.get(self.tables.read(), key)
    }

    pub fn change_rows(&mut self, changes: &[RowChange]) -> Result<(), StoreError> {
        let tables = &mut self.tables;
        for RowChange { kind, name, action } in changes {
            let key = (*kind, name.as_str());
            match action {
                RowAction::Put(row) => tables.put(&CATALOG, key, row)?,
                RowAction::Insert(row) => {
                    if CATALOG.value(tables.read(), key)?.is_none() {
                        tables.put(&CATALOG, key, row)?;
                    }
                }
                RowAction::Add(amount) => {
                    let row = CATALOG.value(tables.read(), key)?;
                    tables.put(&CATALOG, key, &add_to_row(row.as_deref(), *amount)?)?;
                }
                RowAction::MergeErasures(erasures) => {
                    let row = CATALOG.value(tables.read(), key)?;
                    tables.put(&CATALOG, key, &erasures.merged_into(row.as_deref())?)?;
                }
                RowAction::Delete => tables.delete(&CATALOG, key)?,
                RowAction::DeleteEarlier => {
                    let last = CATALOG.range_in(tables.read(), (*kind, "")..key, Order::NewestFirst)?.next();
                    if let Some(last) = last.transpose()? {
                        tables.delete_range(&CATALOG, (*kind, "")..=last.key())?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// An entry of the tail that is being filled.
pub struct TailEntry {
    span: Span,
    records: Vec<u8>,
}

impl TailEntry {
    pub fn after(after: Cursor) -> Self {
        Self { span: Span { after, last: after, count: 0 }, records: Vec::new() }
    }

    pub fn push(&mut self, cursor: Cursor, record: &[u8]) {
        bincode::encode_into_std_write(record, &mut self.records, BINCODE).expect("a Vec takes every write");
        self.span.last = cursor;
        self.span.count += 1;
    }
}
