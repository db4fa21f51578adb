//! Commits and checkpoints, and getting back to them after an I/O error.
//!
//! Every commit goes through the journal, and reaches redb only once its frame is synced. So a checkpoint holds
//! nothing that was not acknowledged, and a commit that fails can simply be made again.

use std::{
    ops::RangeInclusive,
    sync::Arc,
    time::{Duration, Instant},
};

use redb::CompactionMode;

use super::{Disk, Version, database, journal::Journal, overlay::Overlay, snapshots::Snapshots, tables::Journaled};
use crate::store::{
    StoreError,
    rows::encode_row,
    tables::{
        contain::contain,
        readers::Readers,
        schema::STATE,
        state::{State, random},
        transaction::Transaction,
        upkeep::Committer,
        writing::Tables,
    },
};

/// It bounds what a copy of the file alone lacks. A busy store fills its journal sooner.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(300);
/// Pages that a checkpoint holds are free only after the next one. So that comes when a thirty-second of the store
/// has been freed, within these bounds.
const FREED_FOR_CHECKPOINT: RangeInclusive<u64> = 512 << 10..=4 << 20;

pub struct Engine {
    disk: Arc<dyn Disk>,
    snapshots: Arc<Snapshots>,
    overlay: Overlay,
    /// As of the last commit that was acknowledged.
    state: State,
    /// `None` until the first commit, and again after any failure.
    journal: Option<Journal>,
    /// The file alone is not the whole store, and there is no journal to go on with.
    needs_checkpoint: bool,
    /// Of the last commit that went through the journal.
    last_frame: u64,
    last_checkpoint: Instant,
    used_at_checkpoint: u64,
    pub opening: Opening,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opening {
    Clean,
    Recovered,
    Restored,
}

impl Engine {
    /// Writes nothing to the disk.
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self, StoreError> {
        let opened = database::open(disk.clone(), u64::MAX)?;
        let mut state = opened.state;
        let mut opening = if state.journal.is_some() { Opening::Recovered } else { Opening::Clean };
        if opened.is_behind {
            opening = Opening::Restored;
            state = state.restored()?;
        }
        Ok(Self {
            disk,
            snapshots: Arc::new(Snapshots::new(opened.database, opened.overlay.clone())),
            overlay: opened.overlay,
            state,
            journal: None,
            needs_checkpoint: opened.needs_checkpoint,
            last_frame: state.serial,
            last_checkpoint: Instant::now(),
            used_at_checkpoint: state.used,
            opening,
        })
    }

    pub fn snapshots(&self) -> &Arc<Snapshots> {
        &self.snapshots
    }

    pub fn readers(&self) -> &Arc<Readers> {
        &self.snapshots.readers
    }

    pub fn disk(&self) -> &dyn Disk {
        &*self.disk
    }

    /// The file as redb sees it.
    pub fn file(&self) -> &Overlay {
        &self.overlay
    }

    pub fn state(&self) -> State {
        self.state
    }

    /// redb refuses all work after an I/O error.
    pub fn needs_reopening(&self) -> bool {
        self.overlay.has_failed() || !self.snapshots.is_open()
    }

    /// Reopens for reading, which works even if the disk takes no writes.
    pub fn reopen(&mut self) -> Result<(), StoreError> {
        self.journal = None;
        self.needs_checkpoint = true;
        self.snapshots.replace(|| {
            self.disk.drop_cache();
            let opened = database::open(self.disk.clone(), self.last_frame)?;
            if opened.state.serial < self.last_frame {
                return Err(StoreError::damaged("the journal has lost commits"));
            }
            self.overlay = opened.overlay.clone();
            Ok((opened.database, opened.overlay))
        })
    }

    /// Once this succeeds, the disk takes writes and holds all that can be read.
    pub fn make_writable(&mut self) -> Result<(), StoreError> {
        if self.needs_reopening() {
            self.reopen()?;
        }
        if self.needs_checkpoint {
            self.write_checkpoint(None)?;
        }
        Ok(self.overlay.flush()?)
    }

    fn write_checkpoint(&mut self, mut journal: Option<Journal>) -> Result<(), StoreError> {
        self.needs_checkpoint = true;
        // The next serial number is that of any frame that failed, which this makes void.
        self.state.serial += 1;
        self.state.journal = journal.as_ref().map(|journal| journal.id);
        self.snapshots.checkpoint(self.state)?;
        journal.iter_mut().for_each(Journal::rewind);
        self.journal = journal;
        self.needs_checkpoint = false;
        self.last_checkpoint = Instant::now();
        self.used_at_checkpoint = self.state.used;
        // The note of an earlier store must not outlive it: after a crash, this one would look like a copy.
        if self.disk.last_close().is_some_and(|last| last.epoch != self.state.epoch) {
            self.note_version();
        }
        Ok(())
    }

    fn note_version(&self) {
        if let Err(error) = self.disk.set_last_close(Version { epoch: self.state.epoch, serial: self.state.serial }) {
            tracing::warn!(%error, "cannot note beside the store where it has got to");
        }
    }

    pub fn checkpoint_if_due(&mut self) -> Result<(), StoreError> {
        let most_freed = (self.state.used / 32).clamp(*FREED_FOR_CHECKPOINT.start(), *FREED_FOR_CHECKPOINT.end());
        let freed = self.used_at_checkpoint.saturating_sub(self.state.used);
        let is_due = freed >= most_freed || self.last_checkpoint.elapsed() >= CHECKPOINT_EVERY;
        match self.journal.take_if(|journal| journal.is_full() || (is_due && !journal.is_empty())) {
            Some(journal) => self.write_checkpoint(Some(journal)),
            None => Ok(()),
        }
    }

    /// Durably commits what `write` did. If this fails, none of it can be read.
    pub fn commit<T>(
        &mut self,
        write: impl FnOnce(&mut Transaction) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        if self.journal.is_none() || self.needs_reopening() {
            self.make_writable()?;
            let journal = Journal::create(self.disk.journal(), random()?)?;
            self.write_checkpoint(Some(journal))?;
        }
        let next = State { serial: self.state.serial + 1, ..self.state };
        self.snapshots.with_database(|database| {
            let in_memory = database::begin_in_memory(database)?;
            let mut tables = Journaled::open(&in_memory)?.verifying(&self.snapshots.old_pages);
            let mut transaction = Transaction::begin(&mut tables, next);
            let output = contain(|| write(&mut transaction))?;
            let Some(state) = transaction.finish() else { return Ok(output) };
            Tables::new(&mut tables, state.serial).put(&STATE, (), &encode_row(&state))?;
            let operations = tables.into_operations();

            let mut journal = self.journal.take().ok_or(StoreError::Closed)?;
            self.needs_checkpoint = true;
            journal.append(self.disk.journal(), state.serial, &operations, || contain(|| Ok(in_memory.commit()?)))?;
            self.needs_checkpoint = false;
            self.journal = Some(journal);
            self.state = state;
            self.last_frame = state.serial;
            Ok(output)
        })
    }

    /// Leaves the whole store in its file.
    fn finish_journal(&mut self) -> Result<(), StoreError> {
        self.needs_checkpoint |= self.journal.take().is_some();
        self.make_writable()?;
        Ok(self.disk.journal().remove()?)
    }

    pub fn compact(&mut self) -> Result<(), StoreError> {
        self.finish_journal()?;
        self.snapshots.with_database_alone(|database| Ok(database.compact(CompactionMode::Maximum).map(drop)?))
    }

    /// Verifies redb's own checksums.
    pub fn has_sound_pages(&self) -> Result<bool, StoreError> {
        self.snapshots.with_database_alone(|database| Ok(database.check_integrity()?))
    }

    /// Closes a store that was made from another, so that opening it counts as a restore.
    pub fn close_as_copy(mut self) -> Result<(), StoreError> {
        self.finish_journal()?;
        self.snapshots.checkpoint(self.state.of_a_copy())?;
        self.snapshots.close()
    }

    /// Releases the file, whatever else happens.
    pub fn close(mut self) -> Result<(), StoreError> {
        let finished = self.finish_journal();
        if finished.is_ok() {
            self.note_version();
        }
        finished.and(self.snapshots.close())
    }
}

impl Committer for Engine {
    fn readers(&self) -> &Readers {
        &self.snapshots.readers
    }

    fn commit<T>(&mut self, write: impl FnMut(&mut Transaction) -> Result<T, StoreError>) -> Result<T, StoreError> {
        Engine::commit(self, write)
    }
}
