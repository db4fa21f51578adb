//! Opens the embedded store, and passes requests on to its writer.

use std::sync::{Arc, mpsc};

use async_trait::async_trait;
use tokio::sync::oneshot;

use super::{
    Disk,
    engine::{Engine, Opening},
    snapshots::Snapshots,
    writer::{Command, Writer},
};
use crate::store::{
    Pacing, Store, StoreError, Urgency,
    backend::{Backend, Read},
    tables::{publisher::Publisher, queue::Queued},
};

struct Embedded {
    snapshots: Arc<Snapshots>,
    writer: mpsc::Sender<Command>,
}

impl Store {
    /// Blocks while a store that was not closed cleanly is recovered. A store that is refused is left as it was.
    pub fn open(disk: Arc<dyn Disk>, pacing: Pacing) -> Result<Self, StoreError> {
        let engine = Engine::open(disk)?;
        match engine.opening {
            Opening::Clean => {}
            Opening::Recovered => tracing::info!("recovering the store, which was not closed cleanly"),
            Opening::Restored => {
                tracing::warn!("the store is a backup, or an earlier copy; it has a new epoch")
            }
        }
        let epoch = engine.state().epoch;
        let snapshots = engine.snapshots().clone();
        let readers = snapshots.readers.clone();
        let publisher = Arc::<Publisher>::default();
        let writer = Writer::spawn(engine, pacing, publisher.clone())?;
        Ok(Self::on(Embedded { snapshots, writer }, readers, publisher, epoch))
    }
}

impl Embedded {
    /// `None` if the writer has gone.
    async fn ask<T>(&self, command: fn(oneshot::Sender<T>) -> Command) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        let _ = self.writer.send(command(reply));
        answer.await.ok()
    }
}

#[async_trait]
impl Backend for Embedded {
    fn read(&self, read: Read) -> Result<(), StoreError> {
        self.snapshots.read(|snapshot| read(snapshot.tables))
    }

    async fn recover_from(&self, error: &StoreError) -> bool {
        let needs_reopening = matches!(error, StoreError::Io(_) | StoreError::Closed);
        if needs_reopening {
            self.ask(Command::Reopen).await;
        }
        needs_reopening
    }

    fn enqueue(&self, queued: Queued, urgency: Urgency) {
        let _ = self.writer.send(Command::Run(queued, urgency));
    }

    fn hurry(&self) {
        let _ = self.writer.send(Command::Hurry);
    }

    async fn finish_purging(&self) {
        self.ask(Command::AwaitPurge).await;
    }

    async fn verify(&self) -> Result<(), StoreError> {
        self.ask(Command::Verify).await.unwrap_or(Err(StoreError::Closed))
    }

    async fn close(&self) {
        self.ask(Command::Close).await;
    }
}
