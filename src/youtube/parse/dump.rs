//! yt-dlp's `live_chat.json`: one action to a line, bare or in a replay wrapper.

use std::mem;

use super::{
    chat,
    json::{Document, Json},
};
use crate::{
    model::Timestamp,
    youtube::{ChatClock, Event, Unreadable},
};

/// How many events may wait for the first message that has a time.
const MOST_WAITING: usize = 200;

/// Reads the lines of one file, in order.
pub struct Dump {
    /// The time of events in a file that gives none.
    now: Timestamp,
    clock: ChatClock,
    waiting: Vec<Event>,
    is_translated: bool,
}

impl Dump {
    pub fn new(now: Timestamp) -> Self {
        Self { now, clock: ChatClock::default(), waiting: Vec::new(), is_translated: false }
    }

    /// The line's events. Those before the first time in the file come with the line that has it.
    pub fn read_line(&mut self, line: &[u8]) -> Result<Vec<Event>, Unreadable> {
        let document = Document::whole(line)?;
        let key = document.root().typed().key();
        if !key.ends_with(b"Action") && !key.ends_with(b"Command") {
            return Err(Unreadable("not a chat action"));
        }
        let mut events = chat::events([document.root()])?;
        self.is_translated = is_translated(document.root()).unwrap_or(self.is_translated);
        if self.is_translated {
            events.iter_mut().for_each(forget_local_dollars);
        }
        let is_dated = |event: &Event| event.message.r#type.is_timed() && !chat::is_undated(&event.message);
        let has_time = self.clock.time_at(None).is_some() || events.iter().any(is_dated);
        self.waiting.append(&mut events);
        Ok(if has_time || self.waiting.len() > MOST_WAITING { self.flush() } else { Vec::new() })
    }

    /// The events that still wait for a time. Call it after the last line.
    pub fn flush(&mut self) -> Vec<Event> {
        let mut events = mem::take(&mut self.waiting);
        chat::date(&mut events, &mut self.clock, self.now);
        events
    }
}

/// Each item has a menu, whose English label is "Chat actions", and was "Comment actions".
fn is_translated(action: Json) -> Option<bool> {
    let label = action.find("contextMenuAccessibility").next()?.at("accessibilityData.label").str()?;
    Some(!label.ends_with(" actions"))
}

/// Outside English, a bare `$` is the reader's own dollar or peso, and the file does not say where they live.
fn forget_local_dollars(event: &mut Event) {
    if let Some(amount) = event.message.amount.as_mut().filter(|amount| amount.text.starts_with('$')) {
        amount.currency = None;
    }
}
