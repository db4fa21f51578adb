//! From format 1. Its values have only redb's checksums, which any write to their page renews. So each table is
//! verified before its values get envelopes: the small ones on opening, and the others in the background.

use redb::StorageBackend;

use super::{
    checksums::{Damage, Tree, Verification},
    tables::META,
};
use crate::{
    model::VideoId,
    store::{
        Run, StoreError,
        tables::{
            schema::{ACTIVITY, CATALOG, LINGERING, OLD_ROWS, ROOMS},
            state::State,
            stored_room::StoredRoom,
            table::{ReadTables, is_of_format_1},
            writing::Tables,
        },
    },
};

/// What a row of format 1's indexes takes of the file, roughly. Counting them would mean reading them all.
const OLD_INDEX_ROW_BYTES: u64 = 100;
const MINUTES_IN_STEP: usize = 2048;

/// A row of the catalog that holds the [`Damage`] that was found, as removing the messages beside it would hide
/// that. It counts while any row of format 1 is left.
pub const DAMAGE_ROW: (&str, &str) = ("upgrade", "damage");

pub fn has_old_rows(tables: &dyn ReadTables) -> Result<bool, StoreError> {
    Ok(tables.recorded_len(OLD_ROWS.layout)?.is_some_and(|rows| rows > 0))
}

pub fn noted_damage(tables: &dyn ReadTables) -> Result<Option<Damage>, StoreError> {
    CATALOG.get(tables, DAMAGE_ROW)
}

/// Of the tables that may have values without an envelope.
pub fn verification(has_old_rows: bool) -> Verification {
    let mut trees = vec![Tree::of(LINGERING.definition)];
    if has_old_rows {
        trees.extend([Tree::of(OLD_ROWS.definition), Tree::of(ACTIVITY.definition)]);
    }
    Verification::of(trees)
}

/// Gives the rooms and the catalog their envelopes, and each room one run, in the order in which they were made.
pub fn small_tables(tables: &mut Tables, file: &dyn StorageBackend, state: &mut State) -> Result<(), StoreError> {
    Verification::of(vec![Tree::of(META), Tree::of(ROOMS.definition), Tree::of(CATALOG.definition)]).finish(file)?;
    let mut used = 0;
    for index in [ROOMS.layout, LINGERING.layout, ACTIVITY.layout] {
        used += tables.read().recorded_len(index)?.unwrap_or(0) * OLD_INDEX_ROW_BYTES;
    }

    let mut rooms = Vec::new();
    for entry in ROOMS.range(tables.read(), ..)? {
        let entry = entry?;
        if let Ok(room) = StoredRoom::decode(entry.key(), &entry.bytes) {
            used = used.saturating_add(room.record.bytes);
            rooms.push((entry.key(), room));
        }
    }
    rooms.iter().try_for_each(|(video, room)| tables.put(&ROOMS, *video, &room.encode()))?;
    rooms.sort_by_key(|(_, room)| room.record.serial);
    for (video, room) in rooms.iter().filter_map(|(video, room)| Some((VideoId::exact(video)?, &room.record))) {
        state.sequence += 1;
        let run = Run { sequence: state.sequence, last: room.head, is_live: !room.replay, ..Run::default() };
        tables.put_runs(video, &[run])?;
    }

    let rows = CATALOG.range(tables.read(), ..)?.collect::<Result<Vec<_>, _>>()?;
    rows.iter().try_for_each(|row| tables.put(&CATALOG, row.key(), &row.bytes))?;
    state.used = used.saturating_add_signed(tables.growth);
    Ok(())
}

/// Gives some of a room's minutes their envelopes, and says from which to go on, if any are left.
pub fn minutes(tables: &mut Tables, video: VideoId, first: u64) -> Result<Option<u64>, StoreError> {
    let keys = (video.bytes(), first)..=(video.bytes(), u64::MAX);
    let minutes = ACTIVITY.range(tables.read(), keys)?.take(MINUTES_IN_STEP + 1).collect::<Result<Vec<_>, _>>()?;
    for minute in minutes.iter().take(MINUTES_IN_STEP).filter(|minute| is_of_format_1(&minute.bytes)) {
        tables.put(&ACTIVITY, minute.key(), &minute.bytes)?;
    }
    Ok(minutes.get(MINUTES_IN_STEP).map(|minute| minute.key().1))
}
