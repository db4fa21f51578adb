//! What differs from one kind of store to another. The rest is in `tables`.

use async_trait::async_trait;

use super::{
    StoreError, Urgency,
    tables::{queue::Queued, table::ReadTables},
};

pub type Read<'a> = &'a mut dyn FnMut(&dyn ReadTables) -> Result<(), StoreError>;

#[async_trait]
pub trait Backend: Send + Sync {
    /// Runs `read` on one snapshot. It blocks.
    fn read(&self, read: Read) -> Result<(), StoreError>;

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
