//! What follows from going back to a backup: cursors leap past all that the lost history can have used.

use std::time::Duration;

use bincode::{Decode, Encode};

use super::{Change, Edit, RoomRecord};
use crate::model::{Cursor, Gap, Message, MessageType, Timestamp};

/// Only the clock can tell a second restore of one backup how far the first one got. It counts from 2026, which
/// keeps cursors to the 15 digits that a spreadsheet holds.
const CLOCK_START_MS: u64 = 1_767_225_600_000;
const CURSORS_PER_MS: u64 = 100;
/// More than any room holds, for a clock that is behind.
const SHORTEST_LEAP: u64 = 1 << 32;
/// A clock that is far ahead must not take cursors past what JavaScript can count.
const HIGHEST_BY_CLOCK: u64 = 1 << 52;
/// After this, a chat that the backup does not know is taken to be one that the lost history did not know either.
const UNKNOWN_ROOMS_LEAP_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Restore {
    pub at: Timestamp,
    /// Above every cursor of the lost history. Zero in a store that was never restored.
    pub floor: Cursor,
}

/// Where a change's messages go. By default they follow the head.
#[derive(Debug, Default)]
pub struct Leap {
    /// Their cursors are above this one.
    pub floor: Cursor,
    /// To be stored before them.
    pub gap: Option<Message>,
}

impl Restore {
    /// The restore that follows this one.
    pub fn next(self, now: Timestamp) -> Self {
        let by_clock = now.millis().saturating_sub(CLOCK_START_MS) * CURSORS_PER_MS;
        Self { at: now, floor: by_clock.min(HIGHEST_BY_CLOCK).max(self.floor + SHORTEST_LEAP) }
    }

    /// For the first messages that a room takes after the restore. They leap if the lost history may have given their
    /// cursors to others. That goes for a replay or a file too, as the lost history may have had the chat another way.
    pub fn leap(self, room: &RoomRecord, change: &Change) -> Leap {
        let Some(first) = change.messages.first().map(|message| message.timestamp) else { return Leap::default() };
        let mut edited = room.clone();
        change.edit(&mut edited, room.head);
        // A file may start anywhere in its chat.
        let is_from_start = edited.unbroken || (edited.replay && !change.edits.contains(&Edit::Imported));
        let is_new_chat = is_from_start && first > self.at;
        if room.head == 0 && (is_new_chat || Timestamp::now().since(self.at) >= UNKNOWN_ROOMS_LEAP_FOR) {
            return Leap::default();
        }
        // A gap says that messages may be missing, and would keep the room from being complete.
        let misses_nothing = (edited.replay && room.last_message_at.is_none()) || (room.complete && edited.complete);
        let from = room.last_message_at.map_or(first, |last| last.min(first));
        let gap = (!misses_nothing).then(|| gap(format!("gap-restore-{}", self.floor), from, first));
        Leap { floor: self.floor.max(room.head), gap }
    }
}

/// A gap of the store's own making.
pub(super) fn gap(id: String, from: Timestamp, to: Timestamp) -> Message {
    Message { r#type: MessageType::Gap, id, timestamp: to, gap: Some(Gap { from, to }.into()), ..Message::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_floor_is_far_above_the_last_and_under_2_to_the_53_whatever_the_clock_says() {
        let today = Timestamp::from_millis(1_800_000_000_000).unwrap();
        let mut restore = Restore::default();
        for now in [Timestamp::default(), today, Timestamp::default(), Timestamp::MAX, today] {
            let next = restore.next(now);
            assert!(next.floor >= restore.floor + SHORTEST_LEAP && next.floor < 1 << 53);
            restore = next;
        }
    }
}
