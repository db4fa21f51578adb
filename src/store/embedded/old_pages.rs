//! Verifies the pages of format 1's rows as they are read, since those rows have no envelope.

use parking_lot::{RwLock, RwLockWriteGuard};

use super::{
    checksums::{Keys, Tree, Verification},
    overlay::Overlay,
    upgrade::{has_old_rows, noted_damage},
};
use crate::store::{
    StoreError,
    tables::{
        chunks::unless_damaged,
        table::{Layout, ReadTables},
    },
};

/// The file, for as long as the database is open.
pub struct OldPages(RwLock<Option<Overlay>>);

impl OldPages {
    pub fn new(file: Overlay) -> Self {
        Self(RwLock::new(Some(file)))
    }

    /// The pages are those of the last checkpoint, so this must be held while another is written.
    pub fn lock(&self) -> RwLockWriteGuard<'_, Option<Overlay>> {
        self.0.write()
    }

    pub fn are_sound(&self, tables: &dyn ReadTables, table: Layout, keys: Keys) -> Result<bool, StoreError> {
        if !has_old_rows(tables)? {
            return Ok(true);
        }
        if noted_damage(tables)?.is_some_and(|damage| damage.touches(table, &keys)) {
            return Ok(false);
        }
        let file = self.0.read();
        // A checkpoint that failed may have left half of its pages, which is no damage.
        let file = file.as_ref().filter(|file| !file.has_failed()).ok_or(StoreError::Closed)?;
        let verification = Verification::of(vec![Tree::with_room_keys(table)]).within(keys);
        Ok(unless_damaged(|| verification.finish(file))?.is_some())
    }
}
