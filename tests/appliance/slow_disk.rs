//! A real file whose reads can be made slow, and whose journal's syncs can be made to hang.

use std::{
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use chatspool::store::{Disk, FileDisk, JournalFile};
use parking_lot::{Condvar, Mutex};
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct SlowDisk {
    file: Arc<FileDisk>,
    reads_are_slow: AtomicBool,
    is_stuck: Mutex<bool>,
    freed: Condvar,
}

impl SlowDisk {
    pub fn new(folder: &Path) -> Arc<Self> {
        let file = FileDisk::open_or_create(folder).unwrap();
        Arc::new(Self { file, reads_are_slow: false.into(), is_stuck: false.into(), freed: Condvar::new() })
    }

    pub fn set_slow(&self, is_slow: bool) {
        self.reads_are_slow.store(is_slow, SeqCst);
    }

    pub fn set_stuck(&self, is_stuck: bool) {
        *self.is_stuck.lock() = is_stuck;
        self.freed.notify_all();
    }
}

impl Disk for SlowDisk {
    fn free_space(&self) -> io::Result<u64> {
        self.file.free_space()
    }

    fn used_space(&self) -> io::Result<u64> {
        self.file.used_space()
    }

    fn journal(&self) -> &dyn JournalFile {
        self
    }
}

impl JournalFile for SlowDisk {
    fn read(&self) -> io::Result<Vec<u8>> {
        self.file.journal().read()
    }

    fn create(&self, contents: &[u8]) -> io::Result<()> {
        self.file.journal().create(contents)
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.file.journal().write(offset, data)
    }

    fn sync(&self) -> io::Result<()> {
        self.freed.wait_while(&mut self.is_stuck.lock(), |is_stuck| *is_stuck);
        self.file.journal().sync()
    }

    fn remove(&self) -> io::Result<()> {
        self.file.journal().remove()
    }
}

impl StorageBackend for SlowDisk {
    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        if self.reads_are_slow.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(400));
        }
        self.file.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.file.write(offset, data)
    }
}
