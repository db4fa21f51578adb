//! Files of chat with one event to a line: yt-dlp's actions, bare or in a replay wrapper, or chat-downloader's messages.

use std::mem;

use super::{
    chat,
    downloader::{self, Downloader},
    json::{Document, Json},
    token,
};
use crate::{
    model::{ChannelId, Timestamp, VideoId},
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
    downloader: Downloader,
}

impl Dump {
    pub fn new(now: Timestamp) -> Self {
        Self {
            now,
            clock: ChatClock::default(),
            waiting: Vec::new(),
            is_translated: false,
            downloader: Downloader::default(),
        }
    }

    /// The line's events. Those before the first time in the file come with the line that has it.
    pub fn read_line(&mut self, line: &[u8]) -> Result<Vec<Event>, Unreadable> {
        let document = Document::whole(line)?;
        let key = document.root().typed().key();
        let mut events = match () {
            () if key.ends_with(b"Action") || key.ends_with(b"Command") => chat::events([document.root()])?,
            () if downloader::is_message(document.root()) => Vec::from_iter(self.downloader.read(document.root())?),
            () => return Err(Unreadable("not a chat action")),
        };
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

/// The video and channel in which the first message of a yt-dlp file was written. `head` may end anywhere.
pub fn origin_of_dump(head: &[u8]) -> Option<(VideoId, ChannelId)> {
    const KEY: &[u8] = b"\"liveChatItemContextMenuEndpoint\":";

    let menu = Document::leading(&head[memchr::memmem::find(head, KEY)? + KEY.len()..]).ok()?;
    token::origin(&menu.root().at("params").str()?)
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
