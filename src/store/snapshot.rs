//! Reading: a consistent view of the store.

use std::ops::{Bound, ControlFlow, RangeInclusive};

use redb::{ReadTransaction, ReadableTable};

use super::{
    Minute, Order, Record, RoomRecord, Row, Segment, StoreError,
    engine::Ceilings,
    rows::decode_row,
    schema::{ACTIVITY, CATALOG, MESSAGES, META, META_EPOCH, META_SERIAL, ROOMS},
};
use crate::model::{Cursor, VideoId};

pub struct Snapshot {
    pub(super) transaction: ReadTransaction,
    ceilings: Ceilings,
}

type Visited = Result<ControlFlow<()>, StoreError>;

impl Snapshot {
    pub(super) fn new(transaction: ReadTransaction, ceilings: Ceilings) -> Self {
        Self { transaction, ceilings }
    }

    pub(super) fn epoch(&self) -> Result<u64, StoreError> {
        self.meta(META_EPOCH)
    }

    pub(super) fn serial(&self) -> Result<u64, StoreError> {
        self.meta(META_SERIAL)
    }

    fn meta(&self, name: &str) -> Result<u64, StoreError> {
        let value = self.transaction.open_table(META)?.get(name)?.map(|value| value.value());
        value.ok_or_else(|| StoreError::Damaged(format!("its {name} is missing")))
    }

    /// A deleted room has a record too.
    pub fn room(&self, video: VideoId) -> Result<Option<RoomRecord>, StoreError> {
        let rooms = self.transaction.open_table(ROOMS)?;
        rooms.get(video.bytes())?.map(|row| self.room_record(video, row.value())).transpose()
    }

    /// Visits rooms in the order of their ids, deleted ones too.
    pub fn rooms(
        &self,
        from: Bound<VideoId>,
        mut visit: impl FnMut(VideoId, RoomRecord) -> Visited,
    ) -> Result<(), StoreError> {
        for entry in self.transaction.open_table(ROOMS)?.range((from.map(VideoId::bytes), Bound::Unbounded))? {
            let (key, row) = entry?;
            let video = VideoId::exact(key.value()).ok_or_else(|| StoreError::Damaged("a bad video id".into()))?;
            if visit(video, self.room_record(video, row.value())?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    fn room_record(&self, video: VideoId, row: &[u8]) -> Result<RoomRecord, StoreError> {
        let record: RoomRecord = decode_row(row)?;
        Ok(RoomRecord { head: self.durable(video, record.head), ..record })
    }

    fn durable(&self, video: VideoId, cursor: Cursor) -> Cursor {
        self.ceilings.get(&video).map_or(cursor, |ceiling| cursor.min(*ceiling))
    }

    /// Visits a room's messages, oldest first.
    pub fn scan(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        visit: impl FnMut(Cursor, Record) -> Visited,
    ) -> Result<(), StoreError> {
        self.scan_either_way(video, cursors, false, visit)
    }

    /// Visits a room's messages, newest first.
    pub fn scan_back(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        visit: impl FnMut(Cursor, Record) -> Visited,
    ) -> Result<(), StoreError> {
        self.scan_either_way(video, cursors, true, visit)
    }

    pub fn scan_either_way(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        backwards: bool,
        mut visit: impl FnMut(Cursor, Record) -> Visited,
    ) -> Result<(), StoreError> {
        let (first, last) = (*cursors.start(), self.durable(video, *cursors.end()));
        if first > last {
            return Ok(());
        }
        let messages = self.transaction.open_table(MESSAGES)?;
        let mut range = messages.range((video.bytes(), first)..=(video.bytes(), last))?;
        while let Some(entry) = if backwards { range.next_back() } else { range.next() } {
            let (key, record) = entry?;
            if visit(key.value().1, Record::read(record.value())?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Visits the minutes in which a room has messages. One minute may come in two parts, and out of order.
    pub fn activity(
        &self,
        video: VideoId,
        minutes: RangeInclusive<u64>,
        mut visit: impl FnMut(u64, Minute),
    ) -> Result<(), StoreError> {
        let keys = (video.bytes(), *minutes.start())..=(video.bytes(), *minutes.end());
        for entry in self.transaction.open_table(ACTIVITY)?.range(keys)? {
            let (key, row) = entry?;
            visit(key.value().1, decode_row(row.value())?);
        }
        let open = self.room(video)?.and_then(|room| room.open_minute);
        if let Some((minute, figures)) = open.filter(|(minute, _)| minutes.contains(minute)) {
            visit(minute, figures);
        }
        Ok(())
    }

    /// Cursors between which lie all messages of these minutes. It gives up on a span of many weeks.
    pub fn cursors_of(
        &self,
        video: VideoId,
        minutes: RangeInclusive<u64>,
    ) -> Result<RangeInclusive<Cursor>, StoreError> {
        const MOST_MINUTES: usize = 20_000;
        let keys = (video.bytes(), *minutes.start())..=(video.bytes(), *minutes.end());
        if self.transaction.open_table(ACTIVITY)?.range(keys)?.nth(MOST_MINUTES).is_some() {
            return Ok(0..=Cursor::MAX);
        }
        let (mut first, mut last) = (Cursor::MAX, 0);
        self.activity(video, minutes, |_, minute| (first, last) = (first.min(minute.first), last.max(minute.last)))?;
        Ok(first..=last)
    }

    pub(super) fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        const MOST_BYTES: usize = 256 << 10;
        let mut segment = Segment::of_messages(self.room(video)?.map_or(0, |room| room.removed), []);
        let (first, last) = (*cursors.start(), self.durable(video, *cursors.end()));
        if first > last {
            return Ok(segment);
        }
        let messages = self.transaction.open_table(MESSAGES)?;
        let mut range = messages.range((video.bytes(), first)..=(video.bytes(), last))?;
        let entries = std::iter::from_fn(|| if order == Order::NewestFirst { range.next_back() } else { range.next() });
        for entry in entries.take(most) {
            let (key, record) = entry?;
            if segment.push(key.value().1, record.value()) >= MOST_BYTES {
                break;
            }
        }
        Ok(segment)
    }

    pub fn row<R: Row>(&self, name: &str) -> Result<Option<R>, StoreError> {
        self.encoded_row(R::KIND, name)?.as_deref().map(decode_row).transpose()
    }

    pub fn rows<R: Row>(&self) -> Result<Vec<(String, R)>, StoreError> {
        self.encoded_rows(R::KIND)?.into_iter().map(|(name, row)| Ok((name, decode_row(&row)?))).collect()
    }

    pub(super) fn encoded_row(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.transaction.open_table(CATALOG)?.get((kind, name))?.map(|row| row.value().to_vec()))
    }

    pub(super) fn encoded_rows(&self, wanted: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let mut rows = Vec::new();
        for entry in self.transaction.open_table(CATALOG)?.range((wanted, "")..)? {
            let (key, row) = entry?;
            match key.value() {
                (kind, name) if kind == wanted => rows.push((name.to_owned(), row.value().to_vec())),
                _ => break,
            }
        }
        Ok(rows)
    }
}
