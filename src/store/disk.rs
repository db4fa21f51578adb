//! Where a store's bytes live: a locked file, or in tests a disk that fails on cue.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io,
    os::unix::fs::{DirBuilderExt, FileExt},
    path::Path,
    sync::Arc,
};

use redb::{BackendError, StorageBackend};

use super::{StoreError, format};

pub const FILE_NAME: &str = "chatspool.redb";

pub trait Disk: StorageBackend {
    fn free_space(&self) -> io::Result<u64>;

    /// Makes later reads show what is really on the medium. After a failed sync the page cache may hold more.
    fn drop_cache(&self) {}
}

/// The lock is ours rather than redb's, so that it holds while the database is reopened after an error.
#[derive(Debug)]
pub struct FileDisk(File);

impl FileDisk {
    /// Opens the store in `folder`, making the folder and an empty store if there is none.
    pub fn open_or_create(folder: &Path) -> Result<Arc<Self>, StoreError> {
        let path = folder.join(FILE_NAME);
        // A link to a disk that is not mounted counts as there: it must not be replaced.
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            // Made under another name first, so that a store file is either whole or absent.
            let new = tempfile::NamedTempFile::new_in(folder)?;
            format(Arc::new(Self(new.reopen()?)))?;
            match new.persist_noclobber(&path) {
                Err(lost) if lost.error.kind() != io::ErrorKind::AlreadyExists => return Err(lost.error.into()),
                _ => File::open(folder)?.sync_all()?,
            }
        }
        Self::lock(File::options().read(true).write(true).open(path)?)
    }

    pub fn lock(file: File) -> Result<Arc<Self>, StoreError> {
        match file.try_lock() {
            Ok(()) => Ok(Arc::new(Self(file))),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for FileDisk {
    fn drop(&mut self) {
        // Closing is not enough while a forked child still shares the descriptor.
        let _ = self.0.unlock();
    }
}

impl Disk for FileDisk {
    fn free_space(&self) -> io::Result<u64> {
        let volume = rustix::fs::fstatvfs(&self.0)?;
        Ok(volume.f_bavail.saturating_mul(volume.f_frsize))
    }

    #[cfg(target_os = "linux")]
    fn drop_cache(&self) {
        let _ = rustix::fs::fadvise(&self.0, 0, None, rustix::fs::Advice::DontNeed);
    }
}

impl StorageBackend for FileDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        Ok(self.0.read_exact_at(out, offset)?)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        Ok(self.0.set_len(len)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.0.sync_data()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        Ok(self.0.write_all_at(data, offset)?)
    }
}
