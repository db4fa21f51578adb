//! How a read waits for its turn, and gets its snapshot.

use std::{ops::RangeInclusive, sync::Arc};

use tokio::sync::Semaphore;

use super::{Shared, Store};
use crate::{
    model::{Cursor, VideoId},
    store::{
        Order, StoreError, Stretch,
        backend::{Read, Step},
        tables::{contain::contain, snapshot::Snapshot},
    },
};

/// No store reads further ahead.
const MOST_NEXT_STRETCHES: usize = 32;

/// Which queue a read waits in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// It takes about a millisecond.
    Interactive,
    /// One step of a search or an export. However many there are, they leave a core to everything else.
    Bulk,
}

impl Store {
    /// For a long read that will go through these when it is done with its room, so that a database can read ahead.
    pub fn followed_by<'a>(&self, next: impl IntoIterator<Item = &'a Stretch>) -> Self {
        Self { next: next.into_iter().take(MOST_NEXT_STRETCHES).cloned().collect(), ..self.clone() }
    }

    pub(super) fn step(&self, video: VideoId, cursors: &RangeInclusive<Cursor>, order: Order) -> Step {
        Step { stretch: Stretch { video, cursors: cursors.clone() }, order, next: self.next.clone() }
    }

    /// Runs `read` on a snapshot that is closed before this returns: a stalled socket must never pin freed pages.
    pub(in crate::store) async fn read<T: Send + 'static>(
        &self,
        priority: Priority,
        read: impl Fn(&Snapshot) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        self.read_step(priority, None, read).await
    }

    pub(in crate::store) async fn read_in<T: Send + 'static>(
        &self,
        queue: &Arc<Semaphore>,
        read: impl Fn(&Snapshot) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        self.read_with_retry(queue, None, read).await
    }

    pub(super) async fn read_step<T: Send + 'static>(
        &self,
        priority: Priority,
        step: Option<Step>,
        read: impl Fn(&Snapshot) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        let queue = match priority {
            Priority::Interactive => &self.shared.interactive_reads,
            Priority::Bulk => &self.shared.bulk_reads,
        };
        self.read_with_retry(queue, step, read).await
    }

    /// After an error that the store can recover from, it runs once more.
    async fn read_with_retry<T: Send + 'static>(
        &self,
        queue: &Arc<Semaphore>,
        step: Option<Step>,
        read: impl Fn(&Snapshot) -> Result<T, StoreError> + Send + Sync + 'static,
    ) -> Result<T, StoreError> {
        let read = Arc::new(read);
        let attempt = async || {
            let permit = queue.clone().acquire_owned().await;
            let shared = self.shared.clone();
            let step = step.clone();
            let read = read.clone();
            let task = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                shared.read(step, &*read)
            });
            task.await.unwrap_or(Err(StoreError::Closed))
        };
        let mut outcome = attempt().await;
        if let Err(error) = &outcome
            && self.shared.backend.recover_from(error).await
        {
            outcome = attempt().await;
        }
        if let Err(StoreError::Damaged(what)) = &outcome {
            self.shared.readers.report_damage(what.clone());
        }
        outcome
    }
}

impl Shared {
    fn read<T>(&self, step: Option<Step>, read: impl Fn(&Snapshot) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let mut output = None;
        let on_tables: Read = &mut |tables| {
            output = Some(contain(|| read(&Snapshot { tables, shared: &self.readers }))?);
            Ok(())
        };
        match step {
            Some(step) => self.backend.read_step(&step, on_tables)?,
            None => self.backend.read(on_tables)?,
        }
        output.ok_or(StoreError::Closed)
    }
}
