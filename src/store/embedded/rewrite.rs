//! Writing a store anew, which is the one way to leave nothing of erased people in its file.
//!
//! redb wipes neither the pages that it frees nor the rest of a page that it fills again.

use std::{
    os::unix::fs::{MetadataExt, fchown},
    path::Path,
    sync::Arc,
};

use redb::backends::FileBackend;

use super::{Disk, backup::copy_with_state, disk::free_space, engine::Engine};
use crate::store::{
    StoreError, Tombstones,
    durable::{IfExists, persist},
};

/// Of a store that no server has open. It writes nothing.
pub fn tombstones_in(disk: Arc<dyn Disk>) -> Result<Tombstones, StoreError> {
    Engine::open(disk)?.snapshots().read(Tombstones::read)
}

/// Replaces the file at `path`, which `disk` holds and which was closed cleanly, with a copy of what is in use. It is
/// the same store, and no restore. Wherever this is cut short, one of the two files is in place, whole.
pub fn rewrite(disk: Arc<dyn Disk>, path: &Path) -> Result<(), StoreError> {
    // The store may be a link to another disk, and is to stay there.
    let path = path.canonicalize()?;
    let engine = Engine::open(disk)?;
    let state = engine.state();
    // Under a fixed name, so that a copy that was cut short does not stay for good.
    let copy = path.with_added_extension("new");
    let _ = std::fs::remove_file(&copy);
    let name = copy.file_name().unwrap_or_default();
    let new = tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(path.with_file_name(""))?;
    if free_space(new.as_file())? < state.used {
        return Err(StoreError::NoSpaceForCopy);
    }
    engine
        .snapshots()
        .read(|snapshot| copy_with_state(snapshot, FileBackend::new(new.reopen()?), state, &|| Ok(())))?;

    let old = path.metadata()?;
    new.as_file().set_permissions(old.permissions())?;
    // Only root may give a file away, and anyone else owns it already.
    let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    new.as_file().sync_all()?;
    persist(new, &path, IfExists::Replace)?;
    Ok(())
}
