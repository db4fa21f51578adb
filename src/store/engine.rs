//! The open database, and its replacement after an I/O error.

use std::{
    collections::HashMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use parking_lot::RwLock;
use redb::{Database, ReadableDatabase, StorageError};

use super::{Disk, Snapshot, StoreError, Transaction, rehearsal::Rehearsal, schema};
use crate::model::{Cursor, VideoId};

/// redb's default is 1 GiB. The kernel caches the file too, and each thread that fills this keeps as much for itself.
const CACHE_BYTES: usize = 4 << 20;

/// The heads that readers must not pass, for rooms whose last commit may or may not have reached the disk.
pub type Ceilings = Arc<HashMap<VideoId, Cursor>>;

pub struct Engine(RwLock<State>);

struct State {
    /// `None` once closed, which releases the file.
    disk: Option<Arc<dyn Disk>>,
    session: Option<Session>,
    ceilings: Ceilings,
}

/// One opening of the database. It leaves the disk untouched until `perform`.
pub struct Session {
    pub database: Database,
    rehearsal: Rehearsal,
}

impl Session {
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self, StoreError> {
        // redb would take an empty file as a wish for a new database.
        if disk.len().map_err(StorageError::from)? == 0 {
            return Err(StoreError::Damaged("the file is empty".into()));
        }
        contain(|| {
            let session = Self::open_unchecked(disk)?;
            schema::verify(&session.database.begin_read()?)?;
            Ok(session)
        })
    }

    pub fn open_unchecked(disk: Arc<dyn Disk>) -> Result<Self, StoreError> {
        let rehearsal = Rehearsal::new(disk).map_err(StorageError::from)?;
        let (watched, started) = (rehearsal.clone(), Instant::now());
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .set_repair_callback(move |repair| {
                watched.report_progress(true);
                let (done, elapsed) = (format!("{:.0}%", repair.progress() * 100.0), started.elapsed());
                tracing::info!(%done, ?elapsed, "recovering the store, which was not closed cleanly");
            })
            .create_with_backend(rehearsal.clone())?;
        rehearsal.report_progress(false);
        Ok(Self { database, rehearsal })
    }

    pub fn perform(&self) -> Result<(), StoreError> {
        Ok(self.rehearsal.perform().map_err(StorageError::from)?)
    }
}

/// Makes an empty store on an empty disk.
pub fn format(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    let session = Session::open_unchecked(disk)?;
    session.perform()?;
    let transaction = session.database.begin_write()?;
    schema::create(&transaction)?;
    transaction.commit()?;
    Ok(session.database.close()?)
}

/// redb trusts its file, and may panic on one that was damaged from outside.
pub fn contain<T>(work: impl FnOnce() -> Result<T, StoreError>) -> Result<T, StoreError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(StoreError::Damaged("a page makes no sense".into())))
}

impl Engine {
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self, StoreError> {
        let session = Session::open(disk.clone())?;
        Ok(Self(RwLock::new(State { disk: Some(disk), session: Some(session), ceilings: Ceilings::default() })))
    }

    pub fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let state = self.0.read();
        let session = state.session.as_ref().ok_or(StoreError::Closed)?;
        contain(|| read(&Snapshot::new(session.database.begin_read()?, state.ceilings.clone())))
    }

    /// Commits what `write` did, durably, under the given serial number.
    pub fn commit(
        &self,
        serial: u64,
        write: impl FnOnce(&mut Transaction) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let state = self.0.read();
        let session = state.session.as_ref().ok_or(StoreError::Closed)?;
        contain(|| {
            let transaction = session.database.begin_write()?;
            write(&mut Transaction::begin(&transaction, serial)?)?;
            Ok(transaction.commit()?)
        })
    }

    pub fn needs_reopening(&self) -> bool {
        self.0.read().session.as_ref().is_none_or(|session| session.rehearsal.has_failed())
    }

    /// Reopens for reading, which works even if the disk takes no writes. Readers wait meanwhile.
    pub fn reopen(&self) -> Result<(), StoreError> {
        let mut state = self.0.write();
        let disk = state.disk.clone().ok_or(StoreError::Closed)?;
        let _ = contain(|| Ok(state.session.take().map(drop)));
        disk.drop_cache();
        state.session = Some(Session::open(disk)?);
        Ok(())
    }

    /// Once this succeeds, all that can be read is durable.
    pub fn make_writable(&self) -> Result<(), StoreError> {
        self.0.read().session.as_ref().ok_or(StoreError::Closed)?.perform()
    }

    pub fn set_ceilings(&self, ceilings: Ceilings) {
        self.0.write().ceilings = ceilings;
    }

    pub fn disk(&self) -> Option<Arc<dyn Disk>> {
        self.0.read().disk.clone()
    }

    pub fn close(&self) -> Result<(), StoreError> {
        let mut state = self.0.write();
        state.disk = None;
        contain(|| state.session.take().map_or(Ok(()), |session| Ok(session.database.close()?)))
    }
}
