//! A store in a locked file, with its journal beside it.

use std::{
    fs::{self, File, Metadata, TryLockError},
    io,
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

use super::{
    database::format,
    disk::{Disk, JournalFile, Version, free_space},
};
use crate::store::{
    StoreError,
    durable::{IfExists, create_folder, persist, sync_folder},
    tables::writing::PAGE,
};

pub const FILE_NAME: &str = "chatspool.redb";
/// Far above any journal that a store writes.
const LONGEST_JOURNAL: u64 = 1 << 30;

/// How much is read ahead of a scan that goes backwards.
const WINDOW: u64 = 2 << 20;

/// `store` is the file itself, and not a link to it.
pub fn journal_path(store: &Path) -> PathBuf {
    beside(store, "-journal")
}

fn beside(store: &Path, ending: &str) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(ending);
    path.into()
}

/// The lock is ours rather than redb's, so that it holds while the database is reopened after an error.
#[derive(Debug)]
pub struct FileDisk {
    file: File,
    journal: FileJournal,
    /// Where [`Disk::last_close`] is kept, for a file that has its name.
    last_close: Option<PathBuf>,
    /// The window of the last piece of a block that was read.
    window: AtomicU64,
}

#[derive(Debug)]
struct FileJournal {
    /// `None` for a file that is being made. If that is cut short it is thrown away, so it needs no journal.
    path: Option<PathBuf>,
    file: Mutex<Option<File>>,
}

impl FileDisk {
    /// A store's file is sparse, so its length says little.
    pub fn space_taken(file: &Metadata) -> u64 {
        file.blocks() * 512
    }

    /// Opens the store in `folder`, making the folder and an empty store if there is none.
    pub fn open_or_create(folder: &Path) -> Result<Arc<Self>, StoreError> {
        let path = folder.join(FILE_NAME);
        // A link to a disk that is not mounted counts as there: it must not be replaced.
        if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            create_folder(folder)?;
            // Made under another name first, so that a store file is either whole or absent.
            let new = tempfile::NamedTempFile::new_in(folder)?;
            format(Self::unfinished(new.reopen()?)?)?;
            match persist(new, &path, IfExists::Fail) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => sync_folder(folder)?,
                made => drop(made?),
            }
        }
        Self::open(&path, true)
    }

    pub fn open(path: &Path, writable: bool) -> Result<Arc<Self>, StoreError> {
        let file = File::options().read(true).write(writable).open(path)?;
        // Beside the file itself, so that it is on the same disk and is found by whichever name the store is opened.
        Self::lock(file, Some(&path.canonicalize()?))
    }

    /// For an empty file that a new store, a backup or a salvage is to be written to.
    pub fn unfinished(file: File) -> Result<Arc<Self>, StoreError> {
        Self::lock(file, None)
    }

    /// Lets another process have the store, which may then change under this reader.
    pub fn unlock(&self) -> io::Result<()> {
        self.file.unlock()
    }

    fn lock(file: File, path: Option<&Path>) -> Result<Arc<Self>, StoreError> {
        match file.try_lock() {
            Ok(()) => Ok(Arc::new(Self {
                file,
                journal: FileJournal { path: path.map(journal_path), file: Mutex::default() },
                last_close: path.map(|path| beside(path, "-closed")),
                window: AtomicU64::new(0),
            })),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for FileDisk {
    fn drop(&mut self) {
        // Closing is not enough while a forked child still shares the descriptor.
        let _ = self.unlock();
    }
}

impl Disk for FileDisk {
    fn free_space(&self) -> io::Result<u64> {
        free_space(&self.file)
    }

    fn used_space(&self) -> io::Result<u64> {
        Ok(Self::space_taken(&self.file.metadata()?))
    }

    fn journal(&self) -> &dyn JournalFile {
        &self.journal
    }

    fn drop_cache(&self) {
        drop_cache(&self.file);
    }

    fn last_close(&self) -> Option<Version> {
        let line = fs::read_to_string(self.last_close.as_ref()?).ok()?;
        let (epoch, serial) = line.strip_suffix('\n')?.split_once(' ')?;
        Some(Version { epoch: u64::from_str_radix(epoch, 16).ok()?, serial: serial.parse().ok()? })
    }

    fn set_last_close(&self, version: Version) -> io::Result<()> {
        let Some(path) = self.last_close.as_ref().filter(|_| self.last_close() != Some(version)) else { return Ok(()) };
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
        file.write_all_at(format!("{:016x} {}\n", version.epoch, version.serial).as_bytes(), 0)?;
        file.sync_all()?;
        sync_folder(&path.with_file_name(""))
    }
}

fn prefetch(_file: &File, _window_start: u64) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, _window_start, std::num::NonZero::new(WINDOW), rustix::fs::Advice::WillNeed);
}

fn drop_cache(_file: &File) {
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(_file, 0, None, rustix::fs::Advice::DontNeed);
}

impl FileJournal {
    fn with_file(&self, work: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        match &*self.file.lock() {
            Some(file) => work(file),
            None if self.path.is_none() => Ok(()),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl JournalFile for FileJournal {
    fn read(&self) -> io::Result<Vec<u8>> {
        // The open one, in case someone has deleted its name.
        let file = match (&*self.file.lock(), &self.path) {
            (Some(file), _) => file.try_clone()?,
            (None, Some(path)) if path.try_exists()? => File::open(path)?,
            (None, _) => return Ok(Vec::new()),
        };
        let mut contents = vec![0; file.metadata()?.len().min(LONGEST_JOURNAL) as usize];
        file.read_exact_at(&mut contents, 0)?;
        Ok(contents)
    }

    fn create(&self, contents: &[u8]) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        // Not truncated first, so that a full disk cannot take its blocks.
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)?;
        file.write_all_at(contents, 0)?;
        file.set_len(contents.len() as u64)?;
        file.sync_all()?;
        sync_folder(path.parent().unwrap_or(path))?;
        // The kernel caches so long a write in large units, and would write a whole one for each frame.
        drop_cache(&file);
        *self.file.lock() = Some(file);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.with_file(|file| file.write_all_at(data, offset))
    }

    fn sync(&self) -> io::Result<()> {
        self.with_file(File::sync_data)
    }

    fn remove(&self) -> io::Result<()> {
        self.file.lock().take();
        match self.path.as_ref().map(fs::remove_file) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}

impl StorageBackend for FileDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.file.metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        // The kernel reads ahead only forwards, and a search starts from the newest block.
        let window = offset / WINDOW;
        if out.len() > PAGE && self.window.swap(window, Relaxed) == window + 1 && window > 0 {
            prefetch(&self.file, (window - 1) * WINDOW);
        }
        Ok(self.file.read_exact_at(out, offset)?)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        Ok(self.file.set_len(len)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.file.sync_data()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        Ok(self.file.write_all_at(data, offset)?)
    }
}
