//! A room's most recent messages, as frames, so that viewers who keep up never touch the log.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use parking_lot::Mutex;

use super::frames::{EventId, Piece, Pieces, write_message};
use crate::model::{Cursor, Message, MessageType, TypeSet, VideoId, write_json};

/// The most that one write carries, and so about the most that a stalled viewer pins.
const WRITE_BYTES: usize = 256 << 10;
const WRITE_PIECES: usize = 128;
const WINDOW_BYTES: usize = 256 << 10;
/// A burst may stretch the window until the next commit, or every viewer would read it from the store.
const BURST_BYTES: usize = 4 << 20;
/// Other selections of one batch that are kept for the next viewer who wants the same.
const KEPT_SELECTIONS: usize = 4;

/// Which frames a viewer wants, and how it wants their ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub types: TypeSet,
    pub id_prefix: Option<VideoId>,
}

/// Consecutive messages.
#[derive(Debug)]
pub struct Batch {
    /// The cursor before its first message.
    after: Cursor,
    whole: Arc<Piece>,
    /// Each message's type, and where its JSON is in `whole`.
    index: Vec<(MessageType, Range<usize>)>,
    /// It has a removal, which a backfill from here on must heed, or a recovered message, which may follow its own.
    may_hold_deleted: bool,
    selected: Mutex<VecDeque<(Cursor, Selection, Arc<Piece>)>>,
}

impl Batch {
    /// Encodes messages whose last has the cursor `head`.
    pub fn encode(messages: &[Message], head: Cursor) -> Vec<Arc<Self>> {
        let mut batches = Vec::new();
        let mut frames = Vec::with_capacity(messages.len().min(500) * 512);
        let mut index = Vec::new();
        let mut may_hold_deleted = false;
        for (message, cursor) in messages.iter().zip(head + 1 - messages.len() as u64..) {
            write_message(&mut frames, EventId(None, cursor), |out| {
                let start = out.len();
                write_json(out, message);
                index.push((message.r#type, start..out.len()));
            });
            may_hold_deleted |= message.recovered || matches!(message.r#type, MessageType::Delete | MessageType::Ban);
            if cursor == head || frames.len() >= WRITE_BYTES {
                batches.push(Arc::new(Self {
                    after: cursor - index.len() as u64,
                    whole: Piece::new(&frames),
                    index: index.split_off(0),
                    may_hold_deleted: std::mem::take(&mut may_hold_deleted),
                    selected: Mutex::default(),
                }));
                frames.clear();
            }
        }
        batches
    }

    fn last(&self) -> Cursor {
        self.after + self.index.len() as u64
    }

    fn select(&self, after: Cursor, selection: Selection) -> Arc<Piece> {
        if after == self.after && selection == Selection::default() {
            return self.whole.clone();
        }
        let mut selected = self.selected.lock();
        if let Some((.., piece)) = selected.iter().find(|kept| (kept.0, kept.1) == (after, selection)) {
            return piece.clone();
        }
        let mut frames = Vec::new();
        for ((message_type, json), cursor) in self.index.iter().zip(self.after + 1..) {
            if cursor > after && selection.types.contains(*message_type) {
                let id = EventId(selection.id_prefix, cursor);
                write_message(&mut frames, id, |out| out.extend_from_slice(&self.whole.plain()[json.clone()]));
            }
        }
        let piece = Piece::new(&frames);
        selected.truncate(KEPT_SELECTIONS - 1);
        selected.push_front((after, selection, piece.clone()));
        piece
    }
}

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
        self.bytes += new.iter().map(|batch| batch.whole.plain().len()).sum::<usize>();
        self.batches.extend(new);
        loop {
            let is_spare = |oldest: &mut Arc<Batch>| {
                self.bytes > if oldest.after < first_new { WINDOW_BYTES } else { BURST_BYTES }
            };
            let Some(oldest) = self.batches.pop_front_if(is_spare) else { return };
            self.bytes -= oldest.whole.plain().len();
        }
    }

    /// The cursor before the last `count` messages of the wanted types. `None` if the window does not hold them, or
    /// if one of them may have been deleted.
    pub fn backfill_start(&self, head: Cursor, mut count: u64, types: TypeSet) -> Option<Cursor> {
        let mut start = head;
        let mut unread = head;
        for batch in self.batches.iter().rev() {
            if count == 0 || batch.last() != unread || batch.may_hold_deleted {
                break;
            }
            for (message_type, _) in batch.index.iter().rev() {
                unread -= 1;
                if count > 0 && types.contains(*message_type) {
                    start = unread;
                    count -= u64::from(types.counts(*message_type));
                }
            }
        }
        (count == 0 || unread == 0).then_some(start)
    }

    /// Adds one write's worth of frames after `cursor`, and gives the cursor that they lead to. `None` if the window
    /// does not reach back that far.
    pub fn read(&self, mut cursor: Cursor, selection: Selection, pieces: &mut Pieces) -> Option<Cursor> {
        let first = self.batches.partition_point(|batch| batch.last() <= cursor);
        self.batches.get(first).filter(|batch| batch.after <= cursor)?;
        let mut bytes = 0;
        for batch in self.batches.range(first..) {
            let piece = batch.select(cursor, selection);
            cursor = batch.last();
            bytes += piece.plain().len();
            if !piece.plain().is_empty() {
                pieces.push(piece);
            }
            if bytes >= WRITE_BYTES || pieces.len() >= WRITE_PIECES {
                break;
            }
        }
        Some(cursor)
    }
}
