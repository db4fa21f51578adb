//! A disk in memory that fails on cue, and keeps only what was synced for certain.

use std::{fmt, io, ops::Range, sync::Arc};

use chatspool::store::{self, Disk, JournalFile};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use redb::{BackendError, StorageBackend};

const SECTOR: usize = 512;

pub struct TestDisk(Mutex<State>);

#[derive(Default)]
pub struct State {
    store: File,
    /// Empty while there is none.
    journal: File,
    pub free_space: u64,
    /// The furthest that the store's file has been written.
    used_space: u64,
    /// Whether reads are numbered, and so can fail, like writes and syncs.
    pub reads_count: bool,
    pub operations: u64,
    pub failing: Range<u64>,
    pub failures: u64,
    pub failed_sync: FailedSync,
    pub writes: u64,
}

#[derive(Default)]
struct File {
    medium: Vec<u8>,
    /// What reads see.
    cache: Vec<u8>,
    unsynced: Vec<Change>,
}

type Which = fn(&mut State) -> &mut File;
const STORE: Which = |state| &mut state.store;
const JOURNAL: Which = |state| &mut state.journal;

/// What becomes of the writes before a sync that reports failure.
#[derive(Clone, Copy, Debug, Default)]
pub enum FailedSync {
    #[default]
    StillPending,
    Stored,
    /// As on Linux: reads still show them, and no later sync stores them.
    Forgotten,
}

enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
}

impl Change {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(at, data) => {
                resize(bytes, bytes.len().max(at + data.len()));
                bytes[*at..at + data.len()].copy_from_slice(data);
            }
            Self::Resize(len) => resize(bytes, *len),
        }
    }
}

/// `Vec::resize` goes byte by byte in a debug build.
fn resize(bytes: &mut Vec<u8>, len: usize) {
    bytes.extend_from_slice(&vec![0; len.saturating_sub(bytes.len())]);
    bytes.truncate(len);
}

impl File {
    fn holding(bytes: Vec<u8>) -> Self {
        Self { medium: bytes.clone(), cache: bytes, unsynced: Vec::new() }
    }

    fn after_power_cut(&self, random: &mut Rng) -> Vec<u8> {
        let mut bytes = self.medium.clone();
        let [per_change, per_sector] = [[0.0, 0.0], [0.5, 1.0], [0.9, 1.0], [1.0, 0.9], [1.0, 1.0]][random.usize(..5)];
        for change in &self.unsynced {
            match change {
                _ if random.f64() >= per_change => {}
                Change::Resize(_) => change.apply(&mut bytes),
                Change::Write(at, data) => {
                    for (sector, at) in data.chunks(SECTOR).zip((*at..).step_by(SECTOR)) {
                        if random.f64() < per_sector {
                            Change::Write(at, sector.into()).apply(&mut bytes);
                        }
                    }
                }
            }
        }
        bytes
    }
}

impl TestDisk {
    pub fn holding(store: Vec<u8>) -> Arc<Self> {
        Self::with_journal(store, Vec::new())
    }

    pub fn with_journal(store: Vec<u8>, journal: Vec<u8>) -> Arc<Self> {
        let state = State {
            store: File::holding(store),
            journal: File::holding(journal),
            free_space: 1 << 40,
            ..State::default()
        };
        Arc::new(Self(Mutex::new(state)))
    }

    pub fn formatted() -> Arc<Self> {
        let disk = Self::holding(Vec::new());
        store::format(disk.clone()).unwrap();
        disk.synced()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    /// Lets `after` more operations pass, and then fails `count`.
    pub fn fail(&self, after: u64, count: u64) {
        let mut state = self.state();
        let first = state.operations + after;
        state.failing = first..first.saturating_add(count);
    }

    /// The store's file and its journal, as far as they are certain to be stored.
    pub fn contents(&self) -> (Vec<u8>, Vec<u8>) {
        let state = self.state();
        (state.store.medium.clone(), state.journal.medium.clone())
    }

    /// A copy that has only what is certain to be stored.
    pub fn synced(&self) -> Arc<Self> {
        let (store, journal) = self.contents();
        Self::with_journal(store, journal)
    }

    /// A copy as a power cut may leave it: with none, some or all of the sectors that were not synced.
    pub fn after_power_cut(&self, random: &mut Rng) -> Arc<Self> {
        let state = self.state();
        Self::with_journal(state.store.after_power_cut(random), state.journal.after_power_cut(random))
    }

    fn change(&self, which: Which, change: Change) -> io::Result<()> {
        let mut state = self.state();
        state.operate()?;
        state.writes += 1;
        let file = which(&mut state);
        change.apply(&mut file.cache);
        file.unsynced.push(change);
        Ok(())
    }

    fn sync_file(&self, which: Which) -> io::Result<()> {
        let mut state = self.state();
        let outcome = state.operate();
        let failed_sync = state.failed_sync;
        let file = which(&mut state);
        match (&outcome, failed_sync) {
            (Ok(()), _) | (_, FailedSync::Stored) => {
                file.unsynced.drain(..).for_each(|change| change.apply(&mut file.medium));
            }
            (_, FailedSync::Forgotten) => file.unsynced.clear(),
            (_, FailedSync::StillPending) => {}
        }
        outcome
    }
}

impl State {
    fn read(&mut self) -> io::Result<()> {
        if self.reads_count { self.operate() } else { Ok(()) }
    }

    fn operate(&mut self) -> io::Result<()> {
        let fails = self.failing.contains(&self.operations);
        self.operations += 1;
        self.failures += u64::from(fails);
        if fails { Err(io::Error::other("the card gave an error")) } else { Ok(()) }
    }
}

impl StorageBackend for TestDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().store.cache.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut state = self.state();
        state.read()?;
        let bytes = state.store.cache.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.change(STORE, Change::Resize(len as usize))?;
        let mut state = self.state();
        state.used_space = state.used_space.min(len);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change(STORE, Change::Write(offset as usize, data.into()))?;
        let mut state = self.state();
        state.used_space = state.used_space.max(offset + data.len() as u64);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.sync_file(STORE)?)
    }
}

impl JournalFile for TestDisk {
    fn read(&self) -> io::Result<Vec<u8>> {
        let mut state = self.state();
        state.read()?;
        Ok(state.journal.cache.clone())
    }

    fn create(&self, contents: &[u8]) -> io::Result<()> {
        self.change(JOURNAL, Change::Write(0, contents.into()))?;
        self.change(JOURNAL, Change::Resize(contents.len()))?;
        self.sync_file(JOURNAL)
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.change(JOURNAL, Change::Write(offset as usize, data.into()))
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_file(JOURNAL)
    }

    fn remove(&self) -> io::Result<()> {
        self.change(JOURNAL, Change::Resize(0))
    }
}

impl Disk for TestDisk {
    fn free_space(&self) -> io::Result<u64> {
        Ok(self.state().free_space)
    }

    fn used_space(&self) -> io::Result<u64> {
        Ok(self.state().used_space)
    }

    fn journal(&self) -> &dyn JournalFile {
        self
    }

    fn drop_cache(&self) {
        let file = &mut self.state().store;
        file.cache = file.medium.clone();
        file.unsynced.iter().for_each(|change| change.apply(&mut file.cache));
    }
}

impl fmt::Debug for TestDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TestDisk")
    }
}
