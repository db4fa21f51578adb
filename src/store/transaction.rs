//! Writing: the changes that can be made to a store. Each keeps a room's figures in step with its messages.

use std::{collections::BTreeMap, ops::Bound};

use redb::{ReadableTable, Table, WriteTransaction};

use super::{
    Figures, Minute, Record, RoomRecord, Row, RowAction, RowChange, StoreError, add_to_row,
    record::{self, type_code},
    rows::{decode_row, encode_row},
    schema::{ACTIVITY, CATALOG, LINGERING, MESSAGES, META, META_SERIAL, ROOMS, VideoKey},
};
use crate::model::{Cursor, Message, Timestamp, VideoId};

const REPACKED_EVERY: u64 = 256;
const MOST_REPACKED_BYTES: usize = 256 << 10;

pub struct Transaction<'a> {
    serial: u64,
    messages: Table<'a, (VideoKey, u64), &'static [u8]>,
    rooms: Table<'a, VideoKey, &'static [u8]>,
    lingering: Table<'a, (VideoKey, u8, &'static str), u64>,
    activity: Table<'a, (VideoKey, u64), &'static [u8]>,
    catalog: Table<'a, (&'static str, &'static str), &'static [u8]>,
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(transaction: &'a WriteTransaction, serial: u64) -> Result<Self, StoreError> {
        transaction.open_table(META)?.insert(META_SERIAL, serial)?;
        Ok(Self {
            serial,
            messages: transaction.open_table(MESSAGES)?,
            rooms: transaction.open_table(ROOMS)?,
            lingering: transaction.open_table(LINGERING)?,
            activity: transaction.open_table(ACTIVITY)?,
            catalog: transaction.open_table(CATALOG)?,
        })
    }

    /// The room's record, or that of a new room.
    pub(super) fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError> {
        let stored = self.rooms.get(video.bytes())?.map(|row| decode_row(row.value())).transpose()?;
        Ok(stored.unwrap_or_else(RoomRecord::absent))
    }

    /// Makes the room if it is new or deleted.
    pub(super) fn revive(&self, room: &mut RoomRecord) {
        if room.deleted {
            (room.deleted, room.serial) = (false, self.serial);
        }
    }

    pub(super) fn put_room(&mut self, video: VideoId, room: &RoomRecord) -> Result<(), StoreError> {
        self.rooms.insert(video.bytes(), encode_row(room).as_slice())?;
        Ok(())
    }

    /// Gives each message the room's next cursor, bar a payment or banner that the room already holds, and says
    /// which were stored.
    pub(super) fn append(
        &mut self,
        video: VideoId,
        room: &mut RoomRecord,
        messages: &[Message],
    ) -> Result<Vec<bool>, StoreError> {
        let mut stored = Vec::with_capacity(messages.len());
        let mut records = self.take_for_repacking(video, room.head, messages.len())?;
        for message in messages {
            let cursor = room.head + 1;
            if message.lingers() {
                let key = (video.bytes(), type_code(message.r#type), message.id.as_str());
                if self.lingering.get(key)?.is_some() {
                    stored.push(false);
                    continue;
                }
                self.lingering.insert(key, cursor)?;
            }
            let mut bytes = Vec::with_capacity(320);
            record::encode(message, &mut bytes);
            stored.push(true);

            let counted = Minute { figures: Figures::of(message), first: cursor, last: cursor };
            room.head = cursor;
            room.bytes += bytes.len() as u64;
            records.push((cursor, bytes));
            room.last_message_at = room.last_message_at.max(Some(message.timestamp));
            room.totals.add(&counted.figures);
            match &mut room.open_minute {
                Some((minute, open)) if *minute == Minute::of(message.timestamp) => open.add(&counted),
                _ => {
                    self.close_minute(video, room)?;
                    room.open_minute = Some((Minute::of(message.timestamp), counted));
                }
            }
        }
        if !records.is_empty() {
            let mut end = self.messages.upper_bound_mut(Bound::Included((video.bytes(), Cursor::MAX)))?;
            for (cursor, bytes) in &records {
                end.insert_before((video.bytes(), *cursor), bytes.as_slice())?;
            }
            end.close()?;
        }
        Ok(stored)
    }

    /// redb fills pages when it is given a long run of keys, but halves a page that overflows by a few. So now and
    /// then a room's last records are taken out, to go back in as one run with the new ones.
    fn take_for_repacking(
        &mut self,
        video: VideoId,
        head: Cursor,
        new: usize,
    ) -> Result<Vec<(Cursor, Vec<u8>)>, StoreError> {
        let (mut records, mut bytes) = (Vec::with_capacity(new), 0);
        let since_last = head % REPACKED_EVERY;
        if since_last + (new as u64) < REPACKED_EVERY {
            return Ok(records);
        }
        let recent = (video.bytes(), head - since_last)..=(video.bytes(), head);
        for entry in self.messages.extract_if(recent, |_, _| true)?.rev() {
            let (key, record) = entry?;
            records.push((key.value().1, record.value().to_vec()));
            bytes += record.value().len();
            if bytes > MOST_REPACKED_BYTES {
                break;
            }
        }
        records.reverse();
        Ok(records)
    }

    fn close_minute(&mut self, video: VideoId, room: &mut RoomRecord) -> Result<(), StoreError> {
        let Some((minute, mut sum)) = room.open_minute.take() else { return Ok(()) };
        if let Some(earlier) = self.activity.get((video.bytes(), minute))? {
            sum.add(&decode_row(earlier.value())?);
        }
        self.activity.insert((video.bytes(), minute), encode_row(&sum).as_slice())?;
        Ok(())
    }

    /// Removes the room's messages up to and including `through`.
    pub(super) fn remove(&mut self, video: VideoId, room: &mut RoomRecord, through: Cursor) -> Result<(), StoreError> {
        let through = through.min(room.head);
        if through <= room.removed {
            return Ok(());
        }
        self.close_minute(video, room)?;
        let mut minutes = BTreeMap::<u64, Figures>::new();
        for entry in self.messages.extract_if((video.bytes(), 0)..=(video.bytes(), through), |_, _| true)? {
            let (_, bytes) = entry?;
            let record = Record::read(bytes.value())?;
            let message = record.message()?;
            if message.lingers() {
                self.lingering.remove((video.bytes(), type_code(message.r#type), record.id))?;
            }
            let time = if message.r#type.is_timed() { message.timestamp } else { Timestamp::default() };
            room.removed_until = room.removed_until.max(Some(time));
            room.bytes = room.bytes.saturating_sub(record.len as u64);
            minutes.entry(Minute::of(message.timestamp)).or_default().add(&Figures::of(&message));
        }
        for (minute, gone) in minutes {
            room.totals.subtract(&gone);
            let row = self.activity.remove((video.bytes(), minute))?.map(|row| decode_row::<Minute>(row.value()));
            if let Some(mut left) = row.transpose()?.filter(|minute| minute.figures.messages > gone.messages) {
                left.figures.subtract(&gone);
                left.first = left.first.max(through + 1);
                self.activity.insert((video.bytes(), minute), encode_row(&left).as_slice())?;
            }
        }
        (room.removed, room.complete) = (through, false);
        Ok(())
    }

    pub(super) fn change_row(&mut self, RowChange { kind, name, action }: &RowChange) -> Result<(), StoreError> {
        let key = (*kind, name.as_str());
        match action {
            RowAction::Put(row) => drop(self.catalog.insert(key, row.as_slice())?),
            RowAction::Add(amount) => {
                let sum = add_to_row(self.catalog.get(key)?.as_ref().map(|row| row.value()), *amount)?;
                self.catalog.insert(key, sum.as_slice())?;
            }
            RowAction::Delete => drop(self.catalog.remove(key)?),
            RowAction::DeleteEarlier => self.catalog.retain_in((*kind, "")..key, |_, _| false)?,
        }
        Ok(())
    }

    pub fn row<R: Row>(&self, name: &str) -> Result<Option<R>, StoreError> {
        self.catalog.get((R::KIND, name))?.map(|row| decode_row(row.value())).transpose()
    }

    pub fn put<R: Row>(&mut self, name: &str, row: &R) -> Result<(), StoreError> {
        self.catalog.insert((R::KIND, name), encode_row(row).as_slice())?;
        Ok(())
    }

    /// Says whether the row was there.
    pub fn delete<R: Row>(&mut self, name: &str) -> Result<bool, StoreError> {
        Ok(self.catalog.remove((R::KIND, name))?.is_some())
    }

    /// Deletes the rows whose names sort before `name`.
    pub fn delete_before<R: Row>(&mut self, name: &str) -> Result<(), StoreError> {
        Ok(self.catalog.retain_in((R::KIND, "")..(R::KIND, name), |_, _| false)?)
    }
}
