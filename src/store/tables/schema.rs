//! The tables of a store, and the rows that say where things are. `docs/store-format.md` describes the format.

use bincode::{Decode, Encode};

use super::{
    envelope::Envelope,
    table::{CatalogKey, Layout, LingeringKey, PieceKey, ReadTables, RoomKey, Table, VideoKey},
};
use crate::{
    model::{Cursor, Message, Timestamp, VideoId},
    store::{
        RemovalFinder, RoomRecord, Sequence, StoreError,
        record::type_code,
        restore::Restore,
        rows::{decode_row, encode_row},
    },
};

pub const STATE: Table<()> = Table::new(0, "state", &[]);
pub const ROOMS: Table<VideoKey> = Table::of_format_1(1, "rooms", &["video"]);
/// Keys, quotas, follows and channel names.
pub const CATALOG: Table<CatalogKey> = Table::of_format_1(2, "catalog", &["kind", "name"]);
/// The records of each commit that are not sealed yet.
pub const TAIL: Table<RoomKey> = Table::new(3, "tail", &["video", "last_cursor"]);
pub const BLOCKS: Table<PieceKey> = Table::new(4, "blocks", &["video", "last_cursor", "piece"]);
/// The records of format 1, one to a row and with no envelope, until they are sealed.
pub const OLD_ROWS: Table<RoomKey> = Table::of_format_1(5, "messages", &["video", "cursor"]);
/// The cursors of the few messages that YouTube repeats for hours: payments and banners.
pub const LINGERING: Table<LingeringKey, u64> = Table::of_format_1(6, "lingering", &["video", "type", "id"]);
/// The figures of each minute since 1970.
pub const ACTIVITY: Table<RoomKey> = Table::of_format_1(7, "activity", &["video", "minute"]);
/// What each `delete` and `ban` names.
pub const REMOVALS: Table<RoomKey> = Table::new(8, "removals", &["video", "cursor"]);
/// For a deleted room, the cursor up to which its messages are still to be taken out of the tables.
pub const PURGES: Table<VideoKey> = Table::new(9, "purges", &["video"]);
/// Where each change to a room stands in the order of all.
pub const RUNS: Table<RoomKey> = Table::new(10, "runs", &["video", "sequence"]);

/// Each at the place that is its id.
pub const ALL: &[Layout] = &[
    STATE.layout,
    ROOMS.layout,
    CATALOG.layout,
    TAIL.layout,
    BLOCKS.layout,
    OLD_ROWS.layout,
    LINGERING.layout,
    ACTIVITY.layout,
    REMOVALS.layout,
    PURGES.layout,
    RUNS.layout,
];

const _: () = {
    let mut place = 0;
    while place < ALL.len() {
        assert!(ALL[place].id as usize == place);
        place += 1;
    }
};

/// What a row of format 1 takes beside its record.
pub const OLD_ROW_OVERHEAD: u64 = 32;

pub fn lingering_key(video: VideoId, message: &Message) -> (VideoKey, u8, &str) {
    (video.bytes(), type_code(message.r#type), &message.id)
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

    /// What a store goes on from when some of its history may be lost.
    pub fn restored(self) -> Result<Self, StoreError> {
        let restore = self.restore.next(Timestamp::now());
        Ok(Self { epoch: random()?, restore, sequence: self.sequence.max(restore.floor), ..self })
    }

    pub fn read(tables: &dyn ReadTables) -> Result<Self, StoreError> {
        STATE.get(tables, ())?.ok_or_else(|| StoreError::damaged("its state is missing"))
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

    /// [`Self::absent`] for a room that the store has never held.
    pub fn read(tables: &dyn ReadTables, video: VideoKey) -> Result<Self, StoreError> {
        match ROOMS.stored(tables, video)? {
            Some(stored) => Self::decode(video, &stored),
            None => tables.confirm_absent(video).map(|()| Self::absent()),
        }
    }

    pub fn has_old_rows(&self) -> bool {
        self.last_old_row > self.record.removed
    }
}

pub fn random() -> Result<u64, StoreError> {
    Ok(getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?)
}
