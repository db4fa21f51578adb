//! What a store must offer for writing its tables, and the count of how much they grow.

use std::ops::{Bound, RangeInclusive};

use redb::Value;

use super::{
    envelope::Envelope,
    schema::{BLOCKS, OLD_ROW_OVERHEAD, OLD_ROWS, TAIL},
    table::{Layout, ReadTables, Shaped, Table},
};
use crate::store::{Order, Sequence, StoreError};

pub const PAGE: usize = 4096;

/// Hears the lengths of each key and value that is deleted.
pub type Deleted<'a> = &'a mut dyn FnMut(usize, usize);

/// Reads see what has been written.
pub trait WriteTables: ReadTables {
    /// Gives the length of the value that it replaces.
    fn put(&mut self, table: Layout, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError>;

    /// As `put`, under a key that is known to be free, which a store over a network need not look up.
    fn add(&mut self, table: Layout, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError> {
        self.put(table, key, value)
    }

    fn delete(&mut self, table: Layout, keys: RangeInclusive<&[u8]>, deleted: Deleted) -> Result<(), StoreError>;

    /// Deletes about `most` from the start of the range, and says whether it has reached the end.
    fn delete_first(
        &mut self,
        table: Layout,
        keys: RangeInclusive<&[u8]>,
        most: usize,
        deleted: Deleted,
    ) -> Result<bool, StoreError> {
        let (first, last) = keys.into_inner();
        let bounds = (Bound::Included(first), Bound::Included(last));
        let end = self.range(table, bounds, Order::OldestFirst)?.nth(most).transpose()?.map(|(key, _)| key);
        self.delete(table, first..=end.as_deref().unwrap_or(last), deleted)?;
        Ok(end.is_none())
    }

    /// In a store with several writers, each commit that names this subject has seen all earlier ones that did.
    fn take_turns_on(&mut self, _subject: &'static str) {}
}

/// What an entry takes of a file. redb gives a large one a power of two, and splits a full page of small ones.
pub fn cost(table: u8, key_len: usize, value_len: usize) -> u64 {
    match key_len + value_len + 8 {
        _ if table == OLD_ROWS.id => value_len as u64 + OLD_ROW_OVERHEAD,
        small if small < PAGE / 2 => 2 * small as u64,
        large => large.next_power_of_two() as u64,
    }
}

/// The tables of one commit.
pub struct Tables<'t> {
    store: &'t mut dyn WriteTables,
    serial: u64,
    /// Higher numbers are taken by this commit, and a shared store may yet shift them.
    pub last_stored_sequence: Sequence,
    /// In bytes of a file.
    pub growth: i64,
    /// Of the tables that hold messages.
    pub message_growth: i64,
    pub is_changed: bool,
}

impl<'t> Tables<'t> {
    pub fn new(store: &'t mut dyn WriteTables, serial: u64) -> Self {
        Self { store, serial, last_stored_sequence: 0, growth: 0, message_growth: 0, is_changed: false }
    }

    pub fn read(&self) -> &dyn ReadTables {
        &*self.store
    }

    /// Stores the value in its envelope.
    pub fn put<K: Shaped>(&mut self, table: &Table<K>, key: K::SelfType<'_>, value: &[u8]) -> Result<(), StoreError> {
        self.write_enveloped(table.layout, K::as_bytes(&key).as_ref(), value, false)
    }

    /// As `put`, under a key that is known to be free.
    pub fn add<K: Shaped>(&mut self, table: &Table<K>, key: K::SelfType<'_>, value: &[u8]) -> Result<(), StoreError> {
        self.write_enveloped(table.layout, K::as_bytes(&key).as_ref(), value, true)
    }

    /// For the rows of format 1, which have no envelope.
    pub fn put_bare<K: Shaped>(
        &mut self,
        table: &Table<K>,
        key: K::SelfType<'_>,
        row: &[u8],
    ) -> Result<(), StoreError> {
        self.write(table.layout, K::as_bytes(&key).as_ref(), row, false)
    }

    /// For the table whose values have no envelope.
    pub fn put_number<K: Shaped>(
        &mut self,
        table: &Table<K, u64>,
        key: K::SelfType<'_>,
        number: u64,
    ) -> Result<(), StoreError> {
        self.write(table.layout, K::as_bytes(&key).as_ref(), &number.to_le_bytes(), false)
    }

    pub fn delete<K: Shaped, V: Value>(&mut self, table: &Table<K, V>, key: K::SelfType<'_>) -> Result<(), StoreError> {
        let key = K::as_bytes(&key);
        let keys = key.as_ref()..=key.as_ref();
        self.delete_with(table.layout, |store, deleted| store.delete(table.layout, keys, deleted)).map(drop)
    }

    /// Says how many there were.
    pub fn delete_range<K: Shaped, V: Value>(
        &mut self,
        table: &Table<K, V>,
        keys: RangeInclusive<K::SelfType<'_>>,
    ) -> Result<u64, StoreError> {
        let [first, last] = [keys.start(), keys.end()].map(K::as_bytes);
        let keys = first.as_ref()..=last.as_ref();
        Ok(self.delete_with(table.layout, |store, deleted| store.delete(table.layout, keys, deleted))?.0)
    }

    /// See [`WriteTables::delete_first`].
    pub fn delete_first<K: Shaped, V: Value>(
        &mut self,
        table: &Table<K, V>,
        keys: RangeInclusive<K::SelfType<'_>>,
        most: usize,
    ) -> Result<bool, StoreError> {
        let [first, last] = [keys.start(), keys.end()].map(K::as_bytes);
        let keys = first.as_ref()..=last.as_ref();
        Ok(self.delete_with(table.layout, |store, deleted| store.delete_first(table.layout, keys, most, deleted))?.1)
    }

    /// See [`WriteTables::take_turns_on`].
    pub fn take_turns_on(&mut self, subject: &'static str) {
        self.store.take_turns_on(subject);
    }

    fn write_enveloped(&mut self, table: Layout, key: &[u8], value: &[u8], is_new: bool) -> Result<(), StoreError> {
        let envelope = Envelope { table: table.id, serial: self.serial, key, value };
        self.write(table, key, &envelope.encode(), is_new)
    }

    fn write(&mut self, table: Layout, key: &[u8], value: &[u8], is_new: bool) -> Result<(), StoreError> {
        let replaced = if is_new { self.store.add(table, key, value)? } else { self.store.put(table, key, value)? };
        let cost = |value_len| cost(table.id, key.len(), value_len) as i64;
        self.grow(table, cost(value.len()) - replaced.map_or(0, cost));
        Ok(())
    }

    /// Gives how many entries `delete` has reported, beside its own result.
    fn delete_with<T>(
        &mut self,
        table: Layout,
        delete: impl FnOnce(&mut dyn WriteTables, Deleted) -> Result<T, StoreError>,
    ) -> Result<(u64, T), StoreError> {
        let mut count = 0;
        let mut freed = 0;
        let output = delete(self.store, &mut |key_len, value_len| {
            count += 1;
            freed += cost(table.id, key_len, value_len) as i64;
        })?;
        if count > 0 {
            self.grow(table, -freed);
        }
        Ok((count, output))
    }

    fn grow(&mut self, table: Layout, bytes: i64) {
        self.is_changed = true;
        self.growth += bytes;
        if [TAIL.id, BLOCKS.id, OLD_ROWS.id].contains(&table.id) {
            self.message_growth += bytes;
        }
    }
}
