//! The passes over the rooms.

use std::sync::Arc;

use foldhash::HashMap;

use super::{
    block::BlockCount,
    names,
    people::{People, Ranking, SHARDS},
};
use crate::{
    model::Tally,
    store::{Figures, Filter, Store, StoreError, Stretch, Summary, block::AuthorKey},
};

/// Any further givers who have no id count as people of their own.
const MOST_MATCHED_BY_NAME: usize = 50_000;
const GIFT: Tally = Tally { is_payment: true, is_replacement: false, paid: None };

#[derive(Default)]
pub struct Count {
    pub totals: Figures,
    /// All that any pass has read. A block's number is its place here.
    pub blocks: Vec<Stretch>,
}

impl Count {
    pub async fn of(
        store: &Store,
        stretches: &[Stretch],
        filter: Filter,
        capacity: usize,
        ranking: &mut Ranking,
    ) -> Result<Self, StoreError> {
        let filter = Arc::new(filter.keeping_gaps());
        let mut count = Self::default();
        let mut owners = None;
        let mut shards = 0..SHARDS;
        while !shards.is_empty() {
            let mut people = People::new(shards, capacity);
            let givers = count.pass(store, stretches, &filter, &mut people).await?;
            let owners = match &owners {
                Some(owners) => owners,
                None => owners.insert(names::owners(store, stretches, givers.keys().copied().collect()).await?),
            };
            for (name, (gifts, block)) in givers {
                let (key, block) =
                    owners.get(&name).map_or((name, block), |(key, home)| (*key, count.number(home.clone())));
                add_gifts(&mut people, key, gifts, block);
            }
            let counted = people.shards();
            ranking.add(people);
            shards = counted.end..SHARDS.min(counted.end + counted.len());
        }
        Ok(count)
    }

    /// Gives the Jewels gifts that came with only a name: how many, and the block of the last.
    async fn pass(
        &mut self,
        store: &Store,
        stretches: &[Stretch],
        filter: &Arc<Filter>,
        people: &mut People,
    ) -> Result<HashMap<AuthorKey, (u32, u32)>, StoreError> {
        self.totals = Figures::default();
        let mut givers: HashMap<AuthorKey, (u32, u32)> = HashMap::default();
        for (place, Stretch { video, cursors }) in stretches.iter().enumerate() {
            let store = store.followed_by(&stretches[place + 1..]);
            let mut unread = cursors.clone();
            while !unread.is_empty() {
                let read = store.summarize(*video, unread, filter.clone(), BlockCount::of).await?;
                unread = read.rest;
                for Summary { cursors, value } in read.blocks {
                    let Some(block) = value else {
                        self.totals.gaps += 1;
                        continue;
                    };
                    let number = self.number(Stretch { video: *video, cursors });
                    self.totals.add(&block.totals);
                    people.add_messages(&block.writers, number);
                    for (key, tally) in &block.payments {
                        people.add_payment(*key, tally);
                    }
                    for name in block.gifts_by_name {
                        if givers.len() < MOST_MATCHED_BY_NAME || givers.contains_key(&name) {
                            let (gifts, _) = givers.get(&name).copied().unwrap_or_default();
                            givers.insert(name, (gifts + 1, number));
                        } else {
                            add_gifts(people, name, 1, number);
                        }
                    }
                    people.shed();
                }
            }
        }
        Ok(givers)
    }

    fn number(&mut self, block: Stretch) -> u32 {
        self.blocks.push(block);
        self.blocks.len() as u32 - 1
    }
}

fn add_gifts(people: &mut People, key: AuthorKey, gifts: u32, block: u32) {
    people.add_messages(&[(key, gifts)], block);
    for _ in 0..gifts {
        people.add_payment(key, &GIFT);
    }
}
