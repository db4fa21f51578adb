//! An embedded store with no server around it, and what is found in one.

use std::{
    fs::File,
    io::{Read, Seek},
    sync::Arc,
};

use chatspool::{
    model::{Cursor, MessageType},
    store::{self, Disk, KeyRow, Log, Store, StoreError},
};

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

/// Gives what `write` returns, and a disk with the store that it has written.
pub fn written_by<T>(write: impl FnOnce(File) -> Result<T, StoreError>) -> Result<(T, Arc<TestDisk>), StoreError> {
    let mut file = tempfile::tempfile().unwrap();
    let output = write(file.try_clone().unwrap())?;
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    Ok((output, TestDisk::holding(bytes)))
}

/// Every message that was found is the sound one, and every run that was not has a gap among its cursors. Gives those
/// that are missing.
pub fn missing(sound: &Messages, found: &Messages, when: &str) -> Vec<Cursor> {
    let is_gap = |cursor: &Cursor| found.get(cursor).is_some_and(|message| message.r#type == MessageType::Gap);
    for (cursor, message) in found.iter().filter(|(cursor, _)| !is_gap(cursor)) {
        assert_eq!(Some(message), sound.get(cursor), "{when}: message {cursor} is altered");
    }
    let missing: Vec<Cursor> =
        sound.keys().copied().filter(|cursor| !found.contains_key(cursor) || is_gap(cursor)).collect();
    for run in missing.chunk_by(|one, next| one + 1 == *next) {
        assert!(run.iter().any(is_gap), "{when}: no gap marks the loss of {} messages from {}", run.len(), run[0]);
    }
    missing
}

pub fn is_damage<T>(outcome: Result<T, StoreError>) -> bool {
    matches!(outcome, Err(StoreError::Damaged(_)))
}
