//! Who has been erased, and which messages that covers. People and their names are kept only as hashes.

use std::collections::{BTreeMap, BTreeSet};

use bincode::{Decode, Encode};
use sha2::{Digest, Sha256};

use crate::model::{ChannelId, Message, MessageType, Timestamp, VideoId};
use crate::store::{
    Row, StoreError,
    rows::{decode_row, encode_row},
};

/// A handle counts once, and any other name once for each room.
const MOST_NAMES: usize = 2000;
const CHANNEL_ID_LEN: usize = 24;

type Hash = [u8; 16];

/// It is one row, so that a change reads it in one step. Every version of it can be merged with every other.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Erasures {
    people: BTreeMap<Hash, Person>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
struct Person {
    /// How often they have been erased.
    round: u32,
    /// What they write later is kept.
    until: Timestamp,
    /// Gifts name a person without their id.
    names: BTreeSet<Hash>,
    /// Until then, an event that names them and has no time of its own is taken for a repeat.
    has_written_since: bool,
    /// Every room has been gone through.
    is_done: bool,
}

impl Row for Erasures {
    const KIND: &str = "erasures";
}

impl Erasures {
    /// Of the one row.
    pub const NAME: &str = "all";

    pub fn decode(row: Option<&[u8]>) -> Result<Self, StoreError> {
        Ok(row.map(decode_row).transpose()?.unwrap_or_default())
    }

    pub fn is_empty(&self) -> bool {
        self.people.is_empty()
    }

    /// A list of just this author, who is now to be erased, or erased again.
    pub(in crate::store) fn begin(&self, author_id: &str, now: Timestamp) -> Self {
        let id = hash(&[author_id]);
        let before = self.people.get(&id).cloned().unwrap_or_default();
        let round = before.round.saturating_add(1);
        let person = Person { round, until: now.max(before.until), names: before.names, ..Person::default() };
        Self { people: [(id, person)].into() }
    }

    pub fn count(&self) -> usize {
        self.people.len()
    }

    /// Those of this list whom a store with the list `stored` has not erased as far, as people who are now to be erased.
    pub fn lacking_in(&self, stored: &Self) -> Self {
        let lacking = self.people.iter().filter_map(|(id, person)| {
            let round = match stored.people.get(id) {
                Some(known) if known.until < person.until => person.round.max(known.round.saturating_add(1)),
                // A backup from the middle of the erasure, or one whose catching up was cut short.
                Some(known) if known.round == person.round && person.is_done && !known.is_done => person.round,
                Some(_) => return None,
                None => person.round,
            };
            Some((*id, Person { round, is_done: false, ..person.clone() }))
        });
        Self { people: lacking.collect() }
    }

    /// Those whose erasure was cut short, or is under way.
    pub fn unfinished(mut self) -> Self {
        self.people.retain(|_, person| !person.is_done);
        self
    }

    pub(in crate::store) fn set_done(&mut self) {
        self.people.values_mut().for_each(|person| person.is_done = true);
    }

    pub(in crate::store) fn extend_until(&mut self, time: Timestamp) {
        self.people.values_mut().for_each(|person| person.until = person.until.max(time));
    }

    /// The row that merging this into `row` leaves.
    pub fn merged_into(&self, row: Option<&[u8]>) -> Result<Vec<u8>, StoreError> {
        let mut all = Self::decode(row)?;
        all.merge(self);
        Ok(encode_row(&all))
    }

    pub fn merge(&mut self, other: &Self) {
        for (id, other) in &other.people {
            let person = self.people.entry(*id).or_default();
            if other.round > person.round {
                person.round = other.round;
                person.has_written_since = false;
                person.is_done = false;
            }
            if other.round == person.round {
                person.has_written_since |= other.has_written_since;
                person.is_done |= other.is_done;
            }
            person.until = person.until.max(other.until);
            other.names.iter().for_each(|name| _ = person.add_name(*name));
        }
    }

    /// Takes note of the name of an erased author, and says whether the message is by one or bans one.
    pub(in crate::store) fn learn_name(&mut self, video: VideoId, message: &Message) -> bool {
        if let Some(person) = self.author_of(message) {
            person.add_name(name_hash(video, &message.author));
            return true;
        }
        message.target_author_id.as_deref().is_some_and(|id| self.has_author(id))
    }

    /// Takes note of a message that is about to be stored, and says whether the list has changed.
    pub(in crate::store) fn note_new(&mut self, video: VideoId, message: &Message) -> bool {
        match self.author_of(message) {
            Some(person) if message.timestamp <= person.until => person.add_name(name_hash(video, &message.author)),
            Some(person) => !std::mem::replace(&mut person.has_written_since, true),
            None => false,
        }
    }

    fn author_of(&mut self, message: &Message) -> Option<&mut Person> {
        self.people.get_mut(&hash(&[message.author_id.as_deref()?]))
    }

    pub(in crate::store) fn has_author(&self, id: &str) -> bool {
        self.people.contains_key(&hash(&[id]))
    }

    /// Whether the message is by an erased person, or is an event that names one.
    pub fn covers(&self, video: VideoId, message: &Message) -> bool {
        if self.is_empty() {
            return false;
        }
        let is_undated = may_bear_time_of_receipt(message);
        let is_in_time =
            |person: &Person| message.timestamp <= person.until || (is_undated && !person.has_written_since);
        let has_id = |id: &str| self.people.get(&hash(&[id])).is_some_and(is_in_time);
        let has_name = |name: &str| {
            let name = name_hash(video, name);
            name.is_some_and(|name| self.people.values().any(|it| it.names.contains(&name) && is_in_time(it)))
        };
        ids_in(message).any(has_id) || names_in(message).any(has_name)
    }
}

impl Person {
    fn add_name(&mut self, name: impl Into<Option<Hash>>) -> bool {
        name.into().is_some_and(|name| self.names.len() < MOST_NAMES && self.names.insert(name))
    }
}

/// YouTube gives these no time, or not always. So a backlog that repeats one makes it look new.
pub(super) fn may_bear_time_of_receipt(message: &Message) -> bool {
    !message.r#type.is_timed() && !matches!(message.r#type, MessageType::Jewels | MessageType::Pin)
}

fn ids_in(message: &Message) -> impl Iterator<Item = &str> {
    let raw = message.raw.as_ref().map_or("", |raw| raw.get());
    let in_raw = raw.match_indices("UC").filter_map(|(start, _)| raw.get(start..start + CHANNEL_ID_LEN));
    let own = [message.author_id.as_deref(), message.target_author_id.as_deref()];
    own.into_iter().flatten().chain(in_raw.filter(|id| ChannelId::exact(id).is_some())).chain(strings_in(message))
}

/// What other people write in the chat stays theirs, even if it mentions the person.
fn names_in(message: &Message) -> impl Iterator<Item = &str> {
    use MessageType::{GiftReceived, Notice, Pin, Raid, Unknown};
    let named = [
        message.author_id.is_none().then_some(message.author.as_str()),
        message.gift.as_ref().and_then(|gift| gift.from.as_deref()),
        message.raid.as_ref().and_then(|raid| raid.channel.as_deref()),
    ];
    let is_event = matches!(message.r#type, GiftReceived | Notice | Pin | Raid | Unknown);
    let texts = is_event.then_some(message.message.as_str()).into_iter().chain(strings_in(message));
    named.into_iter().flatten().chain(strings_in(message)).chain(texts.flat_map(handles_in))
}

/// Those of an `unknown` item's JSON, and what lies between them.
fn strings_in(message: &Message) -> impl Iterator<Item = &str> {
    message.raw.iter().flat_map(|raw| raw.get().split('"'))
}

fn handles_in(text: &str) -> impl Iterator<Item = &str> {
    let ends_handle = |c: char| c.is_whitespace() || (c.is_ascii_punctuation() && !"_-.".contains(c));
    text.match_indices('@').map(move |(start, _)| {
        // No handle is longer, and a text of nothing but signs must not take for ever.
        let rest = text[start + 1..].chars().take(64).take_while(|c| !ends_handle(*c));
        text[start..start + 1 + rest.map(char::len_utf8).sum::<usize>()].trim_end_matches('.')
    })
}

/// A handle is one person's everywhere. Any other name is shared by many, so it counts only in rooms where they used it.
fn name_hash(video: VideoId, name: &str) -> Option<Hash> {
    let room = if name.starts_with('@') { "" } else { video.as_str() };
    (!name.is_empty()).then(|| hash(&[room, name]))
}

fn hash(parts: &[&str]) -> Hash {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0xFF]);
    }
    *hasher.finalize().first_chunk().expect("a digest has 32 bytes")
}
