//! The tables of a store, and the two rows that only the embedded one has. `docs/store.md` describes the format.

use std::cmp::Ordering;

use bincode::{Decode, Encode};
use redb::{Key, ReadTransaction, ReadableTable, TableDefinition, TableError, Value};

use super::envelope::Envelope;
use crate::{
    model::Cursor,
    store::{
        FORMAT, RemovalFinder, RoomRecord, Sequence, StoreError,
        restore::Restore,
        rows::{decode_row, encode_row},
    },
};

pub type VideoKey = [u8; 11];
/// A video, and a cursor, a minute or a sequence number.
pub type RoomKey = (VideoKey, u64);
/// A video, a block's last cursor, and the piece's number.
pub type PieceKey = (VideoKey, u64, u16);
pub type CatalogKey = (&'static str, &'static str);
pub type LingeringKey = (VideoKey, u8, &'static str);
pub type Bytes = &'static [u8];

/// Holds `format`. In format 1 it also held `epoch` and `serial`.
pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");

pub const STATE: Table<(), Bytes> = Table::new(0, "state");
pub const ROOMS: Table<VideoKey, Bytes> = Table::new(1, "rooms");
/// Keys, quotas, follows and channel names, by kind and name.
pub const CATALOG: Table<CatalogKey, Bytes> = Table::new(2, "catalog");
/// The records of each commit that are not sealed yet, by their last cursor.
pub const TAIL: Table<RoomKey, Bytes> = Table::new(3, "tail");
pub const BLOCKS: Table<PieceKey, Bytes> = Table::new(4, "blocks");
/// The records of format 1, one to a row and with no envelope, until they are sealed.
pub const OLD_ROWS: Table<RoomKey, Bytes> = Table::new(5, "messages");
/// (video, type, id) to cursor, for the few messages that YouTube repeats for hours: payments and banners.
pub const LINGERING: Table<LingeringKey, u64> = Table::new(6, "lingering");
/// The figures of each minute since 1970.
pub const ACTIVITY: Table<RoomKey, Bytes> = Table::new(7, "activity");
/// What each `delete` and `ban` names, by its cursor.
pub const REMOVALS: Table<RoomKey, Bytes> = Table::new(8, "removals");
/// For a deleted room, the cursor up to which its messages are still to be taken out of the file.
pub const PURGES: Table<VideoKey, Bytes> = Table::new(9, "purges");
/// Where each change to a room stands in the order of all, by sequence number.
pub const RUNS: Table<RoomKey, Bytes> = Table::new(10, "runs");

/// What a row of format 1 takes beside its record.
pub const OLD_ROW_OVERHEAD: u64 = 32;
/// The first byte of every value of format 1.
const OLD_VERSION: u8 = 1;

/// Otherwise it has an envelope.
pub fn is_of_format_1(stored: &[u8]) -> bool {
    stored.first() == Some(&OLD_VERSION)
}

pub struct Table<K: Key + 'static, V: Value + 'static> {
    /// Names it in the journal and in envelopes.
    pub id: u8,
    pub definition: TableDefinition<'static, K, V>,
}

impl<K: Key, V: Value> Table<K, V> {
    const fn new(id: u8, name: &'static str) -> Self {
        Self { id, definition: TableDefinition::new(name) }
    }
}

impl<K: Key> Table<K, Bytes> {
    /// Verifies a value that was found under `key`.
    pub fn verify<'v>(&self, key: &K::SelfType<'_>, stored: &'v [u8]) -> Result<Envelope<'v>, StoreError> {
        let was_in_format_1 = [ROOMS.id, CATALOG.id, OLD_ROWS.id, ACTIVITY.id].contains(&self.id);
        if was_in_format_1 && is_of_format_1(stored) {
            return Ok(Envelope { table: self.id, serial: 0, key: &[], value: stored });
        }
        let (envelope, _) = Envelope::decode(stored)?;
        match envelope.table == self.id && envelope.key == K::as_bytes(key).as_ref() {
            true => Ok(envelope),
            false => Err(StoreError::damaged("a value is under the wrong key")),
        }
    }

    pub fn decode<T: Decode<()>>(&self, key: &K::SelfType<'_>, stored: &[u8]) -> Result<T, StoreError> {
        decode_row(self.verify(key, stored)?.value)
    }

    pub fn get<T: Decode<()>>(
        &self,
        table: &impl ReadableTable<K, Bytes>,
        key: K::SelfType<'_>,
    ) -> Result<Option<T>, StoreError> {
        table.get(&key)?.map(|stored| self.decode(&key, stored.value())).transpose()
    }
}

/// The format of a store that this release can open.
pub fn format_of(transaction: &ReadTransaction) -> Result<u64, StoreError> {
    let meta = match transaction.open_table(META) {
        Err(TableError::Storage(error)) => return Err(error.into()),
        other => other.map_err(|_| StoreError::Foreign)?,
    };
    match meta.get("format")?.map(|format| format.value()) {
        Some(format @ 1..=FORMAT) => Ok(format),
        Some(newer) if newer > FORMAT => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::Foreign),
    }
}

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

    pub fn read(table: &impl ReadableTable<(), Bytes>) -> Result<Self, StoreError> {
        STATE.get(table, ())?.ok_or_else(|| StoreError::damaged("its state is missing"))
    }
}

/// A room's record, and where its messages are: in rows of format 1, then full blocks, small blocks, and the tail.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct StoredRoom {
    pub record: RoomRecord,
    pub last_old_row: Cursor,
    pub last_in_full_block: Cursor,
    pub last_in_block: Cursor,
    /// Its entries in [`REMOVALS`].
    pub removals: u64,
    pub removal_finder: RemovalFinder,
    /// Of the last restore after which it has taken messages.
    pub restore_floor: Cursor,
    /// How many of its newest entries in [`RUNS`] have one run each.
    pub unpacked_runs: u16,
}

impl StoredRoom {
    pub fn absent() -> Self {
        Self::of_format_1(RoomRecord::absent())
    }

    fn of_format_1(mut record: RoomRecord) -> Self {
        record.bytes = record.bytes.saturating_add(record.totals.messages.saturating_mul(OLD_ROW_OVERHEAD));
        record.ever_owners = record.ever_followed;
        Self {
            last_old_row: record.head,
            last_in_full_block: record.head,
            last_in_block: record.head,
            removals: 0,
            removal_finder: RemovalFinder::default(),
            restore_floor: 0,
            unpacked_runs: 0,
            record,
        }
    }

    pub fn decode(video: VideoKey, stored: &[u8]) -> Result<Self, StoreError> {
        match ROOMS.verify(&video, stored)? {
            Envelope { key: [], value, .. } => Ok(Self::of_format_1(RoomRecord::decode_format_1(value)?)),
            Envelope { value, .. } => decode_row(value),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        encode_row(self)
    }

    /// `None` for a room that has no record. To take a room for new would reuse its cursors, so this makes sure that
    /// no damaged key hides the record.
    pub fn find(table: &impl ReadableTable<VideoKey, Bytes>, video: VideoKey) -> Result<Option<Self>, StoreError> {
        if let Some(stored) = table.get(video)? {
            return Self::decode(video, stored.value()).map(Some);
        }
        // A search that a damaged key has misled ends beside that key, or on the wrong side of a sound one.
        let mut is_misled = false;
        let before = table.range(..video)?.next_back();
        let after = table.range(video..)?.next();
        for (entry, side) in [(before, Ordering::Less), (after, Ordering::Greater)] {
            if let Some((key, stored)) = entry.transpose()? {
                is_misled |= key.value().cmp(&video) != side || ROOMS.verify(&key.value(), stored.value()).is_err();
            }
        }
        if is_misled {
            for entry in table.iter()? {
                if Envelope::decode(entry?.1.value()).is_ok_and(|(envelope, _)| envelope.key == video) {
                    return Err(record_is_lost(video));
                }
            }
        }
        Ok(None)
    }

    /// For a room that has no record. That is damage if it has messages.
    pub fn without_record(
        video: VideoKey,
        old_rows: &impl ReadableTable<RoomKey, Bytes>,
        blocks: &impl ReadableTable<PieceKey, Bytes>,
        tail: &impl ReadableTable<RoomKey, Bytes>,
    ) -> Result<Self, StoreError> {
        let cursors = (video, 0)..=(video, Cursor::MAX);
        let has_messages = old_rows.range(cursors.clone())?.next().transpose()?.is_some()
            || blocks.range((video, 0, 0)..=(video, Cursor::MAX, u16::MAX))?.next().transpose()?.is_some()
            || tail.range(cursors)?.next().transpose()?.is_some();
        if has_messages { Err(record_is_lost(video)) } else { Ok(Self::absent()) }
    }

    pub fn has_old_rows(&self) -> bool {
        self.last_old_row > self.record.removed
    }
}

fn record_is_lost(video: VideoKey) -> StoreError {
    StoreError::damaged(format!("{}: the room's record cannot be found", video.escape_ascii()))
}

pub fn random() -> Result<u64, StoreError> {
    Ok(getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?)
}
