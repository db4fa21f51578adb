//! Counts each Jewels gift once, however YouTube tells of it.
//!
//! A gift comes as an item, a card, or both under one id. In a combo the card's count grows, and the further gifts may
//! or may not be items of their own. So a combo's first message stands for all that no other message does, and is
//! replaced when that number changes. A count of 1 is left out, except where a combo begins right after another: a
//! restart has only that to tell the two apart.

#[cfg(test)]
mod tests;

use std::{collections::VecDeque, time::Duration};

use crate::{
    model::{Gift, Message, MessageType},
    youtube::Event,
};

const MOST_REMEMBERED: usize = 256;
/// The gifts of a combo are a few seconds apart.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Gifts {
    recent: VecDeque<SeenGift>,
}

#[derive(Debug)]
struct SeenGift {
    /// After all replacements.
    message: Message,
    /// The highest count on its cards, or 0 if it had none.
    announced: u32,
    begins_combo: bool,
    /// Earlier gifts of its combo that are no longer remembered.
    forgotten: u32,
    change: Option<Change>,
}

/// Made by the answer that is being admitted.
#[derive(Debug)]
struct Change {
    /// Of the first event that caused it.
    index: usize,
    stored: Option<Message>,
}

impl Gifts {
    /// The messages that an answer's gifts add or replace, each with the index of the event whose place it takes.
    pub fn admit(&mut self, events: &[Event], is_stored: impl Fn(&str) -> bool) -> Vec<(usize, Message)> {
        let mut changed = Vec::new();
        for (index, Event { message, .. }) in events.iter().enumerate() {
            if message.r#type != MessageType::Jewels {
                continue;
            }
            let place = match self.find(&message.id) {
                Some(place) => place,
                None if is_stored(&message.id) => continue,
                None => {
                    changed.extend(self.make_room());
                    self.push(message, Some(Change { index, stored: None }))
                }
            };
            self.recent[place].take_in(message, index);
            self.recount(place, index);
        }
        changed.extend(self.recent.iter_mut().filter_map(SeenGift::take_change));
        changed.sort_by_key(|(index, _)| *index);
        changed
    }

    /// Takes note of a stored gift.
    pub fn remember(&mut self, message: &Message) {
        let place = self.find(&message.id).unwrap_or_else(|| {
            self.make_room();
            self.push(message, None)
        });
        let count = message.gift.as_ref().and_then(|gift| gift.count);
        let seen = &mut self.recent[place];
        seen.message = Message { replaces: false, ..message.clone() };
        seen.begins_combo |= count == Some(1) || (count.is_some() && names_its_gift(message));
        // Only a card has the giver's id.
        seen.announced = count.unwrap_or(message.author_id.is_some().into());
        for combo in self.affected_combos(place) {
            let others = combo.len() as u32 - 1;
            let first = &mut self.recent[combo[0]];
            if first.message.gift_count() > 1 {
                first.announced = first.message.gift_count().saturating_add(others);
            }
        }
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.recent.iter().rposition(|seen| seen.message.id == id)
    }

    fn push(&mut self, message: &Message, change: Option<Change>) -> usize {
        self.recent.push_back(SeenGift {
            message: message.clone(),
            announced: 0,
            begins_combo: false,
            forgotten: 0,
            change,
        });
        self.recent.len() - 1
    }

    /// Gives the change that the forgotten gift was still owed.
    fn make_room(&mut self) -> Option<(usize, Message)> {
        if self.recent.len() < MOST_REMEMBERED {
            return None;
        }
        if let Some(&next) = self.combo(0).get(1) {
            self.recent[next].forgotten = self.recent[0].forgotten.saturating_add(self.recent[0].message.gift_count());
        }
        self.recent.pop_front()?.take_change()
    }

    /// The places of the gifts that are one combo with this one, in order.
    fn combo(&self, place: usize) -> Vec<usize> {
        let author = &self.recent[place].message.author;
        let own: Vec<usize> = (0..self.recent.len()).filter(|at| self.recent[*at].message.author == *author).collect();
        let mut combos = own.chunk_by(|earlier, later| self.recent[*later].continues(&self.recent[*earlier]));
        combos.find(|combo| combo.contains(&place)).unwrap_or_default().to_vec()
    }

    /// The place of the same giver's gift before this one.
    fn previous(&self, place: usize) -> Option<usize> {
        let author = &self.recent[place].message.author;
        self.recent.range(..place).rposition(|seen| seen.message.author == *author)
    }

    /// The gift's combo, after the giver's combo before it, which the gift may just have left.
    fn affected_combos(&self, place: usize) -> Vec<Vec<usize>> {
        let combo = self.combo(place);
        let before = self.previous(combo[0]).map(|previous| self.combo(previous));
        before.into_iter().chain([combo]).collect()
    }

    fn recount(&mut self, place: usize, index: usize) {
        for combo in self.affected_combos(place) {
            let members = combo.iter().map(|place| &self.recent[*place]);
            let announced = members.clone().map(|seen| seen.announced).max().unwrap_or(0);
            let price = members.clone().find_map(|seen| seen.message.gift.as_ref()?.jewels);
            let others = self.recent[combo[0]].forgotten.saturating_add(combo.len() as u32 - 1);
            let first = &self.recent[combo[0]];
            let is_close = |previous: usize| first.is_close_to(&self.recent[previous]);
            let follows_another = first.begins_combo && self.previous(combo[0]).is_some_and(is_close);
            let first_count = Some(announced.saturating_sub(others).max(1)).filter(|n| *n > 1 || follows_another);
            for &place in &combo {
                let count = first_count.filter(|_| place == combo[0]);
                let seen = &mut self.recent[place];
                if seen.message.gift.as_ref().is_some_and(|gift| gift.count != count || gift.jewels < price) {
                    let gift = seen.edit(index).gift.get_or_insert_default();
                    gift.count = count;
                    gift.jewels = gift.jewels.or(price);
                }
            }
        }
    }
}

impl SeenGift {
    fn edit(&mut self, index: usize) -> &mut Message {
        self.change.get_or_insert_with(|| Change { index, stored: Some(self.message.clone()) });
        &mut self.message
    }

    /// Adds what another item or card of the same id knows.
    fn take_in(&mut self, other: &Message, index: usize) {
        let Gift { count, name, jewels, url, .. } = other.gift.as_deref().cloned().unwrap_or_default();
        self.announced = self.announced.max(count.unwrap_or(0));
        self.begins_combo |= count == Some(1);

        let message = self.edit(index);
        let has_better_words = !names_its_gift(message) && names_its_gift(other);
        message.author_id = message.author_id.take().or(other.author_id.clone());
        message.avatar = message.avatar.take().or(other.avatar.clone());
        let gift = message.gift.get_or_insert_default();
        gift.jewels = gift.jewels.or(jewels);
        if has_better_words {
            gift.name = name;
            gift.url = url.or(gift.url.take());
            message.message.clone_from(&other.message);
        } else {
            gift.name = gift.name.take().or(name);
            gift.url = gift.url.take().or(url);
        }
    }

    /// A card under a new id, with no item, is a combo of its own.
    fn continues(&self, earlier: &Self) -> bool {
        let is_item = self.announced == 0 || names_its_gift(&self.message);
        is_item && !self.begins_combo && self.is_close_to(earlier)
    }

    /// Whether the two are the same gift, near enough in time for one combo.
    fn is_close_to(&self, other: &Self) -> bool {
        let pause = self.message.timestamp.abs_diff(other.message.timestamp);
        pause <= LONGEST_PAUSE && is_same_gift(other.message.gift_name(), self.message.gift_name())
    }

    fn take_change(&mut self) -> Option<(usize, Message)> {
        let Change { index, stored } = self.change.take()?;
        let is_changed = stored.as_ref() != Some(&self.message);
        is_changed.then(|| (index, Message { replaces: stored.is_some(), ..self.message.clone() }))
    }
}

/// An item reads "sent Rose", and a card only "Sent a gift".
fn names_its_gift(message: &Message) -> bool {
    !message.gift_name().is_empty() && message.message.contains(message.gift_name())
}

/// A card may call a "Rose" "Picture of a rose".
pub fn is_same_gift(name: &str, other: &str) -> bool {
    let contains = |whole: &str, part: &str| whole.to_lowercase().contains(&part.to_lowercase());
    name == other || contains(name, other) || contains(other, name)
}
