//! Sealing: turning adjacent chunks into one block. It changes where messages are, and nothing that a reader sees.
//!
//! The tail becomes a small block every few hundred messages, and small blocks are merged into a full one. Waiting
//! for a full block at once would leave a live room at several times the size.

use super::{
    chunks::Span,
    schema::{BLOCKS, OLD_ROWS, REMOVALS},
    stored_room::StoredRoom,
    transaction::{PieceSize, Transaction},
};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Order, RemovalFinder, Segment, StoreError,
        block::{self, FULL_BYTES, FULL_ROWS},
        rows::encode_row,
    },
};

const SMALL_ROWS: u64 = 256;

impl StoredRoom {
    fn unmerged_after(&self) -> Cursor {
        self.last_in_full_block.max(self.record.removed)
    }

    fn unsealed_after(&self) -> Cursor {
        self.last_in_block.max(self.record.removed)
    }

    pub fn can_fill_a_block(&self) -> bool {
        self.record.head - self.unmerged_after() >= FULL_ROWS as u64
    }

    /// An ended room's last messages are sealed however few they are.
    pub fn needs_sealing(&self) -> bool {
        let unsealed = self.record.head - self.unsealed_after();
        self.can_fill_a_block() || unsealed >= SMALL_ROWS || (unsealed > 0 && self.record.ending.is_some())
    }
}

/// Chunks that follow each other without a hole.
#[derive(Default)]
struct AdjacentChunks {
    chunks: Vec<Segment>,
    rows: usize,
    bytes: usize,
}

impl AdjacentChunks {
    fn push(&mut self, records: Segment) {
        self.rows += records.len();
        self.bytes += records.size();
        self.chunks.push(records);
    }

    fn is_full(&self) -> bool {
        self.rows >= FULL_ROWS || self.bytes >= FULL_BYTES
    }

    fn records(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks.iter().flat_map(|chunk| chunk.encoded().map(|(_, record)| record))
    }
}

/// The room after a step of sealing, and any damage that was met. That is left as it is, for `check` and salvage.
pub type Sealed = (StoredRoom, Option<Span>);

impl Transaction<'_> {
    /// Makes one block, if the room needs sealing.
    pub fn seal(&mut self, video: VideoId) -> Result<Sealed, StoreError> {
        self.edit_room(video, |transaction, room| {
            if !room.needs_sealing() {
                return Ok(None);
            }
            let merges = room.can_fill_a_block() || room.record.ending.is_some();
            let after = if merges { room.unmerged_after() } else { room.unsealed_after() };
            transaction.seal_after(video, room, after)
        })
    }

    /// Leaves no tail, and no block that may still grow, so that a full block can follow.
    pub(super) fn finish_blocks(&mut self, video: VideoId, room: &mut StoredRoom) -> Result<(), StoreError> {
        while room.unmerged_after() < room.record.head {
            self.seal_after(video, room, room.unmerged_after())?;
            if room.last_in_block == room.record.head {
                room.last_in_full_block = room.record.head;
            }
        }
        Ok(())
    }

    fn seal_after(&mut self, video: VideoId, room: &mut StoredRoom, after: Cursor) -> Result<Option<Span>, StoreError> {
        let mut adjacent = AdjacentChunks::default();
        let mut last = after;
        let mut lost = None;
        for chunk in self.chunks(video, room).from(after + 1) {
            let chunk = chunk?;
            let span = chunk.span;
            if adjacent.rows > 0 && span.has_hole() {
                break;
            }
            match chunk.into_records()? {
                Some(records) => adjacent.push(records),
                None if adjacent.rows > 0 => break,
                None => lost = Some(span),
            }
            last = span.last;
            if adjacent.is_full() || lost.is_some() {
                break;
            }
        }
        if lost.is_none() {
            let span = Span { after, last, count: adjacent.rows as u64 };
            self.replace_with_block(video, span, adjacent.records(), PieceSize::Large)?;
        }
        // What stopped short of the head can never grow.
        let is_final = adjacent.is_full() || last < room.record.head || lost.is_some();
        if after == room.unmerged_after() && (is_final || last - after >= FULL_ROWS as u64) {
            room.last_in_full_block = last;
        }
        room.last_in_block = room.last_in_block.max(last);
        Ok(lost)
    }

    /// Makes one block of a room's newest rows of format 1, and indexes their removals. Going from the newest means
    /// that whatever removes a sealed message is in the index.
    ///
    /// It fails at a damaged page. To go past one would give up the sound rows under it, and could renew its checksum.
    pub fn seal_old_rows(&mut self, video: VideoId, pieces: PieceSize) -> Result<Sealed, StoreError> {
        self.edit_room(video, |transaction, room| {
            let last = room.last_old_row;
            let mut adjacent = AdjacentChunks::default();
            while room.has_old_rows() && !adjacent.is_full() {
                let chunk = transaction.chunks(video, room).at(room.last_old_row, Order::NewestFirst)?;
                let span = chunk.span;
                let keys = (video.bytes(), span.after + 1)..=(video.bytes(), span.last);
                match chunk.into_records()? {
                    Some(records) => adjacent.push(records),
                    None if !transaction.tables.read().has_sound_pages(OLD_ROWS.layout, keys)? => {
                        return Err(StoreError::damaged(span.unreadable(video)));
                    }
                    None if adjacent.rows > 0 => break,
                    None => {
                        room.last_old_row = span.after;
                        return Ok(Some(span));
                    }
                }
                room.last_old_row = span.after;
            }
            if adjacent.rows == 0 {
                return Ok(None);
            }
            adjacent.chunks.reverse();
            let mut finder = RemovalFinder::default();
            for record in adjacent.chunks.iter().flat_map(Segment::records) {
                let (cursor, record) = record?;
                if let Some(removal) = finder.in_record(&record)? {
                    transaction.tables.put(&REMOVALS, (video.bytes(), cursor), &encode_row(&removal))?;
                    room.removals += 1;
                }
            }
            let span = Span { after: room.last_old_row, last, count: adjacent.rows as u64 };
            transaction.replace_with_block(video, span, adjacent.records(), pieces)?;
            Ok(None)
        })
    }

    /// Puts a block in the place of the chunks that end within its span.
    pub(super) fn replace_with_block<'a>(
        &mut self,
        video: VideoId,
        span: Span,
        records: impl Iterator<Item = &'a [u8]>,
        pieces: PieceSize,
    ) -> Result<(), StoreError> {
        let block = block::encode(records)?;
        self.delete_chunks(video, span.after + 1..=span.last)?;
        for (piece, number) in block.chunks(pieces as usize).zip(0..) {
            self.tables.add(&BLOCKS, (video.bytes(), span.last, number), &span.prefixed_to(piece))?;
        }
        Ok(())
    }
}
