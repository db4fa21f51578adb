//! Keeps erased people out of what is added to a room.

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::list::{Erasures, may_bear_time_of_receipt};
use crate::model::{Message, MessageType, StableHash, Tally, Timestamp, VideoId};

const MOST_REMEMBERED: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screening {
    Keep,
    /// An `erased` message is to be stored in its place.
    Replace,
    /// The room may have one for it already.
    Drop,
}

/// Follows one room's messages in their order.
pub struct Screen {
    erasures: Erasures,
    video: VideoId,
    erased_until: Option<Timestamp>,
    /// For a replay's page: the furthest offset of the pages before it.
    read_to_ms: Option<u64>,
    /// Hashes of the ids that were not kept, which a `delete` or `unpin` would repeat.
    ids: HashSet<u64>,
}

impl Screen {
    /// `erased_until` is that of the room's record.
    pub fn new(erasures: Erasures, video: VideoId, erased_until: Option<Timestamp>) -> Self {
        Self { erasures, video, erased_until, read_to_ms: None, ids: HashSet::default() }
    }

    /// A replay is in the order of its offsets, though not of its times. So nothing beyond this offset is a repeat.
    pub fn for_page_after(self, offset_ms: u64) -> Self {
        Self { read_to_ms: Some(offset_ms), ..self }
    }

    pub fn judge(&mut self, message: &Message) -> Screening {
        let is_covered = self.erasures.covers(self.video, message);
        if is_covered && self.ids.len() < MOST_REMEMBERED {
            self.ids.insert(id_hash(&message.id));
        }
        let refers_to_one = message.target_id.as_deref().is_some_and(|id| self.ids.contains(&id_hash(id)));
        match is_covered || refers_to_one {
            false => Screening::Keep,
            true if message.recovered || self.may_be_repeat(message) => Screening::Drop,
            true => Screening::Replace,
        }
    }

    /// Another source gives the same event another id, so only its offset or its time can show that it is none.
    fn may_be_repeat(&self, message: &Message) -> bool {
        if self.read_to_ms.is_some_and(|read_to| message.offset_ms > Some(read_to)) {
            return false;
        }
        self.erased_until.is_some_and(|until| message.timestamp <= until || may_bear_time_of_receipt(message))
    }
}

pub fn id_hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}

/// What is left of a message. Its id is made from its place in the room, since one made from the old id could be traced.
pub fn erased(message: &Message, place: u64) -> Message {
    let id = StableHash::default().number(message.timestamp.millis()).number(place).finish();
    Message {
        r#type: MessageType::Erased,
        id: format!("erased:{id:016x}"),
        timestamp: message.timestamp,
        tally: Some(message.tally()).filter(|tally| *tally != Tally::default()).map(Box::new),
        private: message.private,
        offset_ms: message.offset_ms,
        recovered: message.recovered,
        ..Message::default()
    }
}
