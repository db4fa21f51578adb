//! Pairs the events that have no exact time with those that a room holds.
//!
//! Two of them can be alike in all but their ids, which may differ between sources. So each stored one accounts for
//! one event of the source: that with its id, or else the nearest in time that is like it.

use std::{mem, time::Duration};

use foldhash::{HashMap, HashSet};

use super::hash::hash;
use crate::{
    model::{Message, MessageType, Timestamp},
    record::dedup::is_same_gift,
    youtube::parse,
};

/// How far two sources may differ about an event whose time is known.
const TOLERANCE: Duration = Duration::from_secs(60);
/// How many stored events on either side of a time are tried.
const NEIGHBOURS: usize = 128;
/// Each takes a few hundred bytes. Further ones are matched by id alone.
const MOST_HELD: usize = 250_000;

#[derive(Default)]
pub struct Untimed {
    held: Vec<Held>,
    /// Places in `held`, by type and id.
    by_id: HashMap<u64, usize>,
    /// Places in `held`, by time.
    by_likeness: HashMap<u64, Vec<usize>>,
    /// The stored gift that each of the source's ids was paired with.
    paired: HashMap<String, usize>,
}

struct Held {
    id: Box<str>,
    time: Timestamp,
    /// Otherwise it may be that of its receipt, hours later.
    is_time_known: bool,
    /// Of a gift, after its replacements.
    count: u32,
    gift_name: Box<str>,
    is_recounted: bool,
    pair: Pair,
}

enum Pair {
    None,
    ById,
    /// Kept, since a better match may follow.
    Alike(Box<Message>),
}

impl Untimed {
    pub fn remember(&mut self, message: &Message) {
        let Some(likeness) = likeness(message).filter(|_| self.held.len() < MOST_HELD) else { return };
        let place = *self.by_id.entry(id_key(message)).or_insert(self.held.len());
        if let Some(held) = self.held.get_mut(place) {
            held.count = message.gift_count();
            return;
        }
        self.by_likeness.entry(likeness).or_default().push(place);
        self.held.push(Held {
            id: message.id.as_str().into(),
            time: message.timestamp,
            is_time_known: parse::time_in_id(&message.id) == Some(message.timestamp),
            count: message.gift_count(),
            gift_name: message.gift_name().into(),
            is_recounted: false,
            pair: Pair::None,
        });
    }

    /// Call it once all are remembered.
    pub fn sort(&mut self) {
        self.by_likeness.values_mut().for_each(|places| places.sort_by_key(|place| self.held[*place].time));
    }

    /// Takes out the events that the room holds, and puts back those that turn out to have been paired wrongly.
    pub fn retain_new(&mut self, messages: &mut Vec<Message>) {
        if self.held.is_empty() {
            return;
        }
        let originals = || messages.iter().filter(|message| !message.replaces && likeness(message).is_some());
        let (by_id, others): (Vec<_>, Vec<_>) = originals().partition(|it| self.by_id.contains_key(&id_key(it)));
        let mut unpaired = Vec::new();
        for message in by_id {
            let displaced = self.pair(self.by_id[&id_key(message)], &message.id, Pair::ById);
            unpaired.extend(displaced.and_then(|displaced| self.pair_alike(displaced)));
        }
        unpaired.extend(others.into_iter().filter_map(|message| self.pair_alike(message.clone())));

        let in_batch: HashSet<u64> = originals().map(id_key).collect();
        let is_new: HashSet<u64> = unpaired.iter().map(id_key).collect();
        unpaired.retain(|message| !in_batch.contains(&id_key(message)));
        messages.retain(|message| message.replaces || likeness(message).is_none() || is_new.contains(&id_key(message)));
        messages.splice(..0, unpaired);
        self.retain_recounts(messages);
    }

    /// Gives the event that was paired with it before.
    fn pair(&mut self, place: usize, id: &str, pair: Pair) -> Option<Message> {
        self.paired.insert(id.into(), place);
        let Pair::Alike(displaced) = mem::replace(&mut self.held[place].pair, pair) else { return None };
        self.paired.remove(&displaced.id);
        Some(*displaced)
    }

    /// Gives the event that is left without a match: this one, or one that it displaced.
    fn pair_alike(&mut self, mut message: Message) -> Option<Message> {
        // Each turn pairs a stored event with a nearer one than before, so this ends.
        while let Some(place) = self.nearest_available(&message) {
            message = self.pair(place, &message.id.clone(), Pair::Alike(message.into()))?;
        }
        Some(message)
    }

    fn nearest_available(&self, message: &Message) -> Option<usize> {
        let places = self.by_likeness.get(&likeness(message)?)?;
        let middle = places.partition_point(|place| self.held[*place].time < message.timestamp);
        let near = places.iter().copied().skip(middle.saturating_sub(NEIGHBOURS)).take(2 * NEIGHBOURS);
        let is_available = |held: &Held| match &held.pair {
            _ if held.is_time_known && held.distance(message) > TOLERANCE => false,
            _ if !is_same_gift(&held.gift_name, message.gift_name()) => false,
            Pair::None => true,
            Pair::ById => false,
            Pair::Alike(other) => held.distance(message) < held.distance(other),
        };
        near.filter(|place| is_available(&self.held[*place])).min_by_key(|place| self.held[*place].distance(message))
    }

    /// Of the versions of a gift that the room holds, only the last can be news, and only by its count.
    fn retain_recounts(&mut self, messages: &mut Vec<Message>) {
        let mut seen = HashSet::default();
        messages.reverse();
        messages.retain_mut(|message| {
            let is_recount = message.replaces && message.r#type == MessageType::Jewels;
            let place = || self.paired.get(&message.id).or(self.by_id.get(&id_key(message)));
            let Some(&place) = is_recount.then(place).flatten() else { return true };
            let held = &mut self.held[place];
            let is_news =
                message.gift_count() > held.count || (held.is_recounted && message.gift_count() != held.count);
            if !seen.insert(place) || !is_news {
                return false;
            }
            held.count = message.gift_count();
            held.is_recounted = true;
            message.id = held.id.to_string();
            true
        });
        messages.reverse();
    }
}

impl Held {
    fn distance(&self, message: &Message) -> Duration {
        self.time.abs_diff(message.timestamp)
    }
}

fn id_key(message: &Message) -> u64 {
    hash((message.r#type, &message.id))
}

/// Nothing for what is matched by its time, or by the id of its target.
fn likeness(message: &Message) -> Option<u64> {
    let subject = match message.r#type {
        timed if timed.is_timed() => return None,
        MessageType::Delete | MessageType::Unpin | MessageType::Gap => return None,
        // YouTube words these in one way live, and in another in the replay.
        MessageType::Jewels => "",
        MessageType::Notice if message.kind.as_deref() == Some("mode_change") => "",
        MessageType::Ban => message.target_author_id.as_deref().unwrap_or_default(),
        _ => &message.message,
    };
    let figures = message.poll.as_ref().map(|poll| (poll.votes, poll.closed));
    Some(hash((message.r#type, &message.author, subject, figures)))
}
