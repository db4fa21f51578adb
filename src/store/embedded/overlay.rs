//! A view of a disk that keeps writes in memory until it is told to flush them.
//!
//! Opening a redb file writes to it, and recovery writes more. Holding those back lets us refuse a wrong store without
//! touching it, check one without changing it, and go on reading from a disk that takes no writes.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use bytesize::ByteSize;
use parking_lot::{Mutex, RwLock};
use redb::{BackendError, StorageBackend};

use super::{Disk, pointers};

const PROGRESS_EVERY: Duration = Duration::from_secs(3);

#[derive(Clone, Debug)]
pub struct Overlay(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    disk: Arc<dyn Disk>,
    /// `None` once writes go to the disk.
    held: RwLock<Option<Held>>,
    /// Of the file as redb sees it.
    len: AtomicU64,
    synced_steps: Mutex<usize>,
    failed: AtomicBool,
    bytes_read: AtomicU64,
    /// When progress was last logged, while a recovery runs.
    reported: Mutex<Option<Instant>>,
}

#[derive(Debug)]
struct Held {
    steps: Vec<Step>,
    disk_len: u64,
}

#[derive(Debug)]
enum Step {
    Write(u64, Vec<u8>),
    SetLen(u64),
    Sync,
}

impl Overlay {
    pub fn new(disk: Arc<dyn Disk>) -> Result<Self, BackendError> {
        let len = disk.len()?;
        Ok(Self(Arc::new(Inner {
            disk,
            held: RwLock::new(Some(Held { steps: Vec::new(), disk_len: len })),
            len: AtomicU64::new(len),
            synced_steps: Mutex::new(0),
            failed: AtomicBool::new(false),
            bytes_read: AtomicU64::new(0),
            reported: Mutex::new(None),
        })))
    }

    /// Does to the disk what was held back, in order. If that fails it is still held, and can be flushed again.
    pub fn flush(&self) -> Result<(), BackendError> {
        let mut synced = self.0.synced_steps.lock();
        match &*self.0.held.read() {
            Some(held) => self.write_out(&held.steps, &mut synced)?,
            None => return Ok(()),
        }
        // A reader may have made redb write out a page meanwhile.
        let mut held = self.0.held.write();
        self.write_out(held.as_ref().map_or(&[], |held| &held.steps), &mut synced)?;
        *held = None;
        Ok(())
    }

    /// Starts after the last sync that worked. An earlier header must not go over a later one.
    fn write_out(&self, steps: &[Step], synced: &mut usize) -> Result<(), BackendError> {
        for (index, step) in steps.iter().enumerate().skip(*synced) {
            match step {
                Step::Write(offset, data) => self.0.disk.write(*offset, data)?,
                Step::SetLen(len) => self.0.disk.set_len(*len)?,
                Step::Sync => {}
            }
            if matches!(step, Step::Sync) || index + 1 == steps.len() {
                self.0.disk.sync_data()?;
                *synced = index + 1;
            }
        }
        Ok(())
    }

    /// After any failure redb refuses all further work until it is reopened.
    pub fn has_failed(&self) -> bool {
        self.0.failed.load(Relaxed)
    }

    /// Logs how far the recovery of a format 1 store has read, since redb itself says nothing for minutes on an SD card.
    pub fn report_progress(&self, recovering: bool) {
        *self.0.reported.lock() = recovering.then(Instant::now);
    }

    fn note<T>(&self, outcome: Result<T, BackendError>) -> Result<T, BackendError> {
        outcome.inspect_err(|_| self.0.failed.store(true, Relaxed))
    }

    fn hold_or_pass(
        &self,
        step: impl FnOnce() -> Step,
        pass: impl FnOnce(&dyn Disk) -> Result<(), BackendError>,
    ) -> Result<(), BackendError> {
        if self.0.held.read().is_some()
            && let Some(held) = &mut *self.0.held.write()
        {
            held.steps.push(step());
            return Ok(());
        }
        self.note(pass(&*self.0.disk))
    }

    fn read_through(&self, held: &Held, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let wanted = out.len() as u64;
        let index = |position: u64| position.saturating_sub(offset).min(wanted) as usize;
        let (on_disk, beyond) = out.split_at_mut(index(held.disk_len));
        if !on_disk.is_empty() {
            self.0.disk.read(offset, on_disk)?;
        }
        beyond.fill(0);
        for step in &held.steps {
            match step {
                Step::Write(at, data) => {
                    let shared = &mut out[index(*at)..index(at + data.len() as u64)];
                    if !shared.is_empty() {
                        let skipped = offset.saturating_sub(*at) as usize;
                        shared.copy_from_slice(&data[skipped..skipped + shared.len()]);
                    }
                }
                Step::SetLen(len) => out[index(*len)..].fill(0),
                Step::Sync => {}
            }
        }

        let read = self.0.bytes_read.fetch_add(wanted, Relaxed);
        if let Some(reported) = self.0.reported.lock().as_mut().filter(|at| at.elapsed() >= PROGRESS_EVERY) {
            *reported = Instant::now();
            tracing::info!(read = %ByteSize(read), file = %ByteSize(held.disk_len), "still recovering the store");
        }
        Ok(())
    }
}

impl StorageBackend for Overlay {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.len.load(Relaxed))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let len = self.len()?;
        // Only a damaged pointer leads there. Zeros are no page, which costs this read, where an error would cost all.
        if offset.saturating_add(out.len() as u64) > len {
            out.fill(0);
            return Ok(());
        }
        self.note(match &*self.0.held.read() {
            Some(held) => self.read_through(held, offset, out),
            None => self.0.disk.read(offset, out),
        })?;
        pointers::invalidate_impossible(out, len);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.hold_or_pass(|| Step::SetLen(len), |disk| disk.set_len(len))?;
        self.0.len.store(len, Relaxed);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.hold_or_pass(|| Step::Sync, |disk| disk.sync_data())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.hold_or_pass(|| Step::Write(offset, data.to_vec()), |disk| disk.write(offset, data))?;
        self.0.len.fetch_max(offset + data.len() as u64, Relaxed);
        Ok(())
    }
}
