//! Opening the redb file: telling its format, replaying its journal, and upgrading it. All of that stays in memory
//! until the overlay is flushed.

use std::{sync::Arc, time::Instant};

use redb::{
    Database, Durability, ReadTransaction, ReadableDatabase, ReadableTable, StorageBackend, TableError,
    WriteTransaction,
};

use super::{
    Disk,
    journal::{self, Condition, Replay},
    overlay::Overlay,
    pointers,
    tables::{Journaled, META, ReadOnly},
    upgrade,
};
use crate::store::{
    FORMAT, StoreError,
    rows::encode_row,
    tables::{
        contain::contain,
        schema::STATE,
        state::{State, random},
        writing::Tables,
    },
};

/// redb's default is 1 GiB. The kernel caches the file too, and each thread that fills this keeps as much for itself.
const CACHE_BYTES: usize = 4 << 20;

/// Takes an empty disk as a wish for a new database.
fn open_any(disk: Arc<dyn Disk>) -> Result<(Database, Overlay), StoreError> {
    let overlay = Overlay::new(disk)?;
    let watched = overlay.clone();
    let started = Instant::now();
    let database = Database::builder()
        .set_cache_size(CACHE_BYTES)
        .set_repair_callback(move |repair| {
            watched.report_progress(true);
            let done = format!("{:.0}%", repair.progress() * 100.0);
            tracing::info!(%done, elapsed = ?started.elapsed(), "recovering the store, which was not closed cleanly");
        })
        .create_with_backend(overlay.clone())?;
    overlay.report_progress(false);
    Ok((database, overlay))
}

/// The format of a store that this release can open.
fn format_of(transaction: &ReadTransaction) -> Result<u64, StoreError> {
    let meta = match transaction.open_table(META) {
        Err(TableError::Storage(error)) => return Err(error.into()),
        other => other.map_err(|_| StoreError::Foreign)?,
    };
    match meta.get("format")?.map(|format| format.value()) {
        Some(format @ 1..=FORMAT) => Ok(format),
        Some(newer) if newer > FORMAT => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::Foreign),
    }
}

/// A database with no tables, on an empty disk.
pub fn create(disk: impl StorageBackend) -> Result<Database, StoreError> {
    Ok(Database::builder().set_cache_size(CACHE_BYTES).create_with_backend(disk)?)
}

/// Makes an empty store on an empty disk.
pub fn format(disk: Arc<dyn Disk>) -> Result<(), StoreError> {
    format_with(disk, State { epoch: random()?, ..State::default() })
}

pub fn format_with(disk: Arc<dyn Disk>, state: State) -> Result<(), StoreError> {
    let (database, overlay) = open_any(disk)?;
    overlay.flush()?;
    checkpoint(&database, state)?;
    Ok(database.close()?)
}

/// Makes all commits durable in the file itself, with what redb needs to open it without reading it all.
pub fn checkpoint(database: &Database, state: State) -> Result<(), StoreError> {
    let mut transaction = database.begin_write()?;
    transaction.set_quick_repair(true);
    write_state(&transaction, state)?;
    Ok(transaction.commit()?)
}

/// Also makes any table that is missing.
pub fn write_state(transaction: &WriteTransaction, state: State) -> Result<(), StoreError> {
    let mut meta = transaction.open_table(META)?;
    if meta.get("format")?.is_none_or(|format| format.value() != FORMAT) {
        meta.retain(|_, _| false)?;
        meta.insert("format", FORMAT)?;
    }
    Tables::new(&mut Journaled::open(transaction)?, state.serial).put(&STATE, (), &encode_row(&state))
}

/// A transaction whose commit writes nothing.
pub fn begin_in_memory(database: &Database) -> Result<WriteTransaction, StoreError> {
    let mut transaction = database.begin_write()?;
    transaction.set_durability(Durability::None)?;
    Ok(transaction)
}

pub struct Opened {
    pub database: Database,
    pub overlay: Overlay,
    pub state: State,
    /// It holds something that its file does not: the journal's commits, or an upgrade.
    pub needs_checkpoint: bool,
    /// It is a backup, or an earlier copy of the file: later commits may have been made, and are not here.
    pub is_behind: bool,
}

/// Replays no commit after the serial number `through`.
pub fn open(disk: Arc<dyn Disk>, through: u64) -> Result<Opened, StoreError> {
    if disk.len()? == 0 {
        return Err(StoreError::damaged("the file is empty"));
    }
    pointers::verify_roots(&*disk)?;
    contain(|| {
        let (database, overlay) = open_any(disk.clone())?;
        let is_old = format_of(&database.begin_read()?)? < FORMAT;
        if is_old {
            upgrade_format_1(&database, &overlay)?;
        }
        let read_state = || State::read(&ReadOnly::new(database.begin_read()?));
        let checkpointed = read_state()?;
        let is_behind;
        if let Some(id) = checkpointed.journal {
            let journal = disk.journal().read()?;
            let replay = Replay::after(checkpointed.serial, &journal, id);
            replay.refuse_damage()?;
            is_behind = replay.condition == Condition::Absent;
            let transaction = begin_in_memory(&database)?;
            let mut tables = Journaled::open(&transaction)?;
            for frame in replay.frames.iter().filter(|frame| frame.serial <= through) {
                tables.replay(&frame.operations()?)?;
            }
            drop(tables);
            transaction.commit()?;
        } else {
            is_behind = was_put_back(checkpointed, &*disk)?;
        }
        let state = read_state()?;
        let needs_checkpoint = is_old || is_behind || state.journal.is_some();
        Ok(Opened { database, overlay, state, needs_checkpoint, is_behind })
    })
}

/// A copy of a closed file, or a backup of format 1, does not show that it is one. What lies beside it does: the
/// journal of a store that was killed here, or the version of one that was closed.
fn was_put_back(state: State, disk: &dyn Disk) -> Result<bool, StoreError> {
    let is_new = state.serial == 0;
    let is_other_than_closed =
        disk.last_close().is_some_and(|last| last.epoch != state.epoch || last.serial > state.serial);
    Ok(!is_new && (is_other_than_closed || journal::goes_beyond(&disk.journal().read()?, state.serial)))
}

/// From format 1. Its messages stay where they are, to be sealed while the server runs.
fn upgrade_format_1(database: &Database, file: &Overlay) -> Result<(), StoreError> {
    let transaction = begin_in_memory(database)?;
    let read = |name: &str| {
        let value = transaction.open_table(META)?.get(name)?.map(|value| value.value());
        value.ok_or_else(|| StoreError::damaged(format!("its {name} is missing")))
    };
    let mut state = State { epoch: read("epoch")?, serial: read("serial")?, ..State::default() };
    upgrade::small_tables(&mut Tables::new(&mut Journaled::open(&transaction)?, state.serial), file, &mut state)?;
    write_state(&transaction, state)?;
    Ok(transaction.commit()?)
}
