//! What each person wrote and paid, and who did most.

use std::{cmp::Reverse, ops::Range, sync::Arc};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::writers::{Writer, Writers};
use crate::{model::Tally, store::block::AuthorKey};

/// People are shared out among many small tables, so that no growth doubles the memory and a share can be put off.
pub const SHARDS: usize = 256;
/// The tables then have 2^20 places of 20 bytes, and are about to double.
pub const CAPACITY: usize = 850_000;
/// The memory of a supporter's payments, in authors.
const SUPPORTER_WEIGHT: usize = 3;
const PREFETCHED: usize = 128;

#[derive(Clone, Debug, Default)]
pub struct Support {
    pub payments: u32,
    pub paid: SmallVec<[(Arc<str>, u64); 1]>,
}

impl Support {
    fn paid_in(&self, wanted: &str) -> u64 {
        self.paid.iter().find(|(currency, _)| **currency == *wanted).map_or(0, |(_, micros)| *micros)
    }
}

#[derive(Default)]
struct Shard {
    writers: Writers,
    supporters: HashMap<AuthorKey, Support>,
}

impl Shard {
    fn weight(&self) -> usize {
        self.writers.len() + SUPPORTER_WEIGHT * self.supporters.len()
    }
}

/// The people of some shards. It ignores all others.
pub struct People {
    first_shard: usize,
    shards: Vec<Shard>,
    capacity: usize,
    /// Each with the number of payments in it, by anyone.
    currencies: HashMap<Arc<str>, u64>,
}

impl People {
    pub fn new(shards: Range<usize>, capacity: usize) -> Self {
        let first_shard = shards.start;
        let shards = shards.map(|_| Shard::default()).collect();
        Self { first_shard, shards, capacity, currencies: HashMap::default() }
    }

    pub fn shards(&self) -> Range<usize> {
        self.first_shard..self.first_shard + self.shards.len()
    }

    fn shard_of(&mut self, key: AuthorKey) -> Option<&mut Shard> {
        let number = key.words()[0] as usize % SHARDS;
        self.shards.get_mut(number.wrapping_sub(self.first_shard))
    }

    /// Each with a number of messages that is not 0.
    pub fn add_messages(&mut self, writers: &[(AuthorKey, u32)], block: u32) {
        for batch in writers.chunks(PREFETCHED) {
            for (key, _) in batch {
                if let Some(shard) = self.shard_of(*key) {
                    shard.writers.prefetch(*key);
                }
            }
            for (key, messages) in batch {
                if let Some(shard) = self.shard_of(*key) {
                    shard.writers.add(*key, *messages, block);
                }
            }
        }
    }

    pub fn add_payment(&mut self, key: AuthorKey, tally: &Tally) {
        let paid = tally.paid.as_ref().map(|(currency, micros)| (self.count_currency(currency), *micros));
        let Some(shard) = self.shard_of(key) else { return };
        let support = shard.supporters.entry(key).or_default();
        support.payments += u32::from(tally.is_payment);
        let Some((currency, micros)) = paid else { return };
        match support.paid.iter_mut().find(|(known, _)| *known == currency) {
            Some((_, sum)) => *sum = sum.saturating_add(micros),
            None => support.paid.push((currency, micros)),
        }
    }

    /// Gives the copy that all supporters share.
    fn count_currency(&mut self, currency: &str) -> Arc<str> {
        let entry = self.currencies.entry(currency.into());
        let shared = entry.key().clone();
        *entry.or_default() += 1;
        shared
    }

    /// Leaves shards to a later pass until the rest fit.
    pub fn shed(&mut self) {
        while self.shards.len() > 1 && self.shards.iter().map(Shard::weight).sum::<usize>() > self.capacity {
            // Tables that fill together double together, so half must go for the rest to have room.
            self.shards.truncate(self.shards.len() / 2);
        }
    }
}

/// The counts and the first places, over all passes.
pub struct Ranking {
    limit: usize,
    currency: Option<String>,
    pub authors: u64,
    pub supporters: u64,
    pub top_authors: Vec<Writer>,
    pub top_supporters: Vec<(AuthorKey, Writer, Support)>,
}

impl Ranking {
    pub fn new(limit: usize, currency: Option<String>) -> Self {
        Self { limit, currency, authors: 0, supporters: 0, top_authors: Vec::new(), top_supporters: Vec::new() }
    }

    pub fn add(&mut self, people: People) {
        let commonest = people.currencies.iter().max_by_key(|(currency, payments)| (**payments, Reverse(*currency)));
        let commonest = commonest.map_or("", |(currency, _)| currency);
        for Shard { writers, supporters } in people.shards {
            self.authors += writers.len() as u64;
            self.supporters += supporters.len() as u64;

            let writer = |key| writers.get(key);
            self.top_supporters.extend(supporters.into_iter().map(|(key, support)| (key, writer(key), support)));
            keep_first(&mut self.top_supporters, self.limit, |(key, _, support)| {
                let asked = self.currency.as_deref().map(|currency| support.paid_in(currency));
                (Reverse((asked, support.payments, support.paid_in(commonest))), *key)
            });

            let least = self.top_authors.get(self.limit - 1).map_or(0, |last| last.messages);
            self.top_authors.extend(writers.with_at_least(least));
            keep_first(&mut self.top_authors, self.limit, |writer| (Reverse(writer.messages), writer.key));
        }
    }

    /// Everyone who is ranked, with the block that has their name.
    pub fn people(&self) -> Vec<(AuthorKey, u32)> {
        let authors = self.top_authors.iter().map(|writer| (writer.key, writer.block));
        authors.chain(self.top_supporters.iter().map(|(key, writer, _)| (*key, writer.block))).collect()
    }
}

fn keep_first<T, K: Ord>(items: &mut Vec<T>, count: usize, order: impl Fn(&T) -> K) {
    if items.len() > count {
        items.select_nth_unstable_by_key(count, &order);
        items.truncate(count);
    }
    items.sort_unstable_by_key(order);
}
