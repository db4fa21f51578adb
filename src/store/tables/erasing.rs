//! Putting `erased` messages in the place of others: of those that are stored, and of those that are about to be.

use super::{
    chunks::{Span, unless_damaged},
    schema::{CATALOG, LINGERING, OLD_ROWS, REMOVALS, TAIL, lingering_key},
    stored_room::StoredRoom,
    transaction::{PieceSize, TailEntry, Transaction},
};
use crate::{
    model::{Cursor, Message, MessageType, VideoId},
    store::{
        Change, Edit, Erasures, Order, Record, RoomRecord, Row, Screen, Screening, Segment, StoreError,
        erasure::erased, record, rows::encode_row,
    },
};

const LIST: (&str, &str) = (Erasures::KIND, Erasures::NAME);

impl Transaction<'_> {
    /// Figures stay as they are, since an `erased` message counts as the one that it replaces did.
    pub(super) fn erase(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        cursors: &[Cursor],
    ) -> Result<(), StoreError> {
        let mut rest = &cursors[cursors.partition_point(|cursor| *cursor <= room.record.removed)..];
        while let Some(&first) = rest.first().filter(|first| **first <= room.record.head) {
            let chunk = self.chunks(video, room).at(first, Order::OldestFirst)?;
            let span = chunk.span;
            let inside;
            (inside, rest) = rest.split_at(rest.partition_point(|cursor| *cursor <= span.last).max(1));
            let records = chunk.into_records()?.ok_or_else(|| StoreError::damaged(span.unreadable(video)))?;
            let mut rewritten = Segment::default();
            for (cursor, stored) in records.encoded() {
                if inside.binary_search(&cursor).is_err() {
                    rewritten.push(cursor, stored);
                    continue;
                }
                let message = Record::read(stored)?.message()?;
                self.unindex(video, room, cursor, &message)?;
                rewritten.push_with(cursor, |out| record::encode(&erased(&message, cursor), out));
            }
            self.rewrite(video, room, span, &rewritten, inside)?;
            room.record.erased_until = room.record.erased_until.max(room.record.last_message_at);
            room.record.rewrites += 1;
        }
        Ok(())
    }

    fn unindex(
        &mut self,
        video: VideoId,
        room: &mut StoredRoom,
        cursor: Cursor,
        message: &Message,
    ) -> Result<(), StoreError> {
        if message.lingers() {
            self.tables.delete(&LINGERING, lingering_key(video, message))?;
        }
        if matches!(message.r#type, MessageType::Delete | MessageType::Ban) {
            let key = (video.bytes(), cursor);
            room.removals = room.removals.saturating_sub(self.tables.delete_range(&REMOVALS, key..=key)?);
        }
        Ok(())
    }

    /// The chunk keeps its span and its kind.
    fn rewrite(
        &mut self,
        video: VideoId,
        room: &StoredRoom,
        span: Span,
        records: &Segment,
        changed: &[Cursor],
    ) -> Result<(), StoreError> {
        if span.last <= room.last_old_row {
            let mut changed = records.encoded().filter(|(cursor, _)| changed.binary_search(cursor).is_ok());
            return changed.try_for_each(|(cursor, row)| self.tables.put_bare(&OLD_ROWS, (video.bytes(), cursor), row));
        }
        if span.last <= room.last_in_block {
            return self.replace_with_block(video, span, records.encoded().map(|(_, record)| record), PieceSize::Large);
        }
        let mut entry = TailEntry::after(span.after);
        records.encoded().for_each(|(cursor, record)| entry.push(cursor, record));
        self.tables.delete(&TAIL, (video.bytes(), span.last))?;
        self.put_in_tail(video, &mut entry)
    }

    /// The messages to store in place of the change's, if it has any of an erased person.
    pub(super) fn screen(&mut self, room: &StoredRoom, change: &Change) -> Result<Option<Vec<Message>>, StoreError> {
        // A damaged list must not cost live chat, which is newer than any erasure. It does stop imports and replays.
        let mut erasures = match change.edits.iter().any(|edit| matches!(edit, Edit::Polled { .. })) {
            true => unless_damaged(|| self.erasures())?.unwrap_or_default(),
            false => self.erasures()?,
        };
        if erasures.is_empty() {
            return Ok(None);
        }
        let mut is_changed = false;
        for message in &change.messages {
            is_changed |= erasures.note_new(change.video, message);
        }
        if is_changed {
            self.tables.put(&CATALOG, LIST, &encode_row(&erasures))?;
        }

        let mut screen = screen_for(erasures, &room.record, change);
        let screenings: Vec<_> = change.messages.iter().map(|message| screen.judge(message)).collect();
        if screenings.iter().all(|screening| *screening == Screening::Keep) {
            return Ok(None);
        }
        let mut messages = Vec::with_capacity(change.messages.len());
        for (message, screening) in change.messages.iter().zip(screenings) {
            match screening {
                Screening::Keep => messages.push(message.clone()),
                Screening::Replace => messages.push(erased(message, room.record.head + 1 + messages.len() as u64)),
                Screening::Drop => {}
            }
        }
        Ok(Some(messages))
    }

    fn erasures(&self) -> Result<Erasures, StoreError> {
        Erasures::decode(CATALOG.value(self.tables.read(), LIST)?.as_deref())
    }
}

fn screen_for(erasures: Erasures, room: &RoomRecord, change: &Change) -> Screen {
    // An import has left out what the room held when it began, and what it has stored since is no repeat of the rest.
    let erased_until = room.erased_until.filter(|_| !change.edits.contains(&Edit::Imported));
    let screen = Screen::new(erasures, change.video, erased_until);
    let is_page = change.edits.iter().any(|edit| matches!(edit, Edit::Paged { .. }));
    if is_page { screen.for_page_after(room.offset_ms) } else { screen }
}
