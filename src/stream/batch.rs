//! The messages of one commit to one room, as frames that every viewer shares.

use std::{
    collections::VecDeque,
    ops::Range,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use super::{
    frames::{Piece, WRITE_BYTES, write_message},
    selection::{REMOVALS, Selection},
};
use crate::model::{Cursor, Message, MessageType, TypeSet, VideoId, write_json};

/// Other selections of one batch that are kept for the next viewer who wants the same.
const KEPT_SELECTIONS: usize = 4;

/// Consecutive messages.
#[derive(Debug)]
pub struct Batch {
    /// The cursor before its first message.
    pub after: Cursor,
    whole: Arc<Piece>,
    /// Each message's type, and where its frame is in `whole`.
    index: Vec<(MessageType, Range<usize>)>,
    /// It has a removal, which a backfill from here on must heed, or a recovered message, which may follow its own.
    pub may_hold_deleted: bool,
    selected: Mutex<VecDeque<(Cursor, TypeSet, Arc<Piece>)>>,
    /// Read back from the frames, for the first viewer who searches them.
    messages: OnceLock<Vec<Message>>,
}

impl Batch {
    /// Encodes messages whose last has the cursor `head`. With a video, the frames are those of a merged stream.
    pub fn encode(messages: &[Message], head: Cursor, video: Option<VideoId>) -> Vec<Arc<Self>> {
        let mut batches = Vec::new();
        let mut frames = Vec::with_capacity(messages.len().min(500) * 512);
        let mut index = Vec::new();
        let mut may_hold_deleted = false;
        for (message, cursor) in messages.iter().zip(head + 1 - messages.len() as u64..) {
            let start = frames.len();
            write_message(&mut frames, video, cursor, |out| write_json(out, message));
            index.push((message.r#type, start..frames.len()));
            may_hold_deleted |= message.recovered || REMOVALS.contains(&message.r#type);
            if cursor == head || frames.len() >= WRITE_BYTES {
                batches.push(Arc::new(Self {
                    after: cursor - index.len() as u64,
                    whole: Piece::new(&frames),
                    index: index.split_off(0),
                    may_hold_deleted: std::mem::take(&mut may_hold_deleted),
                    selected: Mutex::default(),
                    messages: OnceLock::new(),
                }));
                frames.clear();
            }
        }
        batches
    }

    pub fn last(&self) -> Cursor {
        self.after + self.index.len() as u64
    }

    pub fn size(&self) -> usize {
        self.whole.plain().len()
    }

    pub fn types(&self) -> impl DoubleEndedIterator<Item = MessageType> {
        self.index.iter().map(|(message_type, _)| *message_type)
    }

    /// The wanted frames that follow a cursor, if there are any.
    pub fn select(&self, after: Cursor, selection: &Selection) -> Option<Arc<Piece>> {
        let after = after.max(self.after);
        if after == self.after && selection.takes_all() {
            return Some(self.whole.clone());
        }
        let piece = if selection.is_search() { self.copy(after, selection) } else { self.shared(after, selection) };
        Some(piece).filter(|piece| !piece.plain().is_empty())
    }

    fn shared(&self, after: Cursor, selection: &Selection) -> Arc<Piece> {
        let mut selected = self.selected.lock();
        if let Some((.., piece)) = selected.iter().find(|kept| (kept.0, kept.1) == (after, selection.types)) {
            return piece.clone();
        }
        let piece = self.copy(after, selection);
        selected.truncate(KEPT_SELECTIONS - 1);
        selected.push_front((after, selection.types, piece.clone()));
        piece
    }

    fn copy(&self, after: Cursor, selection: &Selection) -> Arc<Piece> {
        let mut frames = Vec::new();
        for (place, (message_type, frame)) in self.index.iter().enumerate().skip((after - self.after) as usize) {
            if selection.takes_message(*message_type, || &self.messages()[place]) {
                frames.extend_from_slice(&self.whole.plain()[frame.clone()]);
            }
        }
        Piece::new(&frames)
    }

    fn messages(&self) -> &[Message] {
        let read = |(_, frame): &(_, Range<usize>)| {
            let frame = &self.whole.plain()[frame.clone()];
            let data = memchr::memchr(b'{', frame).map_or(frame, |start| &frame[start..]);
            serde_json::from_slice(data).unwrap_or_default()
        };
        self.messages.get_or_init(|| self.index.iter().map(read).collect())
    }
}
