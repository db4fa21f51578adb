//! Which messages a stored `delete` or `ban` has removed.

use bincode::{Decode, Encode};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::{Record, StoreError};
use crate::model::{Cursor, Message, MessageType, Timestamp};

/// What one `delete` or `ban` names. Ids are hashed, so that its size does not depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Removal {
    message: Option<u64>,
    author: Option<u64>,
    /// The chat's time at that point.
    time: Timestamp,
}

/// Follows a room's messages, oldest first, and picks out the removals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct RemovalFinder {
    /// Of the last timed message. A ban bears the time of its receipt, which in a replay is long after.
    chat_time: Option<Timestamp>,
}

impl RemovalFinder {
    pub fn in_message(&mut self, message: &Message) -> Option<Removal> {
        self.is_removal(message.r#type, message.timestamp).then(|| Removal {
            message: message.target_id.as_deref().map(hash),
            author: message.target_author_id.as_deref().map(hash),
            time: self.chat_time.unwrap_or(message.timestamp),
        })
    }

    pub fn in_record(&mut self, record: &Record) -> Result<Option<Removal>, StoreError> {
        match self.is_removal(record.r#type, record.timestamp) {
            true => Ok(self.in_message(&record.message()?)),
            false => Ok(None),
        }
    }

    fn is_removal(&mut self, message_type: MessageType, timestamp: Timestamp) -> bool {
        if message_type.is_timed() {
            self.chat_time = Some(timestamp);
        }
        matches!(message_type, MessageType::Delete | MessageType::Ban)
    }
}

/// The removals of one room.
#[derive(Clone, Debug, Default)]
pub struct Removals {
    deleted: HashSet<u64>,
    /// Each author's last ban: its cursor, and the chat's time at that point.
    banned: HashMap<u64, (Cursor, Timestamp)>,
}

impl Removals {
    /// They may come in any order, and more than once.
    pub fn add(&mut self, cursor: Cursor, removal: Removal) {
        self.deleted.extend(removal.message);
        if let Some(author) = removal.author {
            let last = self.banned.entry(author).or_default();
            *last = (cursor, removal.time).max(*last);
        }
    }

    /// Its cursor, and the chat's time at that point.
    pub fn last_ban(&self, author_id: &str) -> Option<(Cursor, Timestamp)> {
        self.banned.get(&hash(author_id)).copied()
    }

    /// A ban removes what its author had written until then. A recovered message was stored out of turn, so there
    /// its time decides.
    pub fn removes(&self, cursor: Cursor, record: &Record) -> bool {
        let is_before = |(ban, time): (Cursor, Timestamp)| match record.flags().is_ok_and(|flags| flags.recovered) {
            true => record.timestamp <= time,
            false => cursor < ban,
        };
        // A pin is a copy of a message, and goes with it.
        let pinned = (record.r#type == MessageType::Pin).then(|| record.message().ok()?.target_id).flatten();
        self.deleted.contains(&hash(record.id))
            || pinned.is_some_and(|id| self.deleted.contains(&hash(&id)))
            || record.author_id.and_then(|author| self.last_ban(author)).is_some_and(is_before)
    }
}

fn hash(id: &str) -> u64 {
    xxh3_64(id.as_bytes())
}
