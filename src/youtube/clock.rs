//! The time in a chat that took place earlier, for its events that have none of their own.

use crate::model::{Message, Timestamp};

/// Follows the messages that bear the time at which they were written.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChatClock {
    time: Option<Timestamp>,
    /// The position in the video at that time.
    offset_ms: Option<u64>,
}

impl ChatClock {
    pub fn note(&mut self, message: &Message) {
        if !message.r#type.is_timed() || message.timestamp == Timestamp::default() {
            return;
        }
        // A live backlog ends with the tickers of older payments, which must not turn the clock back.
        let time = Some(message.timestamp);
        self.time = if message.offset_ms.is_some() { time } else { time.max(self.time) };
        self.offset_ms = message.offset_ms;
    }

    /// Whether it knows when the video began. All of the waiting room is at offset 0, which shows nothing.
    pub fn follows_the_video(&self) -> bool {
        self.offset_ms.is_some_and(|offset| offset > 0)
    }

    /// The time at this position in the video or, without positions, of the last message.
    pub fn time_at(&self, offset_ms: Option<u64>) -> Option<Timestamp> {
        let time = self.time?;
        let Some((from, to)) = self.offset_ms.zip(offset_ms) else { return Some(time) };
        let millis = time.millis().checked_add(to).and_then(|millis| millis.checked_sub(from));
        Some(millis.and_then(Timestamp::from_millis).unwrap_or(time))
    }
}
