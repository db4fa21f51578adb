//! An embedded store with no server around it.

use std::sync::Arc;

use chatspool::store::{self, Disk, KeyRow, Log, Store};

pub use crate::contents::*;
use crate::disk::TestDisk;

pub fn open(disk: Arc<dyn Disk>) -> Store {
    Store::open(disk, PACING).unwrap()
}

pub fn plain_key() -> KeyRow {
    KeyRow {
        token_sha256: [1; 32],
        created: Default::default(),
        limits: Default::default(),
        room_quota: None,
        max_streams: None,
    }
}

impl Contents {
    /// Of a copy of what is synced, which must pass `check`. Also gives its epoch.
    pub async fn on(disk: &TestDisk, when: &str) -> (Self, String) {
        let report = store::check(disk.synced(), |_, _| {}).unwrap_or_else(|error| panic!("{when}: {error}"));
        assert_eq!(report.problems, [""; 0], "{when}");
        // One that takes no writes, so that it is read as the cut left it.
        let copy = disk.synced();
        copy.fail(0, u64::MAX);
        let store = open(copy);
        (Self::of(&store).await, store.epoch().to_owned())
    }
}
