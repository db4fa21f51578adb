//! Giving a finished file its name, so that the name outlasts a power cut.

use std::{fs::File, io, path::Path};

use tempfile::NamedTempFile;

pub enum IfExists {
    Replace,
    Fail,
}

/// Renames `new` to `path`, which is in the same folder, and syncs that folder. The caller has synced the contents.
pub fn persist(new: NamedTempFile, path: &Path, if_exists: IfExists) -> io::Result<File> {
    let folder = new.path().with_file_name("");
    let file = match if_exists {
        IfExists::Replace => new.persist(path)?,
        IfExists::Fail => new.persist_noclobber(path)?,
    };
    sync_folder(&folder)?;
    Ok(file)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
