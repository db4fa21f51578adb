//! The one row that is about the whole store.

use bincode::{Decode, Encode};

use super::{schema::STATE, table::ReadTables};
use crate::{
    model::Timestamp,
    store::{Sequence, StoreError, restore::Restore},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct State {
    pub epoch: u64,
    /// Counts commits and checkpoints.
    pub serial: u64,
    /// The journal that holds the commits after this one, or `None` if there are none. A store that is opened
    /// without it is a backup or a copy, and is taken as restored.
    pub journal: Option<u64>,
    pub restore: Restore,
    /// The part of the file that the tables take.
    pub used: u64,
    /// The last that a change has taken.
    pub sequence: Sequence,
}

impl State {
    /// It names a journal that never was.
    pub fn of_a_copy(self) -> Self {
        Self { journal: Some(u64::from_le_bytes(*b"a backup")), ..self }
    }

    pub fn is_of_a_copy(self) -> bool {
        self == self.of_a_copy()
    }

    /// What a store goes on from when some of its history may be lost.
    pub fn restored(self) -> Result<Self, StoreError> {
        let restore = self.restore.next(Timestamp::now());
        Ok(Self { epoch: random()?, restore, sequence: self.sequence.max(restore.floor), ..self })
    }

    pub fn read(tables: &dyn ReadTables) -> Result<Self, StoreError> {
        STATE.get(tables, ())?.ok_or_else(|| StoreError::damaged("its state is missing"))
    }
}

pub fn random() -> Result<u64, StoreError> {
    Ok(getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?)
}
