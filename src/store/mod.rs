//! The embedded database. One thread writes; readers take their own snapshots, off the async threads.

mod change;
mod check;
mod copy;
mod directory;
mod disk;
mod embedded_log;
mod engine;
mod error;
mod heartbeat;
mod jobs;
mod log;
mod record;
mod rehearsal;
mod rows;
mod schema;
mod segment;
mod snapshot;
mod transaction;
mod writer;

use std::sync::{Arc, mpsc};

use tokio::sync::{Semaphore, oneshot, watch};

pub use self::{
    change::{Change, Edit, RowAction, RowChange, add_to_row},
    check::{Report, check, try_opening},
    copy::compact,
    directory::{Directory, Entry},
    disk::{Disk, FILE_NAME, FileDisk},
    engine::format,
    error::StoreError,
    heartbeat::Heartbeat,
    jobs::{Append, Appended},
    log::{Committed, Log, Order, Receipt},
    record::Record,
    rows::*,
    segment::Segment,
    snapshot::Snapshot,
    transaction::Transaction,
    writer::{Health, Pacing, Stats, Urgency},
};
use self::{
    engine::Engine,
    jobs::{AppendJob, EditJob, Job},
    writer::{Command, Writer},
};

/// Reads that may run at once. Each is short and the queue is fair, so a long scan cannot starve a viewer.
const READERS: usize = 4;

#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    engine: Arc<Engine>,
    writer: mpsc::Sender<Command>,
    health: watch::Receiver<Health>,
    readers: Arc<Semaphore>,
    directory: Arc<directory::Cache>,
    feeds: Arc<parking_lot::Mutex<Vec<tokio::sync::mpsc::UnboundedSender<Arc<Committed>>>>>,
    epoch: String,
    stats: Stats,
}

impl Store {
    /// Blocks while a store that was not closed cleanly is recovered. A store that is refused is left as it was.
    pub fn open(disk: Arc<dyn Disk>, pacing: Pacing) -> Result<Self, StoreError> {
        let engine = Arc::new(Engine::open(disk)?);
        let epoch = format!("{:016x}", engine.read(Snapshot::epoch)?);
        let stats = Stats::default();
        let (writer, health) = Writer::spawn(engine.clone(), pacing, stats.clone())?;
        let (readers, directory) = (Arc::new(Semaphore::new(READERS)), Arc::default());
        Ok(Self(Arc::new(Shared { engine, writer, health, readers, directory, feeds: Arc::default(), epoch, stats })))
    }

    /// Tells this store from any other, a restored backup of it included.
    pub fn epoch(&self) -> &str {
        &self.0.epoch
    }

    pub fn stats(&self) -> &Stats {
        &self.0.stats
    }

    pub fn health(&self) -> watch::Receiver<Health> {
        self.0.health.clone()
    }

    /// Gives up on `wait` while writes fail, and does not begin it if they fail already.
    pub async fn unless_failing<T>(&self, wait: impl Future<Output = T>) -> Result<T, StoreError> {
        let mut health = self.health();
        let fault = async { health.wait_for(|health| health.fault.is_some()).await.ok()?.fault.clone() };
        tokio::select! {
            biased;
            Some(fault) = fault => Err(fault),
            outcome = wait => Ok(outcome),
        }
    }

    /// Runs `read` on a snapshot that is closed before this returns: a stalled socket must never pin freed pages.
    /// After an I/O error it runs once more, on the reopened store.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl Fn(&Snapshot) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        let read = Arc::new(read);
        let attempt = async || {
            let permit = self.0.readers.clone().acquire_owned().await;
            let (engine, read) = (self.0.engine.clone(), read.clone());
            let task = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                engine.read(&*read)
            });
            task.await.unwrap_or(Err(StoreError::Closed))
        };
        match attempt().await {
            Err(StoreError::Io(_) | StoreError::Closed) => {
                self.ask(Command::Mend).await;
                attempt().await
            }
            outcome => outcome,
        }
    }

    /// Queues messages for their room. They wait out disk faults, in order, and `done` runs on the writer's thread
    /// once they are durable, so nothing that happens to the caller can leave a stored batch unpublished.
    pub fn append(
        &self,
        append: Append,
        urgency: Urgency,
        done: impl FnOnce(Result<Appended, StoreError>) + Send + 'static,
    ) {
        let directory = self.0.directory.clone();
        let done = move |outcome: Result<Appended, StoreError>| {
            if outcome.as_ref().is_ok_and(|committed| committed.changes_directory) {
                directory.invalidate();
            }
            done(outcome);
        };
        self.enqueue(Box::new(AppendJob::new(append, self.0.stats.clone(), done)), urgency);
    }

    /// Runs `edit` in a durable commit, after everything queued before it. It fails at once while the disk does.
    pub async fn write<T: Send + 'static>(
        &self,
        edit: impl Fn(&mut Transaction) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (reply, outcome) = oneshot::channel();
        self.enqueue(Box::new(EditJob::new(edit, reply)), Urgency::Now);
        outcome.await.unwrap_or(Err(StoreError::Closed))
    }

    /// Someone now waits for what was queued lazily.
    pub fn hurry(&self) {
        let _ = self.0.writer.send(Command::Hurry);
    }

    /// Stores what is pending, and closes the file.
    pub async fn close(&self) {
        self.ask(Command::Close).await;
    }

    fn enqueue(&self, job: Box<dyn Job>, urgency: Urgency) {
        if let Err(mpsc::SendError(Command::Run(job, _))) = self.0.writer.send(Command::Run(job, urgency)) {
            job.finish(Err(StoreError::Closed));
        }
    }

    async fn ask(&self, command: fn(oneshot::Sender<()>) -> Command) {
        let (reply, done) = oneshot::channel();
        let _ = self.0.writer.send(command(reply));
        let _ = done.await;
    }
}
