//! An ordered table, and what a store must offer for reading one. Keys are passed as redb encodes them, since that is
//! how they stand in envelopes on every store.

use std::{
    marker::PhantomData,
    ops::{Bound, RangeBounds, RangeInclusive},
};

use bincode::Decode;
use redb::{Key, TableDefinition, Value};

use super::envelope::Envelope;
use crate::{
    model::Cursor,
    store::{Order, StoreError, block::ColumnSet, rows::decode_row},
};

pub type VideoKey = [u8; 11];
/// A video, and a cursor, a minute or a sequence number.
pub type RoomKey = (VideoKey, u64);
/// A video, a block's last cursor, and the piece's number.
pub type PieceKey = (VideoKey, u64, u16);
pub type CatalogKey = (&'static str, &'static str);
pub type LingeringKey = (VideoKey, u8, &'static str);
pub type Bytes = &'static [u8];

/// The first byte of every value of format 1.
const OLD_VERSION: u8 = 1;

/// Otherwise it has an envelope.
pub fn is_of_format_1(stored: &[u8]) -> bool {
    stored.first() == Some(&OLD_VERSION)
}

/// The types of a table's keys and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Single,
    Video,
    Room,
    Piece,
    Catalog,
    Lingering,
}

pub trait Shaped: Key + 'static {
    const SHAPE: Shape;
}

macro_rules! shapes {
    ($($key:ty => $shape:ident),*) => {$(
        impl Shaped for $key {
            const SHAPE: Shape = Shape::$shape;
        }
    )*};
}

shapes!(() => Single, VideoKey => Video, RoomKey => Room, PieceKey => Piece);
shapes!(CatalogKey => Catalog, LingeringKey => Lingering);

/// A table, whatever its types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Names it in the journal and in envelopes.
    pub id: u8,
    pub name: &'static str,
    pub shape: Shape,
    /// What the parts of its key are called.
    pub columns: &'static [&'static str],
    /// Its values may be without an envelope.
    pub was_in_format_1: bool,
}

impl Layout {
    /// Verifies a value that was found under `key`.
    pub fn verify<'v>(&self, key: &[u8], stored: &'v [u8]) -> Result<Envelope<'v>, StoreError> {
        if self.shape == Shape::Lingering || (self.was_in_format_1 && is_of_format_1(stored)) {
            return Ok(Envelope { table: self.id, serial: 0, key: &[], value: stored });
        }
        let (envelope, _) = Envelope::decode(stored)?;
        match envelope.table == self.id && envelope.key == key {
            true => Ok(envelope),
            false => Err(StoreError::damaged("a value is under the wrong key")),
        }
    }
}

pub type KeyBounds<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);
pub const ALL_KEYS: KeyBounds = (Bound::Unbounded, Bound::Unbounded);
/// Each a key and its value.
pub type Pairs<'a> = Box<dyn Iterator<Item = Result<(Vec<u8>, Vec<u8>), StoreError>> + 'a>;

/// One consistent view of a store's tables.
pub trait ReadTables {
    fn get(&self, table: Layout, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError>;

    fn range(&self, table: Layout, keys: KeyBounds, order: Order) -> Result<Pairs<'_>, StoreError>;

    /// The last cursor and the first piece of the block that covers this cursor, if the store has read it ahead.
    fn first_piece_ahead(&self, _video: VideoKey, _cursor: Cursor) -> Result<Option<(Cursor, Vec<u8>)>, StoreError> {
        Ok(None)
    }

    /// Says that these pieces of one block are about to be read for these columns, so that a store over a network can
    /// fetch them at once.
    fn read_pieces_ahead(&self, _keys: &[PieceKey], _columns: ColumnSet) -> Result<(), StoreError> {
        Ok(())
    }

    /// How many entries the table should have, where that is kept apart from them.
    fn recorded_len(&self, _table: Layout) -> Result<Option<u64>, StoreError> {
        Ok(None)
    }

    /// Whether the rows with these keys can be trusted, though they may be of format 1 and so have no envelope.
    fn has_sound_pages(&self, _table: Layout, _keys: RangeInclusive<RoomKey>) -> Result<bool, StoreError> {
        Ok(true)
    }

    /// Fails if damage may be why the room has no record. To take it for new would reuse its cursors.
    fn confirm_absent(&self, _video: VideoKey) -> Result<(), StoreError> {
        Ok(())
    }
}

pub struct Table<K: Key + 'static, V: Value + 'static = Bytes> {
    pub id: u8,
    pub layout: Layout,
    pub definition: TableDefinition<'static, K, V>,
}

impl<K: Shaped, V: Value> Table<K, V> {
    pub const fn new(id: u8, name: &'static str, columns: &'static [&'static str]) -> Self {
        let layout = Layout { id, name, shape: K::SHAPE, columns, was_in_format_1: false };
        Self { id, layout, definition: TableDefinition::new(name) }
    }

    pub const fn of_format_1(id: u8, name: &'static str, columns: &'static [&'static str]) -> Self {
        let mut table = Self::new(id, name, columns);
        table.layout.was_in_format_1 = true;
        table
    }

    /// The value as it is stored, unverified.
    pub fn stored(&self, tables: &dyn ReadTables, key: K::SelfType<'_>) -> Result<Option<Vec<u8>>, StoreError> {
        tables.get(self.layout, K::as_bytes(&key).as_ref())
    }

    /// With the lowest key first.
    pub fn range<'t, 'k>(
        &self,
        tables: &'t dyn ReadTables,
        keys: impl RangeBounds<K::SelfType<'k>>,
    ) -> Result<Entries<'t, K>, StoreError> {
        self.range_in(tables, keys, Order::OldestFirst)
    }

    pub fn range_in<'t, 'k>(
        &self,
        tables: &'t dyn ReadTables,
        keys: impl RangeBounds<K::SelfType<'k>>,
        order: Order,
    ) -> Result<Entries<'t, K>, StoreError> {
        let encode = |key: &K::SelfType<'k>| K::as_bytes(key).as_ref().to_vec();
        let first = keys.start_bound().map(encode);
        let last = keys.end_bound().map(encode);
        let keys = (first.as_ref().map(Vec::as_slice), last.as_ref().map(Vec::as_slice));
        Ok(Entries { table: self.layout, pairs: tables.range(self.layout, keys, order)?, key: PhantomData })
    }

    pub fn first(&self, tables: &dyn ReadTables) -> Result<Option<Stored<K>>, StoreError> {
        self.range(tables, ..)?.next().transpose()
    }
}

impl<K: Shaped> Table<K> {
    /// Verifies a value that was found under `key`.
    pub fn verify<'v>(&self, key: &K::SelfType<'_>, stored: &'v [u8]) -> Result<Envelope<'v>, StoreError> {
        self.layout.verify(K::as_bytes(key).as_ref(), stored)
    }

    /// Verified, and out of its envelope.
    pub fn value(&self, tables: &dyn ReadTables, key: K::SelfType<'_>) -> Result<Option<Vec<u8>>, StoreError> {
        let stored = tables.get(self.layout, K::as_bytes(&key).as_ref())?;
        stored.map(|stored| Ok(self.verify(&key, &stored)?.value.to_vec())).transpose()
    }

    pub fn get<T: Decode<()>>(&self, tables: &dyn ReadTables, key: K::SelfType<'_>) -> Result<Option<T>, StoreError> {
        self.value(tables, key)?.as_deref().map(decode_row).transpose()
    }
}

impl Table<RoomKey> {
    /// See [`ReadTables::has_sound_pages`].
    pub fn verify_pages(&self, tables: &dyn ReadTables, keys: RangeInclusive<RoomKey>) -> Result<(), StoreError> {
        let video = keys.start().0;
        match tables.has_sound_pages(self.layout, keys)? {
            true => Ok(()),
            false => {
                Err(StoreError::damaged(format!("{}: its {} is unreadable", video.escape_ascii(), self.layout.name)))
            }
        }
    }
}

pub struct Entries<'t, K> {
    table: Layout,
    pairs: Pairs<'t>,
    key: PhantomData<K>,
}

impl<K> Iterator for Entries<'_, K> {
    type Item = Result<Stored<K>, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        let pair = self.pairs.next()?;
        Some(pair.map(|(key, bytes)| Stored { table: self.table, key, bytes, key_type: PhantomData }))
    }
}

/// One entry of a table.
pub struct Stored<K> {
    table: Layout,
    key: Vec<u8>,
    /// The value as it is stored, unverified.
    pub bytes: Vec<u8>,
    key_type: PhantomData<K>,
}

impl<K: Shaped> Stored<K> {
    pub fn key(&self) -> K::SelfType<'_> {
        K::from_bytes(&self.key)
    }

    pub fn key_len(&self) -> usize {
        self.key.len()
    }

    /// Verified, and out of its envelope.
    pub fn value(&self) -> Result<&[u8], StoreError> {
        Ok(self.table.verify(&self.key, &self.bytes)?.value)
    }

    pub fn decode<T: Decode<()>>(&self) -> Result<T, StoreError> {
        decode_row(self.value()?)
    }
}
