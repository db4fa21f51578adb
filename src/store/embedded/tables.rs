//! redb's tables behind the interface that all stores share. What is written is noted for the journal.

use std::{cell::OnceCell, ops::RangeInclusive};

use bincode::{BorrowDecode, Encode};
use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, Value, WriteTransaction};

use super::{checksums::Keys, lost_rooms, old_pages::OldPages};
use crate::store::{
    Order, StoreError,
    rows::BINCODE,
    tables::{
        schema::ALL,
        table::{KeyBounds, Layout, Pairs, ReadTables, VideoKey},
        writing::WriteTables,
    },
};

/// Holds `format`. In format 1 it also held `epoch` and `serial`.
pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

/// Calls a function that is generic over a table's key and value, with the table's definition as its first argument.
macro_rules! with_types {
    ($table:expr, $function:ident($($argument:expr),*)) => {{
        use $crate::store::tables::table::{Bytes, CatalogKey, LingeringKey, PieceKey, RoomKey, Shape, VideoKey};
        let name = $table.name;
        match $table.shape {
            Shape::Single => $function(redb::TableDefinition::<(), Bytes>::new(name), $($argument),*),
            Shape::Video => $function(redb::TableDefinition::<VideoKey, Bytes>::new(name), $($argument),*),
            Shape::Room => $function(redb::TableDefinition::<RoomKey, Bytes>::new(name), $($argument),*),
            Shape::Piece => $function(redb::TableDefinition::<PieceKey, Bytes>::new(name), $($argument),*),
            Shape::Catalog => $function(redb::TableDefinition::<CatalogKey, Bytes>::new(name), $($argument),*),
            Shape::Lingering => $function(redb::TableDefinition::<LingeringKey, u64>::new(name), $($argument),*),
        }
    }};
}

pub(super) use with_types;

/// Keys and values are as redb encodes them.
#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
pub enum Operation<'a> {
    Put { key: &'a [u8], value: &'a [u8] },
    Delete { first: &'a [u8], last: &'a [u8] },
}

/// Reads what [`Journaled::into_operations`] gave: each operation, after its table's id.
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

/// An open table, whatever its types.
trait Readable {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

    fn range(&self, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError>;

    fn count(&self) -> Result<u64, StoreError>;
}

trait Writable: Readable {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError>;

    fn delete(&mut self, first: &[u8], last: &[u8], deleted: &mut dyn FnMut(usize, usize)) -> Result<(), StoreError>;
}

struct Typed<T, K: Key + 'static, V: Value + 'static> {
    table: T,
    _types: TableDefinition<'static, K, V>,
}

impl<T: ReadableTable<K, V>, K: Key, V: Value> Readable for Typed<T, K, V> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.table.get(K::from_bytes(key))?.map(|value| V::as_bytes(&value.value()).as_ref().to_vec()))
    }

    fn range(&self, (first, last): KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError> {
        let pairs = self.table.range((first.map(K::from_bytes), last.map(K::from_bytes)))?.map(|entry| {
            let (key, value) = entry?;
            let key = K::as_bytes(&key.value()).as_ref().to_vec();
            let value = V::as_bytes(&value.value()).as_ref().to_vec();
            Ok((key, value))
        });
        Ok(match order {
            Order::OldestFirst => Box::new(pairs),
            Order::NewestFirst => Box::new(pairs.rev()),
        })
    }

    fn count(&self) -> Result<u64, StoreError> {
        Ok(self.table.len()?)
    }
}

impl<K: Key, V: Value> Writable for Typed<redb::Table<'_, K, V>, K, V> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError> {
        let replaced = self.table.insert(K::from_bytes(key), V::from_bytes(value))?;
        Ok(replaced.map(|old| V::as_bytes(&old.value()).as_ref().len()))
    }

    fn delete(&mut self, first: &[u8], last: &[u8], deleted: &mut dyn FnMut(usize, usize)) -> Result<(), StoreError> {
        Ok(self.table.retain_in(K::from_bytes(first)..=K::from_bytes(last), |key, value| {
            deleted(K::as_bytes(&key).as_ref().len(), V::as_bytes(&value).as_ref().len());
            false
        })?)
    }
}

fn open_readable<K: Key, V: Value>(
    definition: TableDefinition<'static, K, V>,
    transaction: &ReadTransaction,
) -> Result<Box<dyn Readable>, StoreError> {
    Ok(Box::new(Typed { table: transaction.open_table(definition)?, _types: definition }))
}

fn open_writable<'t, K: Key, V: Value>(
    definition: TableDefinition<'static, K, V>,
    transaction: &'t WriteTransaction,
) -> Result<Box<dyn Writable + 't>, StoreError> {
    Ok(Box::new(Typed { table: transaction.open_table(definition)?, _types: definition }))
}

/// The tables of a read transaction. Each is opened when it is first read.
pub struct ReadOnly<'t> {
    tables: [OnceCell<Box<dyn Readable>>; ALL.len()],
    transaction: ReadTransaction,
    old_pages: Option<&'t OldPages>,
}

impl ReadOnly<'_> {
    pub fn new(transaction: ReadTransaction) -> Self {
        Self { tables: std::array::from_fn(|_| OnceCell::new()), transaction, old_pages: None }
    }

    fn table(&self, table: Layout) -> Result<&dyn Readable, StoreError> {
        let cell = &self.tables[usize::from(table.id)];
        if let Some(opened) = cell.get() {
            return Ok(&**opened);
        }
        let opened = with_types!(table, open_readable(&self.transaction))?;
        Ok(&**cell.get_or_init(|| opened))
    }
}

/// The tables of a write transaction.
pub struct Journaled<'t> {
    tables: Vec<Box<dyn Writable + 't>>,
    operations: Vec<u8>,
    old_pages: Option<&'t OldPages>,
}

impl<'t> Journaled<'t> {
    /// Makes those that are missing.
    pub fn open(transaction: &'t WriteTransaction) -> Result<Self, StoreError> {
        let tables = ALL.iter().map(|table| with_types!(table, open_writable(transaction)));
        Ok(Self { tables: tables.collect::<Result<_, _>>()?, operations: Vec::new(), old_pages: None })
    }

    pub fn into_operations(self) -> Vec<u8> {
        self.operations
    }

    pub fn replay(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        for operation in operations(bytes) {
            let (id, operation) = operation?;
            let table = self.tables.get_mut(usize::from(id));
            let table = table.ok_or_else(|| StoreError::damaged("the journal names an unknown table"))?;
            match operation {
                Operation::Put { key, value } => drop(table.put(key, value)?),
                Operation::Delete { first, last } => table.delete(first, last, &mut |_, _| ())?,
            }
        }
        Ok(())
    }

    fn table(&self, table: Layout) -> Result<&dyn Readable, StoreError> {
        Ok(&*self.tables[usize::from(table.id)])
    }

    fn note(&mut self, table: Layout, operation: Operation) {
        bincode::encode_into_std_write((table.id, operation), &mut self.operations, BINCODE)
            .expect("a Vec takes every write");
    }
}

macro_rules! read_tables {
    ($($tables:ident),*) => {$(
        impl<'t> $tables<'t> {
            /// For tables from which rows of format 1 may be read.
            pub fn verifying(self, old_pages: &'t OldPages) -> Self {
                Self { old_pages: Some(old_pages), ..self }
            }
        }

        impl ReadTables for $tables<'_> {
            fn get(&self, table: Layout, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
                self.table(table)?.get(key)
            }

            fn range(&self, table: Layout, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError> {
                self.table(table)?.range(keys, order)
            }

            fn recorded_len(&self, table: Layout) -> Result<Option<u64>, StoreError> {
                self.table(table)?.count().map(Some)
            }

            fn has_sound_pages(&self, table: Layout, keys: Keys) -> Result<bool, StoreError> {
                self.old_pages.map_or(Ok(true), |pages| pages.are_sound(self, table, keys))
            }

            fn confirm_absent(&self, video: VideoKey) -> Result<(), StoreError> {
                lost_rooms::confirm_absent(self, video)
            }
        }
    )*};
}

read_tables!(ReadOnly, Journaled);

impl WriteTables for Journaled<'_> {
    fn put(&mut self, table: Layout, key: &[u8], value: &[u8]) -> Result<Option<usize>, StoreError> {
        self.note(table, Operation::Put { key, value });
        self.tables[usize::from(table.id)].put(key, value)
    }

    fn delete(
        &mut self,
        table: Layout,
        keys: RangeInclusive<&[u8]>,
        deleted: &mut dyn FnMut(usize, usize),
    ) -> Result<(), StoreError> {
        let (first, last) = keys.into_inner();
        let mut found_any = false;
        self.tables[usize::from(table.id)].delete(first, last, &mut |key_len, value_len| {
            found_any = true;
            deleted(key_len, value_len);
        })?;
        if found_any {
            self.note(table, Operation::Delete { first, last });
        }
        Ok(())
    }
}
