//! All rooms in the order in which they were made, kept in memory until one comes, goes or changes its channel.

use std::{
    ops::{Bound, ControlFlow::Continue},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use tokio::sync::Mutex;

use super::{RoomRecord, Store, StoreError};
use crate::model::{ChannelId, VideoId};

/// Oldest first. Deleted rooms keep their place, so that a page can continue from one.
pub type Directory = Arc<[Entry]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub serial: u64,
    pub video: VideoId,
    pub channel_id: Option<ChannelId>,
    pub replay: bool,
    pub deleted: bool,
}

impl Entry {
    pub fn of(video: VideoId, room: &RoomRecord) -> Self {
        Self { serial: room.serial, video, channel_id: room.channel_id, replay: room.replay, deleted: room.deleted }
    }
}

#[derive(Default)]
pub struct Cache {
    version: AtomicU64,
    read: Mutex<Option<(u64, Directory)>>,
}

impl Cache {
    pub fn invalidate(&self) {
        self.version.fetch_add(1, Ordering::SeqCst);
    }
}

impl Store {
    pub async fn directory(&self) -> Result<Directory, StoreError> {
        let mut read = self.0.directory.read.lock().await;
        let version = self.0.directory.version.load(Ordering::SeqCst);
        if let Some((_, directory)) = read.as_ref().filter(|(at, _)| *at == version) {
            return Ok(directory.clone());
        }
        let directory = self.read(|snapshot| {
            let mut entries = Vec::new();
            snapshot.rooms(Bound::Unbounded, |video, room| {
                entries.push(Entry::of(video, &room));
                Ok(Continue(()))
            })?;
            entries.sort_unstable();
            Ok(Directory::from(entries))
        });
        Ok(read.insert((version, directory.await?)).1.clone())
    }
}
