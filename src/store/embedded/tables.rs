//! The tables of a write transaction. Each notes what is done to it, for the journal, and how much it has grown.

use std::ops::{Deref, RangeInclusive};

use bincode::{BorrowDecode, Encode};
use redb::{Key, Value, WriteTransaction};

use super::{
    envelope::Envelope,
    schema::{
        ACTIVITY, BLOCKS, Bytes, CATALOG, CatalogKey, LINGERING, LingeringKey, OLD_ROW_OVERHEAD, OLD_ROWS, PURGES,
        PieceKey, REMOVALS, ROOMS, RUNS, RoomKey, STATE, TAIL, Table, VideoKey,
    },
};
use crate::store::{StoreError, rows::BINCODE};

pub const PAGE: usize = 4096;

/// Keys and values are as redb encodes them.
#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
pub enum Operation<'a> {
    Put { key: &'a [u8], value: &'a [u8] },
    Delete { first: &'a [u8], last: &'a [u8] },
}

/// Reads what [`Tables::into_operations`] gave: each operation, after its table's id.
pub fn operations(mut bytes: &[u8]) -> impl Iterator<Item = Result<(u8, Operation<'_>), StoreError>> {
    std::iter::from_fn(move || {
        let unread = std::mem::take(&mut bytes);
        (!unread.is_empty()).then(|| {
            let (operation, used) = bincode::borrow_decode_from_slice(unread, BINCODE)?;
            bytes = &unread[used..];
            Ok(operation)
        })
    })
}

/// What an entry takes of the file. redb gives a large one a power of two, and splits a full page of small ones.
pub fn cost(table: u8, key_len: usize, value_len: usize) -> u64 {
    match key_len + value_len + 8 {
        _ if table == OLD_ROWS.id => value_len as u64 + OLD_ROW_OVERHEAD,
        small if small < PAGE / 2 => 2 * small as u64,
        large => large.next_power_of_two() as u64,
    }
}

pub struct Journaled<'t, K: Key + 'static, V: Value + 'static> {
    id: u8,
    table: redb::Table<'t, K, V>,
    serial: u64,
    operations: Vec<u8>,
    growth: i64,
}

impl<'t, K: Key, V: Value> Deref for Journaled<'t, K, V> {
    type Target = redb::Table<'t, K, V>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl<'t, K: Key, V: Value> Journaled<'t, K, V> {
    fn open(transaction: &'t WriteTransaction, table: Table<K, V>, serial: u64) -> Result<Self, StoreError> {
        let opened = transaction.open_table(table.definition)?;
        Ok(Self { id: table.id, table: opened, serial, operations: Vec::new(), growth: 0 })
    }

    pub fn insert(&mut self, key: K::SelfType<'_>, value: V::SelfType<'_>) -> Result<(), StoreError> {
        self.run(Operation::Put { key: K::as_bytes(&key).as_ref(), value: V::as_bytes(&value).as_ref() }).map(drop)
    }

    pub fn delete(&mut self, key: K::SelfType<'_>) -> Result<(), StoreError> {
        let key = K::as_bytes(&key);
        self.run(Operation::Delete { first: key.as_ref(), last: key.as_ref() }).map(drop)
    }

    /// Says how many there were.
    pub fn delete_range(&mut self, keys: RangeInclusive<K::SelfType<'_>>) -> Result<u64, StoreError> {
        self.run(Operation::Delete {
            first: K::as_bytes(keys.start()).as_ref(),
            last: K::as_bytes(keys.end()).as_ref(),
        })
    }

    fn run(&mut self, operation: Operation) -> Result<u64, StoreError> {
        let changed = self.apply(operation)?;
        if changed > 0 {
            bincode::encode_into_std_write((self.id, operation), &mut self.operations, BINCODE)
                .expect("a Vec takes every write");
        }
        Ok(changed)
    }
}

impl<K: Key> Journaled<'_, K, Bytes> {
    /// Inserts the value in its envelope.
    pub fn put(&mut self, key: K::SelfType<'_>, value: &[u8]) -> Result<(), StoreError> {
        let envelope =
            Envelope { table: self.id, serial: self.serial, key: K::as_bytes(&key).as_ref(), value }.encode();
        self.insert(key, &envelope)
    }
}

/// A table, whatever its types.
trait AnyTable {
    fn id(&self) -> u8;

    /// Says how many entries it changed.
    fn apply(&mut self, operation: Operation) -> Result<u64, StoreError>;

    fn operations(&self) -> &[u8];

    fn growth(&self) -> i64;
}

impl<K: Key, V: Value> AnyTable for Journaled<'_, K, V> {
    fn id(&self) -> u8 {
        self.id
    }

    fn apply(&mut self, operation: Operation) -> Result<u64, StoreError> {
        let cost = |key: &[u8], value: &[u8]| cost(self.id, key.len(), value.len()) as i64;
        match operation {
            Operation::Put { key, value } => {
                let replaced = self.table.insert(K::from_bytes(key), V::from_bytes(value))?;
                self.growth += cost(key, value);
                self.growth -= replaced.map_or(0, |old| cost(key, V::as_bytes(&old.value()).as_ref()));
                Ok(1)
            }
            Operation::Delete { first, last } => {
                let mut deleted = 0;
                self.table.retain_in(K::from_bytes(first)..=K::from_bytes(last), |key, value| {
                    deleted += 1;
                    self.growth -= cost(K::as_bytes(&key).as_ref(), V::as_bytes(&value).as_ref());
                    false
                })?;
                Ok(deleted)
            }
        }
    }

    fn operations(&self) -> &[u8] {
        &self.operations
    }

    fn growth(&self) -> i64 {
        self.growth
    }
}

pub struct Tables<'t> {
    pub state: Journaled<'t, (), Bytes>,
    pub rooms: Journaled<'t, VideoKey, Bytes>,
    pub catalog: Journaled<'t, CatalogKey, Bytes>,
    pub tail: Journaled<'t, RoomKey, Bytes>,
    pub blocks: Journaled<'t, PieceKey, Bytes>,
    pub old_rows: Journaled<'t, RoomKey, Bytes>,
    pub lingering: Journaled<'t, LingeringKey, u64>,
    pub activity: Journaled<'t, RoomKey, Bytes>,
    pub removals: Journaled<'t, RoomKey, Bytes>,
    pub purges: Journaled<'t, VideoKey, Bytes>,
    pub runs: Journaled<'t, RoomKey, Bytes>,
}

impl<'t> Tables<'t> {
    /// Makes those that are missing.
    pub fn open(transaction: &'t WriteTransaction, serial: u64) -> Result<Self, StoreError> {
        Ok(Self {
            state: Journaled::open(transaction, STATE, serial)?,
            rooms: Journaled::open(transaction, ROOMS, serial)?,
            catalog: Journaled::open(transaction, CATALOG, serial)?,
            tail: Journaled::open(transaction, TAIL, serial)?,
            blocks: Journaled::open(transaction, BLOCKS, serial)?,
            old_rows: Journaled::open(transaction, OLD_ROWS, serial)?,
            lingering: Journaled::open(transaction, LINGERING, serial)?,
            activity: Journaled::open(transaction, ACTIVITY, serial)?,
            removals: Journaled::open(transaction, REMOVALS, serial)?,
            purges: Journaled::open(transaction, PURGES, serial)?,
            runs: Journaled::open(transaction, RUNS, serial)?,
        })
    }

    fn all(&mut self) -> [&mut dyn AnyTable; 11] {
        let Self { state, rooms, catalog, tail, blocks, old_rows, lingering, activity, removals, purges, runs } = self;
        [state, rooms, catalog, tail, blocks, old_rows, lingering, activity, removals, purges, runs]
    }

    /// In bytes of the file.
    pub fn growth(&mut self) -> i64 {
        self.all().iter().map(|table| table.growth()).sum()
    }

    /// Of the tables that hold messages.
    pub fn message_growth(&self) -> i64 {
        self.tail.growth + self.blocks.growth + self.old_rows.growth
    }

    pub fn is_changed(&mut self) -> bool {
        self.all().iter().any(|table| !table.operations().is_empty())
    }

    pub fn into_operations(mut self) -> Vec<u8> {
        self.all().iter().map(|table| table.operations()).collect::<Vec<_>>().concat()
    }

    pub fn replay(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        for operation in operations(bytes) {
            let (id, operation) = operation?;
            let table = self.all().into_iter().find(|table| table.id() == id);
            table.ok_or_else(|| StoreError::damaged("the journal names an unknown table"))?.apply(operation)?;
        }
        Ok(())
    }
}
