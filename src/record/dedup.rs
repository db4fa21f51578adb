//! Decides which events are new. It remembers only stored messages, so the log's tail rebuilds it after a restart.

use std::mem;

use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    model::{Gap, Message, MessageType, Poll, Timestamp, hash},
    youtube::{Event, Source},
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
    pub fn admit(&mut self, events: Vec<Event>) -> Vec<Message> {
        if self.recent.len() >= MEMORY {
            self.older = mem::take(&mut self.recent);
        }
        let repeats_until = self.last_known_item(&events);
        let mut admitted = Vec::with_capacity(events.len());
        for (index, Event { mut message, source }) in events.into_iter().enumerate() {
            // What comes before a stored item has been through here before.
            let is_old = repeats_until.is_some_and(|last| index < last);
            let is_new = match message.r#type {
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

    /// Announces that messages may be missing before `next`. Two in a row would say no more than one.
    /// With nothing after it, it reaches to `now`.
    pub fn gap(&mut self, next: &[Event], now: Timestamp) -> Option<Message> {
        let resumed = next.iter().find(|event| event.source == Source::Item).map(|event| event.message.timestamp);
        let to = resumed.unwrap_or(now);
        let gap = Gap { from: self.last_chat_at.unwrap_or(now).min(to), to };
        let mut message =
            Message { r#type: MessageType::Gap, timestamp: gap.from, gap: Some(gap.into()), ..Message::default() };
        (!self.last_was_gap).then(|| {
            self.enter(&mut message);
            message
        })
    }

    fn enter(&mut self, message: &mut Message) {
        if message.id.is_empty() {
            let subject = (self.last, &message.target_author_id, message.poll.as_deref().map(figures));
            message.id = format!("{}:{:016x}", message.r#type.name(), hash(subject));
        }
        self.remember(message);
    }

    /// Takes note of a stored message.
    pub fn remember(&mut self, message: &Message) {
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
        (self.last, self.last_was_gap) = (content, message.r#type == MessageType::Gap);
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
        figures(poll) != figures(last) && !is_repeat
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

fn key(kind: u8, id: &str) -> u64 {
    xxh3_64_with_seed(id.as_bytes(), kind.into())
}

fn content(message: &Message) -> u64 {
    xxh3_64_with_seed(message.message.as_bytes(), xxh3_64(message.id.as_bytes()))
}

fn figures(poll: &Poll) -> u64 {
    let ratios: Vec<u64> = poll.choices.iter().map(|choice| choice.ratio.unwrap_or(0.0).to_bits()).collect();
    hash((&poll.id, ratios, poll.votes.unwrap_or(0), poll.closed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Choice;

    /// `a1` is item `a1` by author `a`; `a1=x` replaces it; `!a` bans; `?7` is a poll with seven votes; `?.` closes it.
    fn events(script: &str) -> Vec<Event> {
        let event = |word: &str| {
            let (mark, rest) = word.split_at(1);
            let mut message = Message::default();
            let source = match mark {
                "!" => {
                    (message.r#type, message.target_author_id) = (MessageType::Ban, Some(rest.into()));
                    Source::Aside
                }
                "?" => {
                    let choices = if rest == "." { vec![] } else { vec![Choice::default()] };
                    let poll =
                        Poll { id: "p".into(), votes: rest.parse().ok(), closed: rest == ".", choices, question: None };
                    (message.r#type, message.poll) = (MessageType::Poll, Some(poll.into()));
                    Source::Aside
                }
                _ => {
                    let (id, text) = word.split_once('=').unwrap_or((word, ""));
                    message = Message { id: id.into(), message: text.into(), author_id: Some(mark.into()), ..message };
                    message.r#type = if mark == "$" { MessageType::Superchat } else { MessageType::Chat };
                    if text.is_empty() { Source::Item } else { Source::Replacement }
                }
            };
            Event { message, source }
        };
        script.split_whitespace().map(event).collect()
    }

    fn spell(message: &Message) -> String {
        match (&message.target_author_id, &message.poll) {
            (Some(author), _) => format!("!{author}"),
            (_, Some(poll)) => format!("?{}{}", poll.votes.unwrap_or(0), if poll.closed { "." } else { "" }),
            _ if message.replaces => format!("{}={}", message.id, message.message),
            _ => message.id.clone(),
        }
    }

    /// The same must be stored whether or not the server restarts between answers.
    fn assert_stored(answers: &[&str], expected: &str) {
        for restarts in [false, true] {
            let (mut dedup, mut stored) = (Dedup::default(), Vec::<Message>::new());
            for answer in answers {
                if restarts {
                    dedup = Dedup::default();
                    stored.iter().for_each(|message| dedup.remember(message));
                }
                stored.extend(dedup.admit(events(answer)));
            }
            assert_eq!(stored.iter().map(spell).collect::<Vec<_>>().join(" "), expected, "restarts: {restarts}");
            let ids: Vec<_> = stored.iter().filter(|message| !message.replaces).map(|message| &message.id).collect();
            assert_eq!(ids.len(), ids.iter().collect::<std::collections::HashSet<_>>().len());
        }
    }

    #[test]
    fn a_backlog_adds_only_what_is_new() {
        assert_stored(&["a1 b1", "a1 b1 c1 c1"], "a1 b1 c1");
    }

    #[test]
    fn a_ban_is_new_only_after_its_author_wrote_again() {
        assert_stored(&["a1 !a", "!a", "a2", "!a a2", "!a", "b1 !a"], "a1 !a a2 !a b1");
    }

    #[test]
    fn a_replacement_is_stored_when_it_changes_something_and_is_no_payment() {
        assert_stored(&["a1 $1 b1=x", "a1=y a1=z $1=y", "a1=y a1=z b1=x b1"], "a1 $1 b1 a1=y a1=z");
    }

    #[test]
    fn a_poll_is_stored_when_its_figures_change_and_closes_with_its_last_ones() {
        assert_stored(&["a1 ?0 ?0 ?5", "a1 ?0 ?5 ?9", "?. ?9 ?."], "a1 ?0 ?5 ?9 ?9.");
    }

    #[test]
    fn memory_is_bounded_yet_holds_the_whole_of_the_last_answer() {
        let mut dedup = Dedup::default();
        for round in 0..10 {
            let answer: String = (0..2 * MEMORY).map(|n| format!("a{round}-{n} ")).collect();
            assert_eq!(dedup.admit(events(&answer)).len(), 2 * MEMORY);
            assert_eq!(dedup.admit(events(&answer)).len(), 0);
            assert!(dedup.recent.len() + dedup.older.len() <= 4 * MEMORY);
        }
    }
}
