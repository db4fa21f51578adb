//! Copies a whole store.

use std::{
    fs::File,
    io::Seek,
    ops::Bound,
    path::{Path, PathBuf},
    sync::Arc,
};

use redb::{
    BackendError, CompactionMode, Key, ReadableTableMetadata, StorageBackend, TableDefinition, Value, WriteTransaction,
    backends::{FileBackend, InMemoryBackend},
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{Disk, database, disk::free_space, engine::Engine, tables::with_types, verifier};
use crate::store::{
    Log, Order, Store, StoreError,
    tables::{
        schema::{ALL, BLOCKS, STATE},
        snapshot::Snapshot,
        state::State,
        table::{ALL_KEYS, Layout, ReadTables},
    },
};

/// Between steps the copy can be given up.
const STEP_BYTES: usize = 4 << 20;
/// The largest store that is copied in memory when no disk takes it.
const MOST_IN_MEMORY: u64 = 64 << 20;

/// A copy that has no name, and is gone once it is dropped.
pub enum Backup {
    File(File),
    Memory(Vec<u8>),
}

impl Store {
    /// Copies one snapshot, in the first of the folders that takes it and keeps `keep_free` bytes free. Recording
    /// goes on meanwhile, and dropping the future stops the copy.
    pub async fn back_up(&self, folders: Vec<PathBuf>, keep_free: u64) -> Result<Backup, StoreError> {
        self.verify().await?;
        let stop = CancellationToken::new();
        let _stop_when_dropped = stop.clone().drop_guard();
        let writes_fail = self.health().borrow().fault.is_some();
        let copy = move |snapshot: &Snapshot| {
            let mut first_error = None;
            for folder in &folders {
                match copy_in_folder(snapshot, folder, keep_free, &stop) {
                    Err(error @ (StoreError::Io(_) | StoreError::NoSpaceForCopy)) => first_error.get_or_insert(error),
                    outcome => return outcome.map(Backup::File),
                };
            }
            // When a disk is failing, a backup matters most.
            let error = first_error.unwrap_or(StoreError::NoSpaceForCopy);
            if (writes_fail || matches!(error, StoreError::Io(_))) && snapshot.state()?.used <= MOST_IN_MEMORY {
                return copy_in_memory(snapshot).map(Backup::Memory);
            }
            Err(error)
        };
        // In a queue of its own, as it takes far longer than any other read.
        self.read_in(&Arc::new(Semaphore::new(1)), copy).await
    }
}

fn copy_in_folder(
    from: &Snapshot,
    folder: &Path,
    keep_free: u64,
    stop: &CancellationToken,
) -> Result<File, StoreError> {
    let mut file = tempfile::tempfile_in(folder)?;
    if free_space(&file)? < keep_free.saturating_add(from.state()?.used) {
        return Err(StoreError::NoSpaceForCopy);
    }
    let may_go_on = || match free_space(&file)? {
        _ if stop.is_cancelled() => Err(StoreError::Closed),
        free if free < keep_free => Err(StoreError::NoSpaceForCopy),
        _ => Ok(()),
    };
    copy(from, FileBackend::new(file.try_clone()?), &may_go_on)?;
    file.rewind()?;
    Ok(file)
}

fn copy_in_memory(from: &Snapshot) -> Result<Vec<u8>, StoreError> {
    let memory = Arc::new(InMemoryBackend::new());
    copy(from, SharedMemory(memory.clone()), &|| Ok(()))?;
    let mut bytes = vec![0; memory.len()? as usize];
    memory.read(0, &mut bytes)?;
    Ok(bytes)
}

/// Copies a store that no server has open into an empty file, and writes nothing to the store's own disk.
pub fn back_up(from: Arc<dyn Disk>, to: File) -> Result<(), StoreError> {
    let engine = Engine::open(from)?;
    verifier::verify(&engine)?;
    engine.snapshots().read(|snapshot| copy(snapshot, FileBackend::new(to), &|| Ok(())))
}

type MayGoOn<'a> = &'a dyn Fn() -> Result<(), StoreError>;

/// Each table goes in as one run of keys, which fills its pages.
fn copy(from: &Snapshot, to: impl StorageBackend, may_go_on: MayGoOn) -> Result<(), StoreError> {
    copy_with_state(from, to, from.state()?.of_a_copy(), may_go_on)
}

pub(super) fn copy_with_state(
    from: &Snapshot,
    to: impl StorageBackend,
    state: State,
    may_go_on: MayGoOn,
) -> Result<(), StoreError> {
    let mut database = database::create(to)?;
    let transaction = database.begin_write()?;
    // The blocks go last, so that the small tables lie together.
    for table in ALL.iter().filter(|table| ![STATE.id, BLOCKS.id].contains(&table.id)).chain([&BLOCKS.layout]) {
        with_types!(table, copy_table(*table, from.tables, &transaction, may_go_on))?;
    }
    database::write_state(&transaction, state)?;
    transaction.commit()?;
    // redb doubles its file as it grows, and leaves a few small pages at the far end.
    database.compact(CompactionMode::Balanced)?;
    Ok(database.close()?)
}

fn copy_table<K: Key, V: Value>(
    definition: TableDefinition<K, V>,
    table: Layout,
    from: &dyn ReadTables,
    to: &WriteTransaction,
    may_go_on: MayGoOn,
) -> Result<(), StoreError> {
    let mut target = to.open_table(definition)?;
    let mut entries = from.range(table, ALL_KEYS, Order::OldestFirst)?.peekable();
    while entries.peek().is_some() {
        may_go_on()?;
        let mut end = target.upper_bound_mut(Bound::<K::SelfType<'_>>::Unbounded)?;
        let mut bytes = 0;
        while bytes < STEP_BYTES
            && let Some((key, value)) = entries.next().transpose()?
        {
            // The copy gets fresh checksums from redb, so damage must not get into it.
            table.verify(&key, &value)?;
            bytes += key.len() + value.len();
            end.insert_before(K::from_bytes(&key), V::from_bytes(&value))?;
        }
        end.close()?;
    }
    let copied = target.len()?;
    match from.recorded_len(table)? {
        Some(recorded) if recorded != copied => Err(StoreError::damaged("a table has lost entries")),
        _ => Ok(()),
    }
}

/// redb takes its backend for good, and this one must be read afterwards.
#[derive(Debug)]
struct SharedMemory(Arc<InMemoryBackend>);

impl StorageBackend for SharedMemory {
    fn len(&self) -> Result<u64, BackendError> {
        self.0.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.0.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.write(offset, data)
    }
}
