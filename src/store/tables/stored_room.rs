//! A room's row in [`ROOMS`].

use bincode::{Decode, Encode};

use super::{
    envelope::Envelope,
    schema::{OLD_ROW_OVERHEAD, ROOMS},
    table::{ReadTables, VideoKey},
};
use crate::{
    model::Cursor,
    store::{
        RemovalFinder, RoomRecord, StoreError,
        rows::{decode_row, encode_row},
    },
};

/// A room's record, and where its messages are: in rows of format 1, then full blocks, small blocks, and the tail.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct StoredRoom {
    pub record: RoomRecord,
    pub last_old_row: Cursor,
    pub last_in_full_block: Cursor,
    pub last_in_block: Cursor,
    /// Its entries in `REMOVALS`.
    pub removals: u64,
    pub removal_finder: RemovalFinder,
    /// Of the last restore after which it has taken messages.
    pub restore_floor: Cursor,
    /// How many of its newest entries in `RUNS` have one run each.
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
