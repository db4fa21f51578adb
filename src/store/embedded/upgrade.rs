//! From format 1. Its values have only redb's checksums, which any write to their page renews. So each table is
//! verified before its values get envelopes: the small ones on opening, and the others in the background.

use redb::{ReadableTable, ReadableTableMetadata, StorageBackend};

use super::{
    checksums::{Tree, Verification},
    schema::{ACTIVITY, CATALOG, LINGERING, META, OLD_ROWS, ROOMS, State, StoredRoom, is_of_format_1},
    tables::Tables,
};
use crate::{
    model::VideoId,
    store::{Run, StoreError},
};

/// What a row of format 1's indexes takes of the file, roughly. Counting them would mean reading them all.
const OLD_INDEX_ROW_BYTES: u64 = 100;
const MINUTES_IN_STEP: usize = 2048;

/// A row of the catalog that says what was found damaged, as removing the messages beside it would hide that. It
/// counts while any row of format 1 is left.
pub const DAMAGE_ROW: (&str, &str) = ("upgrade", "damage");

/// Of the tables that may have values without an envelope.
pub fn verification(has_old_rows: bool) -> Verification {
    let mut trees = vec![Tree::of(LINGERING.definition)];
    if has_old_rows {
        trees.extend([Tree::of(OLD_ROWS.definition), Tree::of(ACTIVITY.definition)]);
    }
    Verification::of(trees)
}

impl Tables<'_> {
    /// Gives the rooms and the catalog their envelopes, and each room one run, in the order in which they were made.
    pub fn upgrade(&mut self, file: &dyn StorageBackend, state: &mut State) -> Result<(), StoreError> {
        Verification::of(vec![Tree::of(META), Tree::of(ROOMS.definition), Tree::of(CATALOG.definition)])
            .finish(file)?;
        let mut used = (self.rooms.len()? + self.lingering.len()? + self.activity.len()?) * OLD_INDEX_ROW_BYTES;

        let mut rooms = Vec::new();
        for entry in self.rooms.iter()? {
            let (video, stored) = entry?;
            if let Ok(room) = StoredRoom::decode(video.value(), stored.value()) {
                used = used.saturating_add(room.record.bytes);
                rooms.push((video.value(), room));
            }
        }
        rooms.iter().try_for_each(|(video, room)| self.rooms.put(*video, &room.encode()))?;
        rooms.sort_by_key(|(_, room)| room.record.serial);
        for (video, room) in rooms.iter().filter_map(|(video, room)| Some((VideoId::exact(video)?, &room.record))) {
            state.sequence += 1;
            let run = Run { sequence: state.sequence, last: room.head, is_live: !room.replay, ..Run::default() };
            self.put_runs(video, &[run])?;
        }

        let mut rows = Vec::new();
        for entry in self.catalog.iter()? {
            let (key, stored) = entry?;
            let (kind, name) = key.value();
            rows.push((kind.to_owned(), name.to_owned(), stored.value().to_vec()));
        }
        rows.iter().try_for_each(|(kind, name, row)| self.catalog.put((kind, name), row))?;
        state.used = used.saturating_add_signed(self.growth());
        Ok(())
    }

    /// Gives some of a room's minutes their envelopes, and says from which to go on, if any are left.
    pub fn upgrade_minutes(&mut self, video: VideoId, first: u64) -> Result<Option<u64>, StoreError> {
        let mut minutes = Vec::new();
        for entry in self.activity.range((video.bytes(), first)..=(video.bytes(), u64::MAX))?.take(MINUTES_IN_STEP + 1)
        {
            let (key, stored) = entry?;
            minutes.push((key.value(), stored.value().to_vec()));
        }
        for (key, stored) in minutes.iter().take(MINUTES_IN_STEP).filter(|(_, stored)| is_of_format_1(stored)) {
            self.activity.put(*key, stored)?;
        }
        Ok(minutes.get(MINUTES_IN_STEP).map(|((_, minute), _)| *minute))
    }
}
