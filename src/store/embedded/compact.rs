//! Finishes the maintenance of a store that no server has open, to compact it or to read it in the newest format.

use std::{path::Path, sync::Arc};

use super::{
    Disk, FileDisk,
    backup::back_up,
    engine::Engine,
    maintenance::{Maintenance, OldRows},
    verifier,
};
use crate::store::{StoreError, tables::table::ReadTables};

/// Finishes any migration, and gives the file's free pages back to the disk. No server may have the store open.
pub fn compact(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    let mut engine = Engine::open(disk)?;
    finish_maintenance(&mut engine)?;
    engine.compact()?;
    engine.close()
}

fn finish_maintenance(engine: &mut Engine) -> Result<(), StoreError> {
    // Moving a page renews its checksum.
    verifier::verify(engine)?;
    let mut maintenance = engine.snapshots().read(Maintenance::pending)?;
    maintenance.old_rows = OldRows::Sound;
    maintenance.finish_sealing(engine)?;
    while maintenance.next_due().is_some() {
        maintenance.step(engine, false)?;
        if maintenance.old_rows == OldRows::Unverified {
            verifier::verify(engine)?;
            maintenance.old_rows = OldRows::Sound;
        }
    }
    Ok(())
}

/// Reads a store without writing to it. One that has messages of format 1 is converted first, in a copy in `scratch`.
pub(in crate::store) fn read_converted<T>(
    disk: Arc<dyn Disk>,
    scratch: &Path,
    read: impl FnOnce(&dyn ReadTables) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let mut engine = Engine::open(disk.clone())?;
    if engine.snapshots().read(|snapshot| snapshot.has_old_rows())? {
        let copy = tempfile::tempfile_in(scratch)?;
        back_up(disk, copy.try_clone()?)?;
        engine = Engine::open(FileDisk::unfinished(copy)?)?;
        finish_maintenance(&mut engine)?;
    }
    engine.snapshots().read(|snapshot| read(snapshot.tables))
}
