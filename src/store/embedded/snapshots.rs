//! The open database, which readers share with the writer.

use std::sync::Arc;

use parking_lot::RwLock;
use redb::{Database, ReadableDatabase};

use super::tables::ReadOnly;
use crate::store::{
    StoreError,
    tables::{contain::contain, readers::Readers, snapshot::Snapshot},
};

pub struct Snapshots {
    /// Locked only to begin a transaction, so that no long read holds up a reopening, and with it all other reads.
    database: RwLock<Option<Database>>,
    pub readers: Arc<Readers>,
}

impl Snapshots {
    pub fn new(database: Database) -> Self {
        Self { database: RwLock::new(Some(database)), readers: Arc::default() }
    }

    /// It fails with [`StoreError::Closed`] if the database is reopened meanwhile.
    pub fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let transaction = self.with_database(|database| Ok(database.begin_read()?))?;
        contain(|| read(&Snapshot { tables: &ReadOnly::new(transaction), shared: &self.readers }))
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

    pub fn is_open(&self) -> bool {
        self.database.read().is_some()
    }

    /// New readers wait meanwhile.
    pub fn replace(&self, open: impl FnOnce() -> Result<Database, StoreError>) -> Result<(), StoreError> {
        let mut database = self.database.write();
        let _ = contain(|| Ok(database.take().map(drop)));
        *database = Some(open()?);
        Ok(())
    }

    pub fn close(&self) -> Result<(), StoreError> {
        contain(|| self.database.write().take().map_or(Ok(()), |database| Ok(database.close()?)))
    }
}
