//! What differs from one kind of store to another. The rest is in `tables`.

use std::sync::Arc;

use async_trait::async_trait;

use super::{
    Order, StoreError, Stretch, Urgency,
    tables::{queue::Queued, table::ReadTables},
};

pub type Read<'a> = &'a mut dyn FnMut(&dyn ReadTables) -> Result<(), StoreError>;

/// One step of a long read.
#[derive(Clone)]
pub struct Step {
    /// What is left to read of the room. The step takes the first of it.
    pub stretch: Stretch,
    pub order: Order,
    /// What the read will go through afterwards.
    pub next: Arc<[Stretch]>,
}

#[async_trait]
pub trait Backend: Send + Sync {
    /// Runs `read` on one snapshot. It blocks.
    fn read(&self, read: Read) -> Result<(), StoreError>;

    /// The same, on a snapshot that may be an earlier step's. Of the step's room, it has all that this server has read
    /// or been told of.
    fn read_step(&self, _step: &Step, read: Read) -> Result<(), StoreError> {
        self.read(read)
    }

    /// See [`super::Store::is_reachable`].
    fn is_reachable(&self) -> bool {
        true
    }

    /// Makes reading possible again after this error, and says whether to try once more.
    async fn recover_from(&self, error: &StoreError) -> bool;

    fn enqueue(&self, queued: Queued, urgency: Urgency);

    fn hurry(&self);

    /// Returns when the messages of deleted rooms are out of the tables, or writes fail.
    async fn finish_purging(&self);

    /// Verifies what no envelope covers.
    async fn verify(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// See [`super::Log::catch_up`].
    async fn catch_up(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// See [`super::Store::database_size`].
    async fn database_size(&self) -> Option<Result<u64, StoreError>> {
        None
    }

    /// Stores what is pending, and lets go of the store.
    async fn close(&self);
}
