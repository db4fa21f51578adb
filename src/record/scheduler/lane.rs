//! One kind of request that is no poll, shared fairly between the owner and everyone else.

use std::collections::{BTreeMap, HashMap};

use crate::demand::{Client, ClientId};

/// While both wait, the owner gets this many requests for each one of the others'.
const OWNERS_IN_A_ROW: u32 = 4;

/// On whose behalf a request is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Party {
    Owner,
    Other(ClientId),
}

impl Party {
    pub fn of(client: &dyn Client) -> Self {
        if client.is_owner() { Self::Owner } else { Self::Other(client.id()) }
    }
}

/// A place in a lane. A task of several requests keeps it for all of them, so that it is finished before the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    is_routine: bool,
    /// A client has one place in each round.
    round: u64,
    number: u64,
    is_owners: bool,
}

pub struct Lane<T> {
    owners: BTreeMap<Place, T>,
    others: BTreeMap<Place, T>,
    owners_in_a_row: u32,
    round: u64,
    last_rounds: HashMap<ClientId, u64>,
}

impl<T> Default for Lane<T> {
    fn default() -> Self {
        Self {
            owners: BTreeMap::new(),
            others: BTreeMap::new(),
            owners_in_a_row: 0,
            round: 0,
            last_rounds: HashMap::new(),
        }
    }
}

impl<T> Lane<T> {
    pub fn place(&mut self, party: Party, is_urgent: bool, number: u64) -> Place {
        let round = match party {
            Party::Owner => 0,
            Party::Other(client) => self.next_round(client),
        };
        Place { is_routine: !is_urgent, round, number, is_owners: party == Party::Owner }
    }

    fn next_round(&mut self, client: ClientId) -> u64 {
        if self.others.is_empty() {
            self.last_rounds.clear();
        } else if self.last_rounds.len() == self.last_rounds.capacity() {
            self.last_rounds.retain(|_, last| *last >= self.round);
        }
        let round = self.last_rounds.get(&client).map_or(0, |last| last + 1).max(self.round);
        self.last_rounds.insert(client, round);
        round
    }

    pub fn queue_of(&mut self, place: Place) -> &mut BTreeMap<Place, T> {
        if place.is_owners { &mut self.owners } else { &mut self.others }
    }

    pub fn pop(&mut self, only_urgent: bool) -> Option<T> {
        let first =
            |queue: &BTreeMap<Place, T>| queue.keys().next().copied().filter(|place| !only_urgent || !place.is_routine);
        let (owners, others) = (first(&self.owners), first(&self.others));
        let place = if self.owners_in_a_row < OWNERS_IN_A_ROW { owners.or(others) } else { others.or(owners) }?;
        if place.is_owners {
            self.owners_in_a_row = (self.owners_in_a_row + 1).min(OWNERS_IN_A_ROW);
        } else {
            self.owners_in_a_row = 0;
            self.round = self.round.max(place.round);
        }
        self.queue_of(place).remove(&place)
    }
}
