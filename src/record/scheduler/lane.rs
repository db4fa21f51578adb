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

/// A position in a lane. A task of several requests keeps it for all of them, so that it is finished before the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// A client has one position in each round, however urgent its requests are.
    round: u64,
    is_routine: bool,
    number: u64,
    is_owners: bool,
}

pub struct Lane<T> {
    owners: BTreeMap<Position, T>,
    others: BTreeMap<Position, T>,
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
    pub fn position(&mut self, party: Party, is_urgent: bool, number: u64) -> Position {
        let round = match party {
            Party::Owner => 0,
            Party::Other(client) => self.next_round(client),
        };
        Position { is_routine: !is_urgent, round, number, is_owners: party == Party::Owner }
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

    pub fn queue_of(&mut self, position: Position) -> &mut BTreeMap<Position, T> {
        if position.is_owners { &mut self.owners } else { &mut self.others }
    }

    pub fn has_owners(&self) -> bool {
        !self.owners.is_empty()
    }

    pub fn has_urgent(&self) -> bool {
        self.owners.keys().take(1).chain(self.others.keys()).any(|position| !position.is_routine)
    }

    /// Gives the waiter, and whether it is another client's.
    pub fn pop(&mut self, only_urgent: bool, only_owners: bool) -> Option<(T, bool)> {
        let first =
            |queue: &BTreeMap<Position, T>| queue.keys().copied().find(|first| !only_urgent || !first.is_routine);
        let owners = first(&self.owners);
        let others = first(&self.others).filter(|_| !only_owners);
        let position = if self.owners_in_a_row < OWNERS_IN_A_ROW { owners.or(others) } else { others.or(owners) }?;
        if position.is_owners {
            self.owners_in_a_row = (self.owners_in_a_row + 1).min(OWNERS_IN_A_ROW);
        } else {
            self.owners_in_a_row = 0;
            self.round = self.round.max(position.round);
        }
        Some((self.queue_of(position).remove(&position)?, !position.is_owners))
    }
}
