//! Whole-store operations: backup and compaction.

use std::{fs::File, io, ops::Bound, sync::Arc};

use redb::{CompactionMode, Database, Key, ReadableTable, TableDefinition, Value};
use tokio_util::sync::CancellationToken;

use super::{
    Disk, FileDisk, Snapshot, Store, StoreError,
    engine::{Session, contain},
    schema::{self, ACTIVITY, CATALOG, LINGERING, MESSAGES, META, ROOMS},
};

/// Rows copied in one transaction, between which the copy can be given up.
const STEP: usize = 50_000;

impl Store {
    /// Copies one snapshot into an empty file, as a store with a new epoch. Recording goes on meanwhile, and dropping
    /// the future stops the copy. It gives up rather than leave less than `keep_free` bytes of the file's disk.
    pub async fn back_up(&self, file: File, keep_free: u64) -> Result<(), StoreError> {
        let (engine, stop) = (self.0.engine.clone(), CancellationToken::new());
        let _stop_when_dropped = stop.clone().drop_guard();
        let copy = move || {
            let disk = FileDisk::lock(file)?;
            let session = Session::open_unchecked(disk.clone())?;
            session.perform()?;
            let may_go_on = || match disk.free_space()? {
                _ if stop.is_cancelled() => Err(StoreError::Closed),
                free if free < keep_free => Err(io::Error::from(io::ErrorKind::StorageFull).into()),
                _ => Ok(()),
            };
            let to = &session.database;
            engine.read(|from| {
                copy_table(META, from, to, &may_go_on)?;
                copy_table(ROOMS, from, to, &may_go_on)?;
                copy_table(CATALOG, from, to, &may_go_on)?;
                copy_table(ACTIVITY, from, to, &may_go_on)?;
                copy_table(LINGERING, from, to, &may_go_on)?;
                copy_table(MESSAGES, from, to, &may_go_on)
            })?;
            let transaction = to.begin_write()?;
            schema::create(&transaction)?;
            transaction.commit()?;
            Ok(session.database.close()?)
        };
        tokio::task::spawn_blocking(copy).await.unwrap_or(Err(StoreError::Closed))
    }
}

fn copy_table<K: Key + 'static, V: Value + 'static>(
    table: TableDefinition<K, V>,
    from: &Snapshot,
    to: &Database,
    may_go_on: &dyn Fn() -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let source = from.transaction.open_table(table)?;
    let mut rows = source.iter()?.peekable();
    while rows.peek().is_some() {
        may_go_on()?;
        let transaction = to.begin_write()?;
        {
            let mut target = transaction.open_table(table)?;
            let mut end = target.upper_bound_mut(Bound::<K::SelfType<'_>>::Unbounded)?;
            for row in rows.by_ref().take(STEP) {
                let (key, value) = row?;
                end.insert_before(key.value(), value.value())?;
            }
            end.close()?;
        }
        transaction.commit()?;
    }
    Ok(())
}

/// Gives the file's free pages back to the disk. No server may have the store open.
pub fn compact(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    let mut session = Session::open(disk)?;
    session.perform()?;
    contain(move || {
        session.database.compact(CompactionMode::Maximum)?;
        Ok(session.database.close()?)
    })
}
