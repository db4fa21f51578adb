//! Making files and folders so that they outlast a power cut.

use std::{
    fs::{DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{self, Path},
};

use tempfile::NamedTempFile;

pub enum IfExists {
    Replace,
    Fail,
}

/// Writes a small file whole or not at all, readable by its owner alone.
pub fn replace(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let mut new = NamedTempFile::new_in(path::absolute(path)?.with_file_name(""))?;
    new.write_all(contents.as_ref())?;
    new.as_file().sync_all()?;
    persist(new, path, IfExists::Replace).map(drop)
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

/// Makes the folder and those above it that are missing, for their owner alone.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let folder = path::absolute(folder)?;
    let missing = folder.ancestors().take_while(|folder| !folder.exists()).count();
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    folder.ancestors().skip(1).take(missing).try_for_each(sync_folder)
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
