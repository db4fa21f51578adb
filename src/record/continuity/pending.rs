//! Events on their way to the store. An answer shows that nothing was missed by sharing an item with what is stored.
//! Stretches of chat that do not are held until one does, or else are stored behind a `gap`.

use std::{collections::HashSet, mem};

use crate::{
    model::{Message, MessageType, Timestamp},
    record::dedup::Dedup,
    youtube::{Event, Source, merge},
};

/// What is to be stored.
#[derive(Debug, Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    /// The token that fetched its last items.
    pub anchor: Option<String>,
    /// Something may be missing, though not so probably that a `gap` says so.
    pub may_have_missed: bool,
}

pub struct Pending {
    pub dedup: Dedup,
    pub batch: Batch,
    /// The token that fetched the last stored items. See [`crate::store::RoomRecord::token`].
    pub anchor: Option<String>,
    removed_until: Option<Timestamp>,
    /// Each may have a hole before it.
    held: Vec<Vec<Event>>,
    held_anchor: Option<String>,
}

impl Pending {
    pub fn new(dedup: Dedup, anchor: Option<String>, removed_until: Option<Timestamp>) -> Self {
        Self { dedup, batch: Batch::default(), anchor, removed_until, held: Vec::new(), held_anchor: None }
    }

    pub fn held_items(&self) -> usize {
        self.held.iter().map(|events| count_items(events)).sum()
    }

    /// The time of the last chat message, held or stored.
    pub fn last_time(&self) -> Option<Timestamp> {
        let mut held = self.held.iter().flatten().map(|event| &event.message);
        let last = held.rfind(|message| message.r#type == MessageType::Chat);
        last.map(|message| message.timestamp).or(self.dedup.last_chat_at())
    }

    pub fn reaches_back(&self, events: &[Event]) -> bool {
        self.dedup.overlaps(events) || self.count_removed(events) > 0
    }

    pub fn touches_held(&self, events: &[Event]) -> bool {
        self.held.iter().any(|held| share_an_item(held, events))
    }

    /// The times of the items that follow the last stored one.
    pub fn new_times(&self, events: &[Event]) -> Vec<Timestamp> {
        let items = events[self.count_removed(events)..].iter().filter(|event| event.source == Source::Item);
        let new = items.rev().take_while(|event| !self.dedup.overlaps(std::slice::from_ref(event)));
        let mut times: Vec<_> = new.map(|event| event.message.timestamp).collect();
        times.reverse();
        times
    }

    /// Stores an answer that follows on from the last, or holds it behind that one.
    pub fn follow_on(&mut self, events: Vec<Event>, token: String) {
        let anchor = (count_items(&events) > 0).then_some(token);
        match self.held.last_mut() {
            Some(held) => {
                held.extend(events);
                self.held_anchor = anchor.or(self.held_anchor.take());
            }
            None => self.store(events, anchor),
        }
    }

    /// Keeps an answer that may have a hole before it, joined to those before it that it is known to follow on from.
    /// `anchor` is a token that would fetch its last items, or what follows them.
    pub fn hold(&mut self, mut events: Vec<Event>, anchor: Option<String>) {
        if count_items(&events) > 0 {
            self.held_anchor = anchor.or(self.held_anchor.take());
        }
        let covers_all = self.reaches_back(&events);
        while let Some(earlier) = self.held.pop_if(|earlier| covers_all || are_one_stretch(earlier, &events)) {
            events = merge(earlier, events);
        }
        self.held.push(events);
    }

    /// Stores what was held, each stretch behind a `gap` unless it reaches back or `is_whole_chat`.
    pub fn release(&mut self, is_whole_chat: bool, now: Timestamp) {
        for mut events in mem::take(&mut self.held) {
            let has_hole = !is_whole_chat && count_items(&events) > 0 && !self.reaches_back(&events);
            events.drain(..self.count_removed(&events));
            // A ticker outlasts its item, and has that item's time.
            events.retain(|Event { message, source }| {
                *source != Source::Aside || !message.r#type.is_timed() || Some(message.timestamp) > self.removed_until
            });
            if has_hole {
                self.batch.messages.extend(self.dedup.gap(&events, now));
            }
            self.store(events, None);
        }
        let anchor = self.held_anchor.take();
        self.set_anchor(anchor);
    }

    /// As `release`, for a hole that is in doubt even if nothing has followed it.
    pub fn release_behind_gap(&mut self, now: Timestamp) {
        if self.held_items() == 0 {
            self.gap(now);
        }
        self.release(false, now);
    }

    pub fn gap(&mut self, now: Timestamp) {
        self.batch.messages.extend(self.dedup.gap(&[], now));
    }

    fn store(&mut self, events: Vec<Event>, anchor: Option<String>) {
        self.batch.messages.extend(self.dedup.admit(events));
        self.set_anchor(anchor);
    }

    fn set_anchor(&mut self, anchor: Option<String>) {
        if anchor.is_some() && !self.batch.messages.is_empty() {
            self.anchor.clone_from(&anchor);
            self.batch.anchor = anchor;
        }
    }

    /// How many events at the front were stored once and removed since. Only their time tells them from new ones, and
    /// time can step backwards, so the first newer message ends them.
    fn count_removed(&self, events: &[Event]) -> usize {
        let is_chat = |event: &Event| event.source == Source::Item && event.message.r#type.is_timed();
        let chat = (1..).zip(events).filter(|(_, event)| is_chat(event));
        let removed = chat.take_while(|(_, event)| Some(event.message.timestamp) <= self.removed_until);
        removed.last().map_or(0, |(count, _)| count)
    }
}

pub fn count_items(events: &[Event]) -> usize {
    events.iter().filter(|event| event.source == Source::Item).count()
}

fn item_ids(events: &[Event]) -> HashSet<&str> {
    events.iter().filter(|event| event.source == Source::Item).map(|event| event.message.id.as_str()).collect()
}

fn share_an_item(earlier: &[Event], later: &[Event]) -> bool {
    !item_ids(earlier).is_disjoint(&item_ids(later))
}

/// They share an item, or one has none that a hole could lie beside.
fn are_one_stretch(earlier: &[Event], later: &[Event]) -> bool {
    count_items(earlier) == 0 || count_items(later) == 0 || share_an_item(earlier, later)
}
