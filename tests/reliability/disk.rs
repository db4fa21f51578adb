//! A disk in memory that fails on cue, and keeps only what was synced for certain.

use std::{fmt, io, ops::Range, sync::Arc};

use chatspool::store::{self, Disk};
use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};
use redb::{BackendError, StorageBackend};

const SECTOR: usize = 512;

pub struct TestDisk(Mutex<State>);

#[derive(Default)]
pub struct State {
    medium: Vec<u8>,
    /// What reads see.
    cache: Vec<u8>,
    unsynced: Vec<Change>,
    pub free_space: u64,
    /// Whether reads are numbered, and so can fail, like writes and syncs.
    pub reads_count: bool,
    pub operations: u64,
    pub failing: Range<u64>,
    pub failures: u64,
    pub failed_sync: FailedSync,
    pub writes: u64,
}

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

impl TestDisk {
    pub fn holding(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State {
            medium: bytes.clone(),
            cache: bytes,
            free_space: 1 << 40,
            ..State::default()
        })))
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

    /// A copy that has only what is certain to be stored.
    pub fn synced(&self) -> Arc<Self> {
        Self::holding(self.state().medium.clone())
    }

    /// A copy as a power cut may leave it: with none, some or all of the sectors that were not synced.
    pub fn after_power_cut(&self, random: &mut Rng) -> Arc<Self> {
        let state = self.state();
        let mut bytes = state.medium.clone();
        let [per_change, per_sector] = [[0.0, 0.0], [0.5, 1.0], [0.9, 1.0], [1.0, 0.9], [1.0, 1.0]][random.usize(..5)];
        for change in &state.unsynced {
            match change {
                _ if random.f64() >= per_change => {}
                Change::Resize(_) => change.apply(&mut bytes),
                Change::Write(at, data) => {
                    for (sector, at) in data.chunks(SECTOR).zip((*at..).step_by(SECTOR)) {
                        if let Some(place) = bytes.get_mut(at..at + sector.len()).filter(|_| random.f64() < per_sector)
                        {
                            place.copy_from_slice(sector);
                        }
                    }
                }
            }
        }
        Self::holding(bytes)
    }

    fn change(&self, change: Change) -> Result<(), BackendError> {
        let mut state = self.state();
        state.operate()?;
        change.apply(&mut state.cache);
        state.unsynced.push(change);
        state.writes += 1;
        Ok(())
    }
}

impl State {
    fn operate(&mut self) -> io::Result<()> {
        let fails = self.failing.contains(&self.operations);
        self.operations += 1;
        self.failures += u64::from(fails);
        if fails { Err(io::Error::other("the card gave an error")) } else { Ok(()) }
    }
}

impl StorageBackend for TestDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().cache.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let mut state = self.state();
        if state.reads_count {
            state.operate()?;
        }
        let bytes = state.cache.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(bytes.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.change(Change::Resize(len as usize))
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.change(Change::Write(offset as usize, data.into()))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let state = &mut *self.state();
        let outcome = state.operate();
        match (&outcome, state.failed_sync) {
            (Ok(()), _) | (_, FailedSync::Stored) => {
                state.unsynced.drain(..).for_each(|change| change.apply(&mut state.medium));
            }
            (_, FailedSync::Forgotten) => state.unsynced.clear(),
            (_, FailedSync::StillPending) => {}
        }
        Ok(outcome?)
    }
}

impl Disk for TestDisk {
    fn free_space(&self) -> io::Result<u64> {
        Ok(self.state().free_space)
    }

    fn drop_cache(&self) {
        let state = &mut *self.state();
        state.cache = state.medium.clone();
        state.unsynced.iter().for_each(|change| change.apply(&mut state.cache));
    }
}

impl fmt::Debug for TestDisk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TestDisk")
    }
}
