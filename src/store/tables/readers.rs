//! What readers share with the writer: caches, and the store's health.

use std::{collections::HashSet, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{cache::Cache, table::VideoKey};
use crate::{
    model::{Cursor, VideoId},
    store::{Health, Removals, StoreError, block::Block},
};

const CACHED_BLOCK_BYTES: usize = 6 << 20;
const ROOMS_WITH_CACHED_REMOVALS: usize = 32;
/// Each is logged once. More would help nobody.
const MOST_DAMAGE_LOGGED: usize = 100;

/// A room's removals, as far as they have been read.
#[derive(Clone)]
pub struct LoadedRemovals {
    pub removals: Arc<Removals>,
    /// The room's `removed`. When that moves, entries go.
    pub removed: Cursor,
    /// The room's `rewrites`. An erasure takes entries out too.
    pub rewrites: u64,
    /// How many entries of the index were read, and up to which cursor.
    pub indexed: u64,
    pub through: Cursor,
    /// Rows of format 1 are not in the index until they are sealed. These have been looked through.
    pub old_rows_from: Cursor,
}

pub struct Readers {
    pub health: watch::Sender<Health>,
    /// By video, last cursor and serial number.
    pub blocks: Cache<(VideoKey, Cursor, u64), Arc<Block>>,
    pub removals: Cache<VideoId, LoadedRemovals>,
    logged_damage: Mutex<HashSet<String>>,
}

impl Default for Readers {
    fn default() -> Self {
        Self {
            health: watch::Sender::default(),
            blocks: Cache::new(CACHED_BLOCK_BYTES),
            removals: Cache::new(ROOMS_WITH_CACHED_REMOVALS),
            logged_damage: Mutex::default(),
        }
    }
}

impl Readers {
    pub fn expire_caches(&self) {
        self.blocks.expire();
        self.removals.expire();
    }

    pub fn fault(&self) -> Option<StoreError> {
        self.health.borrow().fault.clone()
    }

    pub fn set_fault(&self, error: StoreError) {
        if self.fault().is_none() && !matches!(error, StoreError::Outdated(_)) {
            tracing::error!(%error, "cannot write to the store; recording is paused, and resumes when it can");
        }
        self.health.send_if_modified(|health| {
            let may_change = !health.is_outdated();
            if may_change {
                health.fault = Some(error);
            }
            may_change
        });
    }

    pub fn clear_fault(&self) {
        if self.health.send_if_modified(|health| !health.is_outdated() && health.fault.take().is_some()) {
            tracing::info!("the store takes writes again");
        }
    }

    /// Work that damage stands in the way of is given up, as trying again would not help.
    pub fn unless_damaged<T>(&self, outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        match outcome {
            Err(StoreError::Damaged(what)) => {
                self.report_damage(what);
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// For a room that has no messages any more.
    pub fn forget_damage_in(&self, video: VideoId) {
        let mut logged = self.logged_damage.lock();
        logged.retain(|what| !what.starts_with(video.as_str()));
        if logged.is_empty() {
            self.health.send_if_modified(|health| std::mem::take(&mut health.is_damaged));
        }
    }

    pub fn report_damage(&self, what: String) {
        let mut logged = self.logged_damage.lock();
        if logged.len() < MOST_DAMAGE_LOGGED && !logged.contains(&what) {
            tracing::error!("the store is damaged: {what}; restore a backup, or see `chatspool salvage`");
            logged.insert(what);
        }
        self.health.send_if_modified(|health| !std::mem::replace(&mut health.is_damaged, true));
    }
}
