//! A room's most recent messages, as frames, so that viewers who keep up never touch the log.

use std::{collections::VecDeque, sync::Arc};

use super::{
    batch::Batch,
    frames::{Pieces, WRITE_BYTES, WRITE_PIECES},
    selection::Selection,
};
use crate::model::Cursor;

const WINDOW_BYTES: usize = 256 << 10;
/// A burst may stretch the window until the next commit, or every viewer would read it from the store.
const BURST_BYTES: usize = 4 << 20;

#[derive(Debug, Default)]
pub struct Window {
    batches: VecDeque<Arc<Batch>>,
    bytes: usize,
}

impl Window {
    pub fn extend(&mut self, new: Vec<Arc<Batch>>) {
        let Some(first_new) = new.first().map(|batch| batch.after) else { return };
        if self.batches.back().is_some_and(|last| last.last() != first_new) {
            *self = Self::default();
        }
        self.bytes += new.iter().map(|batch| batch.size()).sum::<usize>();
        self.batches.extend(new);
        loop {
            let is_spare = |oldest: &mut Arc<Batch>| {
                self.bytes > if oldest.after < first_new { WINDOW_BYTES } else { BURST_BYTES }
            };
            let Some(oldest) = self.batches.pop_front_if(is_spare) else { return };
            self.bytes -= oldest.size();
        }
    }

    /// The cursor before the last `count` messages of the wanted types. `None` if the window does not hold them, or
    /// if one of them may have been deleted.
    pub fn backfill_start(&self, head: Cursor, mut count: u64, selection: &Selection) -> Option<Cursor> {
        let mut start = head;
        let mut unread = head;
        for batch in self.batches.iter().rev() {
            if count == 0 || batch.last() != unread || batch.may_hold_deleted {
                break;
            }
            for message_type in batch.types().rev() {
                unread -= 1;
                if count > 0 && selection.types.contains(message_type) {
                    start = unread;
                    count -= u64::from(selection.counts(message_type));
                }
            }
        }
        (count == 0 || unread == 0).then_some(start)
    }

    /// Adds one write's worth of frames after `cursor`, and gives the cursor that they lead to. `None` if the window
    /// does not reach back that far.
    pub fn read(&self, mut cursor: Cursor, selection: &Selection, pieces: &mut Pieces) -> Option<Cursor> {
        let first = self.batches.partition_point(|batch| batch.last() <= cursor);
        self.batches.get(first).filter(|batch| batch.after <= cursor)?;
        let mut bytes = 0;
        for batch in self.batches.range(first..) {
            let piece = batch.select(cursor, selection);
            cursor = batch.last();
            bytes += piece.as_ref().map_or(0, |piece| piece.plain().len());
            pieces.extend(piece);
            if bytes >= WRITE_BYTES || pieces.len() >= WRITE_PIECES {
                break;
            }
        }
        Some(cursor)
    }
}
