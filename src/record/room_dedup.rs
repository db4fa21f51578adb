//! Knows all of a room's messages by hash, and lets through only what it lacks. Imports and repairs go through it.
//!
//! Another source of the same chat may use other ids, so messages are also matched by what they say and when.

mod hash;
mod spilling_set;
mod untimed;

use std::{collections::VecDeque, mem};

use self::{hash::hash, spilling_set::SpillingSet, untimed::Untimed};
use crate::{
    model::{Error, ErrorCode, Message, MessageType, Timestamp, VideoId},
    store::{Log, Record, RoomRecord, Screen, Screening},
};

/// Each takes about 3 bytes of memory, and 16 of a temporary file. The busiest recorded streams have a few million.
const MOST_MESSAGES: usize = 25_000_000;
/// A ban follows soon on what it removes.
const MOST_BANNABLE: usize = 20_000;

pub struct RoomDedup {
    /// Of what the room held, and of what was let through.
    ids: SpillingSet,
    /// What the room held, by author, time and text.
    timed: SpillingSet,
    untimed: Untimed,
    screen: Screen,
    /// While what is let through belongs among the room's messages: the time at which those end.
    filling_until: Option<Timestamp>,
    removed_until: Option<Timestamp>,
    /// The author and id of the last messages that were filled in.
    filled: VecDeque<(u64, Box<str>)>,
}

impl RoomDedup {
    /// If `is_filling`, all that is added counts as recovered. Otherwise only what belongs before the room's end does.
    /// Nothing else may append to the room meanwhile.
    pub async fn load(log: &dyn Log, video: VideoId, record: &RoomRecord, is_filling: bool) -> Result<Self, Error> {
        if record.totals.messages > MOST_MESSAGES as u64 {
            return Err(too_large());
        }
        let mut known = Self {
            ids: SpillingSet::default(),
            timed: SpillingSet::default(),
            untimed: Untimed::default(),
            screen: Screen::new(log.erasures().await?, video, record.erased_until),
            filling_until: is_filling.then_some(Timestamp::MAX),
            removed_until: record.removed_until.filter(|_| is_filling),
            filled: VecDeque::new(),
        };
        let remember = |stored: Record| {
            if stored.r#type.is_timed() {
                let author = stored.author_id.unwrap_or(stored.author);
                known.ids.insert(id_key(stored.r#type, stored.id, stored.flags()?.replaces.then_some(stored.text)));
                known.timed.insert(likeness(stored.r#type, author, stored.timestamp, stored.text));
                known.filling_until = known.filling_until.max(Some(stored.timestamp));
            } else {
                let message = stored.message()?;
                known.ids.insert(key_of(&message));
                known.untimed.remember(&message);
                // Erasing a room's last messages does not move its end.
                let erased_at = (message.r#type == MessageType::Erased).then_some(message.timestamp);
                known.filling_until = known.filling_until.max(erased_at);
            }
            Ok(())
        };
        log.for_each(video, record.removed + 1..=record.head, remember).await?;
        known.untimed.sort();
        Ok(known)
    }

    /// Keeps the messages that the room lacks. Those that fill in its past are marked `recovered`.
    pub fn retain_new(&mut self, messages: &mut Vec<Message>) -> Result<(), Error> {
        if self.ids.len() + messages.len() > MOST_MESSAGES {
            return Err(too_large());
        }
        // The store screens them too, but cannot tell a `delete` of theirs that comes in a later batch.
        let is_filling = self.filling_until.is_some();
        messages.retain(|message| match self.screen.judge(message) {
            Screening::Keep => true,
            Screening::Replace => !is_filling && message.target_id.is_none(),
            Screening::Drop => false,
        });
        self.untimed.retain_new(messages);
        for mut message in mem::replace(messages, Vec::with_capacity(messages.len())) {
            if message.r#type.is_timed() && Some(message.timestamp) >= self.filling_until {
                self.filling_until = None;
            }
            let is_filling = self.filling_until.is_some();
            message.recovered |= is_filling;
            if is_filling && message.r#type == MessageType::Ban {
                messages.extend(self.deletions_for(&message).into_iter().filter(|delete| self.is_new(delete)));
            } else if self.is_new(&message) {
                if let Some(author) = message.author_id.as_deref().filter(|_| is_filling) {
                    self.filled.truncate(MOST_BANNABLE - 1);
                    self.filled.push_front((hash(author), message.id.as_str().into()));
                }
                messages.push(message);
            }
        }
        self.ids.verify().and(self.timed.verify()).map_err(|error| {
            Error::new(ErrorCode::Internal, format!("The server cannot read a temporary file of its own: {error}."))
        })
    }

    /// Stored out of turn, a ban would also remove what its author wrote afterwards. So it names each message instead.
    fn deletions_for(&self, ban: &Message) -> Vec<Message> {
        let banned = hash(ban.target_author_id.as_deref().unwrap_or_default());
        let delete = |(_, id): &(u64, Box<str>)| Message {
            r#type: MessageType::Delete,
            id: format!("delete:{id}"),
            target_id: Some(id.clone()),
            target_author_id: None,
            ..ban.clone()
        };
        self.filled.iter().rev().filter(|(author, _)| *author == banned).map(delete).collect()
    }

    fn is_new(&mut self, message: &Message) -> bool {
        let is_filling = self.filling_until.is_some();
        let is_wanted = match message.r#type {
            // These say how things stood at one moment. Appended later they would be wrong.
            MessageType::Poll | MessageType::Gap => !is_filling,
            // It holds nothing, and the room may have the message in whose place it stands.
            MessageType::Erased => !is_filling,
            MessageType::Delete | MessageType::Unpin => !is_filling || self.has_target_of(message),
            // A gift's count can come back to an earlier one.
            MessageType::Jewels if message.replaces => return true,
            timed if timed.is_timed() => {
                let author = message.author_id.as_deref().unwrap_or(&message.author);
                !self.timed.contains(&likeness(timed, author, message.timestamp, &message.message))
                    && Some(message.timestamp) > self.removed_until
            }
            _ => true,
        };
        is_wanted && self.ids.insert(key_of(message))
    }

    /// A removal that names an id of the other source would be stored twice, and remove nothing.
    fn has_target_of(&self, removal: &Message) -> bool {
        let is_stored =
            |id| MessageType::NAMED.iter().any(|(message_type, _)| self.ids.contains(&id_key(*message_type, id, None)));
        removal.target_id.as_deref().is_some_and(is_stored)
    }
}

fn key_of(message: &Message) -> u64 {
    id_key(message.r#type, &message.id, message.replaces.then_some(&message.message))
}

/// A replacement shares its id, and differs by its text. A ticker need not say which kind of payment it stands for.
fn id_key(message_type: MessageType, id: &str, replacement: Option<&str>) -> u64 {
    hash(((!message_type.is_payment()).then_some(message_type), id, replacement))
}

/// The words of a payment can be YouTube's, in the language of whoever asked.
fn likeness(message_type: MessageType, author: &str, time: Timestamp, text: &str) -> u64 {
    hash((message_type, author, time, (message_type == MessageType::Chat).then_some(text)))
}

fn too_large() -> Error {
    Error::new(ErrorCode::TooLarge, format!("Import and repair work on rooms of up to {MOST_MESSAGES} messages."))
}
