//! Where a store's bytes live: a file and its journal, or in tests a disk that fails on cue.

use std::{fs::File, io};

use redb::StorageBackend;

pub trait Disk: StorageBackend {
    fn free_space(&self) -> io::Result<u64>;

    /// What the store's file takes of the disk. The file is sparse, so its length says little.
    fn used_space(&self) -> io::Result<u64>;

    fn journal(&self) -> &dyn JournalFile;

    /// Makes later reads show what is really on the medium. After a failed sync the page cache may hold more.
    fn drop_cache(&self) {}

    /// Of the last store in this place, as it was when it was last closed or took the place. It is kept apart from
    /// that store's file.
    fn last_close(&self) -> Option<Version> {
        None
    }

    fn set_last_close(&self, _: Version) -> io::Result<()> {
        Ok(())
    }
}

/// Tells one state of one store from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub epoch: u64,
    pub serial: u64,
}

/// The second file of a store, which exists only while that is written to, and after a crash.
pub trait JournalFile {
    /// Empty if there is none.
    fn read(&self) -> io::Result<Vec<u8>>;

    /// Durably makes the file, or overwrites it, with exactly these contents.
    fn create(&self, contents: &[u8]) -> io::Result<()>;

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()>;

    fn sync(&self) -> io::Result<()>;

    fn remove(&self) -> io::Result<()>;
}

pub fn free_space(beside: &File) -> io::Result<u64> {
    let volume = rustix::fs::fstatvfs(beside)?;
    Ok(volume.f_bavail.saturating_mul(volume.f_frsize))
}
