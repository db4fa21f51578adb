//! The store's file, for tests that damage it. Its tables are declared here apart from the store's own code.

use std::{fs, path::Path, sync::Arc};

use redb::{Database, TableDefinition, WriteTransaction};

use crate::{disk::TestDisk, stores::fixture};

pub type RoomTable = TableDefinition<'static, ([u8; 11], u64), &'static [u8]>;

pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub const STATE: TableDefinition<(), &[u8]> = TableDefinition::new("state");
pub const OLD_ROWS: RoomTable = TableDefinition::new("messages");
pub const TAIL: RoomTable = TableDefinition::new("tail");
pub const ACTIVITY: RoomTable = TableDefinition::new("activity");
pub const REMOVALS: RoomTable = TableDefinition::new("removals");
pub const BLOCKS: TableDefinition<([u8; 11], u64, u16), &[u8]> = TableDefinition::new("blocks");
pub const LINGERING: TableDefinition<([u8; 11], u8, &str), u64> = TableDefinition::new("lingering");
pub const CATALOG: TableDefinition<(&str, &str), &[u8]> = TableDefinition::new("catalog");
pub const ROOMS: TableDefinition<[u8; 11], &[u8]> = TableDefinition::new("rooms");

pub fn edit(file: &Path, damage: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>) {
    let database = Database::open(file).unwrap();
    let transaction = database.begin_write().unwrap();
    damage(&transaction).unwrap();
    transaction.commit().unwrap();
}

/// Also gives the file as redb leaves it.
pub fn with_database<T>(bytes: &[u8], work: impl FnOnce(&Database) -> T) -> (T, Vec<u8>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let output = work(&Database::open(&file).unwrap());
    (output, fs::read(&file).unwrap())
}

/// As 0.1 leaves it when it is stopped.
pub fn closed_format_1() -> Vec<u8> {
    with_database(&fixture("1-killed"), |_| ()).1
}

pub fn places(bytes: &[u8], pattern: &[u8]) -> Vec<usize> {
    let places: Vec<usize> = memchr::memmem::find_iter(bytes, pattern).collect();
    assert!(!places.is_empty(), "no {}", pattern.escape_ascii());
    places
}

/// Flips a bit of the byte that lies `offset` into the pattern, wherever that is.
pub fn flipped(mut bytes: Vec<u8>, pattern: &[u8], offset: usize) -> Arc<TestDisk> {
    places(&bytes, pattern).into_iter().for_each(|at| bytes[at + offset] ^= 4);
    TestDisk::holding(bytes)
}
