//! Decides which events are new. It remembers only stored messages, so the log's tail rebuilds it after a restart.

mod jewels;
#[cfg(test)]
mod tests;

use std::{mem, time::Duration};

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use self::jewels::Gifts;
pub(super) use self::jewels::is_same_gift;
use crate::{
    model::{Gap, Message, MessageType, Poll, StableHash, Timestamp},
    youtube::{ChatClock, Event, Source},
};

/// At least this many entries are kept, and always the whole of the last answer. A backlog has about 75.
pub const MEMORY: usize = 3500;

const SILENT_SINCE_BAN: u64 = 0;
const WROTE_SINCE_BAN: u64 = 1;

/// The kinds of fact remembered beside "a message of this type has this id".
#[derive(Clone, Copy)]
enum Fact {
    Banned = 100,
    Replacement,
    PollFigures,
    PollClosed,
}

#[derive(Debug, Default)]
pub struct Dedup {
    recent: HashMap<u64, u64>,
    older: HashMap<u64, u64>,
    poll: Option<Poll>,
    gifts: Gifts,
    clock: ChatClock,
    /// Of the last message. An event without an id gets one made from this, which is unique in the room, and the
    /// same each time that one file is imported.
    last: u64,
    last_was_gap: bool,
    /// YouTube's time on the last chat message.
    last_chat_at: Option<Timestamp>,
}

impl Dedup {
    /// Whether an answer reaches back to something that is stored, which shows that nothing in between was missed.
    pub fn overlaps(&self, events: &[Event]) -> bool {
        self.last_known_item(events).is_some()
    }

    /// Whether it knows a chat message that a backlog could be expected to repeat.
    pub fn has_chat(&self) -> bool {
        self.last_chat_at.is_some()
    }

    /// YouTube's time on the last chat message.
    pub fn last_chat_at(&self) -> Option<Timestamp> {
        self.last_chat_at
    }

    /// The messages of one answer that are to be stored.
    pub fn admit(&mut self, mut events: Vec<Event>) -> Vec<Message> {
        if self.recent.len() >= MEMORY {
            self.older = mem::take(&mut self.recent);
        }
        let repeats_until = self.last_known_item(&events);
        self.date_replayed(&mut events);
        let mut gifts = self.admit_gifts(&events).into_iter().peekable();
        let mut admitted = Vec::with_capacity(events.len());
        for (index, Event { mut message, source }) in events.into_iter().enumerate() {
            // What comes before a stored item has been through here before.
            let is_old = repeats_until.is_some_and(|last| index < last);
            while let Some((_, mut gift)) = gifts.next_if(|(place, _)| *place == index) {
                self.enter(&mut gift);
                admitted.push(gift);
            }
            let is_new = match message.r#type {
                MessageType::Jewels => false,
                MessageType::Ban => self.is_new_ban(&message, is_old),
                MessageType::Poll => self.complete_poll(&mut message, repeats_until.is_some()),
                MessageType::Unpin => self.name_unpin(&mut message),
                _ if source == Source::Replacement => self.mark_replacement(&mut message),
                // A ticker need not say which kind of payment it stands for.
                paid if paid.is_payment() => !self.holds_any(MessageType::is_payment, &message.id),
                _ => !self.holds(message.r#type, &message.id),
            };
            if is_new {
                self.enter(&mut message);
                admitted.push(message);
            }
        }
        admitted
    }

    fn admit_gifts(&mut self, events: &[Event]) -> Vec<(usize, Message)> {
        let mut gifts = mem::take(&mut self.gifts);
        let admitted = gifts.admit(events, |id| self.holds_any(MessageType::is_payment, id));
        self.gifts = gifts;
        admitted
    }

    /// The events of a replay page on which nothing has a time bear that of the download.
    fn date_replayed(&self, events: &mut [Event]) {
        const TOLERANCE: Duration = Duration::from_secs(60);

        if !self.clock.follows_the_video() || events.iter().any(|event| event.message.r#type.is_timed()) {
            return;
        }
        for Event { message, .. } in events.iter_mut().filter(|event| event.message.offset_ms.is_some()) {
            let time = self.clock.time_at(message.offset_ms);
            message.timestamp =
                time.filter(|time| message.timestamp.since(*time) > TOLERANCE).unwrap_or(message.timestamp);
        }
    }

    /// Announces that messages may be missing before `next`. Two in a row would say no more than one.
    /// With nothing after it, it reaches to `now`.
    pub fn gap(&mut self, next: &[Event], now: Timestamp) -> Option<Message> {
        let resumed = next.iter().find(|event| event.source == Source::Item).map(|event| event.message.timestamp);
        let to = resumed.unwrap_or(now);
        let gap = Gap { from: self.clock.time_at(None).unwrap_or(now).min(to), to };
        let mut message =
            Message { r#type: MessageType::Gap, timestamp: gap.from, gap: Some(gap.into()), ..Message::default() };
        (!self.last_was_gap).then(|| {
            self.enter(&mut message);
            message
        })
    }

    fn enter(&mut self, message: &mut Message) {
        if message.id.is_empty() {
            let hash = StableHash::default()
                .number(self.last)
                .optional(message.target_author_id.as_deref(), StableHash::text)
                .optional(message.poll.as_deref().map(figures), StableHash::number);
            message.id = format!("{}:{:016x}", message.r#type.name(), hash.finish());
        }
        self.note(message);
    }

    /// Takes note of a stored message.
    pub fn remember(&mut self, message: &Message) {
        if message.r#type == MessageType::Jewels {
            self.gifts.remember(message);
        }
        self.note(message);
    }

    fn note(&mut self, message: &Message) {
        let content = content(message);
        self.recent.entry(key(message.r#type as u8, &message.id)).or_insert(content);
        if message.replaces {
            self.recent.insert(Fact::Replacement as u64 ^ content, 0);
        }
        if let Some(author) = &message.target_author_id {
            self.recent.insert(key(Fact::Banned as u8, author), SILENT_SINCE_BAN);
        } else if let Some(author) = message.author_id.as_ref().filter(|_| message.r#type != MessageType::Pin)
            && self.get(key(Fact::Banned as u8, author)).is_some()
        {
            self.recent.insert(key(Fact::Banned as u8, author), WROTE_SINCE_BAN);
        }
        if let Some(poll) = message.poll.as_deref() {
            self.recent.insert(Fact::PollFigures as u64 ^ figures(poll), 0);
            if poll.closed {
                self.recent.insert(key(Fact::PollClosed as u8, &poll.id), 0);
            }
            self.poll = Some(poll.clone());
        }
        if message.r#type == MessageType::Chat {
            self.last_chat_at = Some(message.timestamp);
        }
        self.clock.note(message);
        self.last = content;
        self.last_was_gap = message.r#type == MessageType::Gap;
    }

    fn get(&self, key: u64) -> Option<u64> {
        self.recent.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    fn holds(&self, message_type: MessageType, id: &str) -> bool {
        self.get(key(message_type as u8, id)).is_some()
    }

    fn holds_any(&self, is_wanted: fn(MessageType) -> bool, id: &str) -> bool {
        MessageType::NAMED.iter().any(|(message_type, _)| is_wanted(*message_type) && self.holds(*message_type, id))
    }

    fn last_known_item(&self, events: &[Event]) -> Option<usize> {
        events
            .iter()
            .rposition(|Event { message, source }| *source == Source::Item && self.holds(message.r#type, &message.id))
    }

    fn is_new_ban(&self, ban: &Message, is_old: bool) -> bool {
        match self.get(key(Fact::Banned as u8, ban.target_author_id.as_deref().unwrap_or_default())) {
            None => true,
            Some(since) => since == WROTE_SINCE_BAN && !is_old,
        }
    }

    /// A closing names only the poll, so it takes the last figures. Says whether anything changed.
    fn complete_poll(&self, message: &mut Message, may_repeat: bool) -> bool {
        let Some(poll) = message.poll.as_deref_mut() else { return true };
        if self.get(key(Fact::PollClosed as u8, &poll.id)).is_some() {
            return false;
        }
        let Some(last) = self.poll.as_ref().filter(|last| last.id == poll.id) else { return true };
        if poll.closed {
            *poll = Poll { closed: true, ..last.clone() };
            message.message = last.question.clone().unwrap_or_default();
            return true;
        }
        let is_repeat = may_repeat && self.get(Fact::PollFigures as u64 ^ figures(poll)).is_some();
        // Each backlog repeats the poll as it opened. Votes are never taken back.
        let has_votes = |poll: &Poll| poll.choices.iter().any(|choice| choice.ratio > Some(0.0));
        let is_earlier = poll.votes.zip(last.votes).is_some_and(|(votes, before)| votes < before)
            || (has_votes(last) && !has_votes(poll));
        figures(poll) != figures(last) && !is_repeat && !is_earlier
    }

    /// YouTube removes every kind of banner in the same words, and only a pin's removal is an event.
    fn name_unpin(&self, unpin: &mut Message) -> bool {
        use MessageType::{Notice, Raid, Unknown, Unpin};
        let banner = unpin.target_id.as_deref().unwrap_or_default();
        unpin.id = format!("unpin:{banner}");
        !self.holds(Unpin, &unpin.id) && ![Raid, Notice, Unknown].into_iter().any(|other| self.holds(other, banner))
    }

    /// Says whether the replacement brings anything new.
    fn mark_replacement(&self, message: &mut Message) -> bool {
        let content = content(message);
        let original = self.get(key(message.r#type as u8, &message.id));
        message.replaces = self.holds_any(|_| true, &message.id);
        if message.r#type.is_payment() {
            return !self.holds_any(MessageType::is_payment, &message.id);
        }
        original.is_none_or(|original| original != content && self.get(Fact::Replacement as u64 ^ content).is_none())
    }
}

/// Not the other way round: under small seeds, short ids collide.
fn key(kind: u8, id: &str) -> u64 {
    xxh3_64_with_seed(&[kind], xxh3_64(id.as_bytes()))
}

fn content(message: &Message) -> u64 {
    xxh3_64_with_seed(message.message.as_bytes(), xxh3_64(message.id.as_bytes()))
}

fn figures(poll: &Poll) -> u64 {
    let hash = StableHash::default().text(&poll.id).number(poll.choices.len() as u64);
    let hash = poll.choices.iter().fold(hash, |hash, choice| hash.number(choice.ratio.unwrap_or(0.0).to_bits()));
    hash.number(poll.votes.unwrap_or(0)).flag(poll.closed).finish()
}
