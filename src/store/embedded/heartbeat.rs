//! A disk that shows whether the store on it is getting anywhere, without asking it to write anything.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    thread::{self, ThreadId},
};

use parking_lot::Mutex;
use redb::{BackendError, StorageBackend};

use super::{Disk, JournalFile, Version};

#[derive(Debug)]
pub struct Heartbeat {
    disk: Arc<dyn Disk>,
    /// Only the writer measures free space, which it does on every turn of its loop. `None` while the store opens.
    writer: Mutex<Option<ThreadId>>,
    beats: AtomicU64,
    bytes_read: AtomicU64,
}

impl Heartbeat {
    pub fn on(disk: Arc<dyn Disk>) -> Arc<Self> {
        Arc::new(Self { disk, writer: Mutex::default(), beats: AtomicU64::new(0), bytes_read: AtomicU64::new(0) })
    }

    /// Grows at least once a second while the writer idles, commits or recovers. Readers do not move it.
    pub fn beats(&self) -> u64 {
        self.beats.load(Relaxed)
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Relaxed)
    }

    fn beat<T>(&self, outcome: T) -> T {
        if *self.writer.lock() == Some(thread::current().id()) {
            self.beats.fetch_add(1, Relaxed);
        }
        outcome
    }
}

impl Disk for Heartbeat {
    fn free_space(&self) -> io::Result<u64> {
        *self.writer.lock() = Some(thread::current().id());
        self.beat(self.disk.free_space())
    }

    fn used_space(&self) -> io::Result<u64> {
        self.disk.used_space()
    }

    fn journal(&self) -> &dyn JournalFile {
        self.disk.journal()
    }

    fn drop_cache(&self) {
        self.disk.drop_cache();
    }

    fn last_close(&self) -> Option<Version> {
        self.disk.last_close()
    }

    fn set_last_close(&self, version: Version) -> io::Result<()> {
        self.disk.set_last_close(version)
    }
}

impl StorageBackend for Heartbeat {
    fn len(&self) -> Result<u64, BackendError> {
        self.disk.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.bytes_read.fetch_add(out.len() as u64, Relaxed);
        self.beat(self.disk.read(offset, out))
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.beat(self.disk.set_len(len))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.beat(self.disk.sync_data())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.beat(self.disk.write(offset, data))
    }
}
