//! The tables of a store. `docs/design.md` describes the format, and how to change it.

use redb::{ReadTransaction, ReadableTable, TableDefinition, TableError, WriteTransaction};

use super::StoreError;

/// Raised whenever a release may write something that the one before cannot read.
pub const FORMAT: u64 = 1;

pub type VideoKey = [u8; 11];

pub const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
pub const META_FORMAT: &str = "format";
pub const META_EPOCH: &str = "epoch";
/// Counts commits. It tells whether a commit that reported failure reached the disk after all.
pub const META_SERIAL: &str = "serial";

pub const MESSAGES: TableDefinition<(VideoKey, u64), &[u8]> = TableDefinition::new("messages");
pub const ROOMS: TableDefinition<VideoKey, &[u8]> = TableDefinition::new("rooms");
/// (video, type, id) to cursor, for the few messages that YouTube repeats for hours: payments and banners.
pub const LINGERING: TableDefinition<(VideoKey, u8, &str), u64> = TableDefinition::new("lingering");
/// (video, minute since 1970) to that minute's figures.
pub const ACTIVITY: TableDefinition<(VideoKey, u64), &[u8]> = TableDefinition::new("activity");
/// (kind, name) to a small row: keys, quotas, follows and channel names.
pub const CATALOG: TableDefinition<(&str, &str), &[u8]> = TableDefinition::new("catalog");

/// Makes the tables that are missing, and gives the store a new epoch.
pub fn create(transaction: &WriteTransaction) -> Result<(), StoreError> {
    let mut meta = transaction.open_table(META)?;
    meta.insert(META_FORMAT, FORMAT)?;
    meta.insert(META_EPOCH, getrandom::u64().map_err(|error| std::io::Error::other(error.to_string()))?)?;
    meta.entry(META_SERIAL)?.or_insert(0)?;
    transaction.open_table(MESSAGES)?;
    transaction.open_table(ROOMS)?;
    transaction.open_table(LINGERING)?;
    transaction.open_table(ACTIVITY)?;
    transaction.open_table(CATALOG)?;
    Ok(())
}

pub fn verify(transaction: &ReadTransaction) -> Result<(), StoreError> {
    let meta = match transaction.open_table(META) {
        Err(TableError::Storage(error)) => return Err(error.into()),
        other => other.map_err(|_| StoreError::Foreign)?,
    };
    match meta.get(META_FORMAT)?.map(|format| format.value()) {
        Some(FORMAT) => Ok(()),
        Some(newer) if newer > FORMAT => Err(StoreError::Newer(newer)),
        _ => Err(StoreError::Foreign),
    }
}
