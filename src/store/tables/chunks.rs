//! Finding a room's messages. They lie in chunks: rows of format 1, blocks, and entries of the tail. Each chunk says
//! which cursors it covers, so one that is damaged or has gone missing leaves a range that none does.

use std::{
    cell::RefCell,
    ops::{Range, RangeInclusive},
};

use bincode::{Decode, Encode};

use super::{
    contain::contain,
    schema::{BLOCKS, OLD_ROWS, TAIL},
    stored_room::StoredRoom,
    table::{PieceKey, ReadTables, RoomKey, VideoKey},
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Order, Record, Segment, StoreError,
        block::{Block, ColumnSet, Reader, Source},
        rows::BINCODE,
    },
};

const OLD_ROWS_IN_CHUNK: u64 = 256;
const OLD_BYTES_IN_CHUNK: usize = 256 << 10;

/// A chunk covers the cursors from `after`, exclusive, to `last`. The last `count` of them have messages, and any
/// others were leapt over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Span {
    pub after: Cursor,
    pub last: Cursor,
    pub count: u64,
}

impl Span {
    pub fn cursors(self) -> RangeInclusive<Cursor> {
        self.last - self.count + 1..=self.last
    }

    pub fn has_hole(self) -> bool {
        self.last - self.after > self.count
    }

    pub fn unreadable(self, video: VideoId) -> String {
        format!("{video}: messages {} to {} are unreadable", self.after + 1, self.last)
    }

    pub fn covers(self, cursor: Cursor) -> bool {
        self.after < cursor && cursor <= self.last
    }

    /// An entry of the tail and a piece of a block both start with their span.
    pub fn prefixed_to(self, contents: &[u8]) -> Vec<u8> {
        [&bincode::encode_to_vec(self, BINCODE).expect("a Vec takes every write"), contents].concat()
    }

    pub fn split_from(value: &[u8]) -> Result<(Self, &[u8]), StoreError> {
        let (span, used): (Self, _) = bincode::decode_from_slice(value, BINCODE)?;
        match (1..=span.last.saturating_sub(span.after)).contains(&span.count) {
            true => Ok((span, &value[used..])),
            false => Err(StoreError::damaged("a chunk's cursors make no sense")),
        }
    }

    /// Reads the contents of an entry of the tail.
    pub fn tail_records(self, mut contents: &[u8]) -> Result<Segment, StoreError> {
        let mut records = Segment::default();
        for cursor in self.cursors() {
            let (record, used) = bincode::borrow_decode_from_slice(contents, BINCODE)?;
            records.push(cursor, record);
            contents = &contents[used..];
        }
        Ok(records)
    }

    pub fn decode_block(self, source: impl Source) -> Result<Block, StoreError> {
        let block = Some(Reader::open(source)?.decode()?).filter(|block| block.rows() as u64 == self.count);
        block.ok_or_else(|| StoreError::damaged("a block has the wrong number of messages"))
    }

    pub fn block_records(self, source: impl Source) -> Result<Segment, StoreError> {
        let block = self.decode_block(source)?;
        let mut records = Segment::default();
        for (row, cursor) in self.cursors().enumerate() {
            records.push_with(cursor, |out| block.write_record(row, out));
        }
        Ok(records)
    }
}

pub struct Chunk<'a> {
    pub span: Span,
    pub contents: Contents<'a>,
}

pub enum Contents<'a> {
    /// Oldest first.
    Records(Segment),
    Block(StoredBlock<'a>),
    Lost,
}

/// Turns damage into `None`, and leaves other errors.
pub fn unless_damaged<T>(work: impl FnOnce() -> Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match contain(work) {
        Err(StoreError::Damaged(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Chunk<'_> {
    /// Oldest first, or `None` if the chunk is damaged.
    pub fn into_records(self) -> Result<Option<Segment>, StoreError> {
        match self.contents {
            Contents::Records(records) => Ok(Some(records)),
            Contents::Block(block) => unless_damaged(|| self.span.block_records(&block)),
            Contents::Lost => Ok(None),
        }
    }
}

/// A block of which the first piece has been read. All its pieces but the last are of one size.
pub struct StoredBlock<'a> {
    tables: &'a dyn ReadTables,
    pub video: VideoKey,
    pub last: Cursor,
    /// Tells it from an earlier block with the same last cursor.
    pub serial: u64,
    piece_len: usize,
    /// The piece that was read last, as several small columns lie in one.
    piece: RefCell<Piece>,
}

/// One that has been verified.
struct Piece {
    number: u16,
    stored: Vec<u8>,
    len: usize,
}

impl Piece {
    fn bytes(&self) -> &[u8] {
        // An envelope ends with its value.
        &self.stored[self.stored.len() - self.len..]
    }
}

fn missing_piece() -> StoreError {
    StoreError::damaged("a piece of a block is missing")
}

impl StoredBlock<'_> {
    fn read_piece(&self, number: u16) -> Result<Piece, StoreError> {
        let key = (self.video, self.last, number);
        let stored = BLOCKS.stored(self.tables, key)?.ok_or_else(missing_piece)?;
        let envelope = Some(BLOCKS.verify(&key, &stored)?).filter(|piece| piece.serial == self.serial);
        let len = Span::split_from(envelope.ok_or_else(missing_piece)?.value)?.1.len();
        Ok(Piece { number, stored, len })
    }
}

impl Source for &StoredBlock<'_> {
    fn read(&self, mut range: Range<usize>, out: &mut Vec<u8>) -> Result<(), StoreError> {
        let mut piece = self.piece.borrow_mut();
        while !range.is_empty() {
            let number = piece_at(range.start, self.piece_len)?;
            if piece.number != number {
                *piece = self.read_piece(number)?;
            }
            let start = range.start % self.piece_len;
            let len = range.len().min(self.piece_len - start);
            out.extend_from_slice(piece.bytes().get(start..start + len).ok_or_else(missing_piece)?);
            range.start += len;
        }
        Ok(())
    }

    fn read_ahead(&self, ranges: &[Range<usize>], columns: ColumnSet) -> Result<(), StoreError> {
        let numbers = pieces_at(ranges, self.piece_len)?;
        let keys: Vec<_> = numbers.into_iter().map(|number| (self.video, self.last, number)).collect();
        self.tables.read_pieces_ahead(&keys, columns)
    }
}

fn piece_at(offset: usize, piece_len: usize) -> Result<u16, StoreError> {
    offset.checked_div(piece_len).and_then(|number| number.try_into().ok()).ok_or_else(missing_piece)
}

/// The ranges must be in rising order.
fn pieces_at(ranges: &[Range<usize>], piece_len: usize) -> Result<Vec<u16>, StoreError> {
    let mut numbers = Vec::new();
    for range in ranges.iter().filter(|range| !range.is_empty()) {
        numbers.extend(piece_at(range.start, piece_len)?..=piece_at(range.end - 1, piece_len)?);
    }
    numbers.dedup();
    Ok(numbers)
}

/// The pieces that hold these columns, of the block that has this first piece.
pub fn pieces_with(key: PieceKey, first_piece: &[u8], columns: ColumnSet) -> Result<Vec<u16>, StoreError> {
    let (_, piece) = Span::split_from(BLOCKS.verify(&key, first_piece)?.value)?;
    pieces_at(&Reader::open(piece)?.ranges_of(columns), piece.len())
}

/// One room's chunks, in a snapshot or in a write transaction.
pub struct Chunks<'a> {
    pub video: VideoKey,
    pub room: &'a StoredRoom,
    pub tables: &'a dyn ReadTables,
}

impl<'a> Chunks<'a> {
    /// The chunk that covers a cursor between the room's `removed` and its head. Rows of format 1 are read from that
    /// cursor on, in that order.
    pub fn at(&self, cursor: Cursor, order: Order) -> Result<Chunk<'a>, StoreError> {
        if let Some(chunk) = self.find(cursor, order)? {
            return Ok(chunk);
        }
        let span = Span { after: self.last_sound_before(cursor)?, last: self.last_lost_from(cursor)?, count: 1 };
        Ok(Chunk { span, contents: Contents::Lost })
    }

    /// Oldest first, from that cursor to the head.
    pub fn from(&self, first: Cursor) -> impl Iterator<Item = Result<Chunk<'a>, StoreError>> {
        let mut next = Some(first.max(self.room.record.removed + 1));
        std::iter::from_fn(move || {
            let chunk = self.at(next.filter(|next| *next <= self.room.record.head)?, Order::OldestFirst);
            next = chunk.as_ref().ok().map(|chunk| chunk.span.last + 1);
            Some(chunk)
        })
    }

    fn find(&self, cursor: Cursor, order: Order) -> Result<Option<Chunk<'a>>, StoreError> {
        let found = unless_damaged(|| match cursor {
            _ if cursor <= self.room.last_old_row => self.find_old_rows(cursor, order),
            _ if cursor <= self.room.last_in_block => self.find_block(cursor),
            _ => self.find_in_tail(cursor),
        })?;
        Ok(found.flatten().filter(|chunk| chunk.span.covers(cursor)))
    }

    fn find_block(&self, cursor: Cursor) -> Result<Option<Chunk<'a>>, StoreError> {
        let Some((last, first_piece)) = self.first_piece(cursor)? else { return Ok(None) };
        let envelope = BLOCKS.verify(&(self.video, last, 0), &first_piece)?;
        let (span, piece) = Span::split_from(envelope.value)?;
        let block = StoredBlock {
            tables: self.tables,
            video: self.video,
            last: span.last,
            serial: envelope.serial,
            piece_len: piece.len(),
            piece: RefCell::new(Piece { number: 0, len: piece.len(), stored: first_piece }),
        };
        Ok(Some(Chunk { span, contents: Contents::Block(block) }))
    }

    /// Of the first block that ends at this cursor or later, with its last cursor.
    fn first_piece(&self, cursor: Cursor) -> Result<Option<(Cursor, Vec<u8>)>, StoreError> {
        if let Some(found) = self.tables.first_piece_ahead(self.video, cursor)? {
            return Ok(Some(found));
        }
        let keys = (self.video, cursor, 0)..=(self.video, Cursor::MAX, u16::MAX);
        Ok(BLOCKS.range(self.tables, keys)?.next().transpose()?.map(|piece| (piece.key().1, piece.bytes)))
    }

    fn find_in_tail(&self, cursor: Cursor) -> Result<Option<Chunk<'a>>, StoreError> {
        let keys = (self.video, cursor)..=(self.video, Cursor::MAX);
        let Some(entry) = TAIL.range(self.tables, keys)?.next().transpose()? else { return Ok(None) };
        let (span, contents) = Span::split_from(TAIL.verify(&(self.video, entry.key().1), &entry.bytes)?.value)?;
        Ok(Some(Chunk { span, contents: Contents::Records(span.tail_records(contents)?) }))
    }

    fn find_old_rows(&self, cursor: Cursor, order: Order) -> Result<Option<Chunk<'a>>, StoreError> {
        let backwards = order == Order::NewestFirst;
        let Some(keys) = self.sound_old_rows(cursor, order)? else { return Ok(None) };
        let mut rows = OLD_ROWS.range_in(self.tables, keys, order)?;
        let mut records = Segment::default();
        while records.size() < OLD_BYTES_IN_CHUNK {
            let Some(entry) = rows.next().transpose()? else { break };
            let expected = if backwards { cursor - records.len() as u64 } else { cursor + records.len() as u64 };
            if entry.key().1 != expected || Record::read(&entry.bytes).and_then(|record| record.flags()).is_err() {
                break;
            }
            records.push(expected, &entry.bytes);
        }
        if backwards {
            records.reverse();
        }
        Ok(records.cursors().map(|cursors| {
            let span = Span { after: cursors.start() - 1, last: *cursors.end(), count: records.len() as u64 };
            Chunk { span, contents: Contents::Records(records) }
        }))
    }

    /// The keys of a chunk of them from that cursor on, or of fewer if a damaged page is near.
    fn sound_old_rows(&self, cursor: Cursor, order: Order) -> Result<Option<RangeInclusive<RoomKey>>, StoreError> {
        let mut count = OLD_ROWS_IN_CHUNK;
        while count > 0 {
            let (first, last) = match order {
                Order::OldestFirst => (cursor, self.room.last_old_row.min(cursor + count - 1)),
                Order::NewestFirst => (self.room.record.removed.max(cursor.saturating_sub(count)) + 1, cursor),
            };
            let keys = (self.video, first)..=(self.video, last);
            if self.tables.has_sound_pages(OLD_ROWS.layout, keys.clone())? {
                return Ok(Some(keys));
            }
            count /= 2;
        }
        Ok(None)
    }

    /// Damage may have hit the keys too, so this tries cursors ever further on, and then walks back.
    fn last_lost_from(&self, lost: Cursor) -> Result<Cursor, StoreError> {
        let head = self.room.record.head;
        let Some(mut span) = self.first_sound(doubling(head - lost).map(|distance| lost + distance))? else {
            return Ok(head);
        };
        while span.after > lost
            && let Some(earlier) = self.find(span.after, Order::NewestFirst)?
        {
            span = earlier.span;
        }
        Ok(span.after.max(lost))
    }

    fn last_sound_before(&self, lost: Cursor) -> Result<Cursor, StoreError> {
        let removed = self.room.record.removed;
        let Some(mut span) = self.first_sound(doubling(lost - removed - 1).map(|distance| lost - distance))? else {
            return Ok(removed);
        };
        while span.last + 1 < lost
            && let Some(later) = self.find(span.last + 1, Order::OldestFirst)?
        {
            span = later.span;
        }
        Ok(span.last.min(lost - 1))
    }

    fn first_sound(&self, cursors: impl Iterator<Item = Cursor>) -> Result<Option<Span>, StoreError> {
        let found = cursors.map(|cursor| self.find(cursor, Order::OldestFirst)).find_map(Result::transpose);
        Ok(found.transpose()?.map(|chunk| chunk.span))
    }
}

/// 1, 2, 4 and so on, and at last `most`.
fn doubling(most: u64) -> impl Iterator<Item = u64> {
    let next = move |distance: &u64| (*distance < most).then(|| distance.saturating_mul(2).min(most));
    std::iter::successors((most > 0).then_some(1), next)
}
