//! The erased people and revoked keys of a store, all as hashes.

use std::collections::BTreeSet;

use bincode::{Decode, Encode};

use crate::store::{Erasures, Priority, RevokedKeyRow, Row, Store, StoreError, tables::snapshot::Snapshot};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Tombstones {
    pub people: Erasures,
    /// The names of their [`RevokedKeyRow`]s.
    pub keys: BTreeSet<String>,
}

impl Tombstones {
    pub async fn of(store: &Store) -> Result<Self, StoreError> {
        store.read(Priority::Interactive, Self::read).await
    }

    pub(in crate::store) fn read(snapshot: &Snapshot) -> Result<Self, StoreError> {
        let people = Erasures::decode(snapshot.encoded_row(Erasures::KIND, Erasures::NAME)?.as_deref())?;
        let keys = snapshot.encoded_rows(RevokedKeyRow::KIND)?.into_iter().map(|(name, _)| name).collect();
        Ok(Self { people, keys })
    }

    pub fn is_empty(&self) -> bool {
        self.people.is_empty() && self.keys.is_empty()
    }

    pub fn merge(&mut self, other: &Self) {
        self.people.merge(&other.people);
        self.keys.extend(other.keys.iter().cloned());
    }

    /// Those that a store with the tombstones `stored` is still to be given.
    pub fn lacking_in(&self, stored: &Self) -> Self {
        Self { people: self.people.lacking_in(&stored.people), keys: &self.keys - &stored.keys }
    }
}
