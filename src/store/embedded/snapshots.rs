//! The open database, which readers share with the writer.

use std::sync::Arc;

use parking_lot::RwLock;
use redb::{Database, ReadableDatabase};

use super::{database::checkpoint, old_pages::OldPages, overlay::Overlay, tables::ReadOnly};
use crate::store::{
    StoreError,
    tables::{contain::contain, readers::Readers, snapshot::Snapshot, state::State},
};

pub struct Snapshots {
    /// Locked only to begin a transaction, so that no long read holds up a reopening, and with it all other reads.
    database: RwLock<Option<Database>>,
    pub old_pages: OldPages,
    pub readers: Arc<Readers>,
}

impl Snapshots {
    pub fn new(database: Database, file: Overlay) -> Self {
        Self { database: RwLock::new(Some(database)), old_pages: OldPages::new(file), readers: Arc::default() }
    }

    /// It fails with [`StoreError::Closed`] if the database is reopened meanwhile.
    pub fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let transaction = self.with_database(|database| Ok(database.begin_read()?))?;
        let tables = ReadOnly::new(transaction).verifying(&self.old_pages);
        contain(|| read(&Snapshot { tables: &tables, shared: &self.readers }))
    }

    pub fn with_database<T>(&self, work: impl FnOnce(&Database) -> Result<T, StoreError>) -> Result<T, StoreError> {
        contain(|| work(self.database.read().as_ref().ok_or(StoreError::Closed)?))
    }

    pub fn with_database_alone<T>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        contain(|| work(self.database.write().as_mut().ok_or(StoreError::Closed)?))
    }

    pub fn checkpoint(&self, state: State) -> Result<(), StoreError> {
        let _file = self.old_pages.lock();
        self.with_database(|database| checkpoint(database, state))
    }

    pub fn is_open(&self) -> bool {
        self.database.read().is_some()
    }

    /// New readers wait meanwhile.
    pub fn replace(&self, open: impl FnOnce() -> Result<(Database, Overlay), StoreError>) -> Result<(), StoreError> {
        let mut file = self.old_pages.lock();
        let mut database = self.database.write();
        let _ = contain(|| Ok(database.take().map(drop)));
        let (reopened, overlay) = open()?;
        *database = Some(reopened);
        *file = Some(overlay);
        Ok(())
    }

    pub fn close(&self) -> Result<(), StoreError> {
        self.old_pages.lock().take();
        contain(|| self.database.write().take().map_or(Ok(()), |database| Ok(database.close()?)))
    }
}
