//! Reading: a consistent view of the store.

use std::{collections::HashSet, ops::RangeInclusive, sync::Arc};

use parking_lot::{Mutex, RwLock};
use redb::{Database, Key, ReadOnlyTable, ReadTransaction, ReadableDatabase, ReadableTable, Value};
use tokio::sync::watch;

use super::{
    cache::Cache,
    chunks::Chunks,
    database::contain,
    schema::{
        ACTIVITY, BLOCKS, Bytes, CATALOG, OLD_ROWS, PieceKey, ROOMS, RoomKey, STATE, State, StoredRoom, TAIL, Table,
        VideoKey,
    },
};
use crate::{
    model::{Cursor, VideoId},
    store::{Health, Minute, Removals, StoreError, block::Block},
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
    /// How many entries of the index were read, and up to which cursor.
    pub indexed: u64,
    pub through: Cursor,
    /// Rows of format 1 are not in the index until they are sealed. These have been looked through.
    pub old_rows_from: Cursor,
}

/// What readers share with the writer.
pub struct Snapshots {
    /// Locked only to begin a transaction, so that no long read holds up a reopening, and with it all other reads.
    database: RwLock<Option<Database>>,
    pub health: watch::Sender<Health>,
    /// By video, last cursor and serial number.
    pub blocks: Cache<(VideoKey, Cursor, u64), Arc<Block>>,
    pub removals: Cache<VideoId, LoadedRemovals>,
    logged_damage: Mutex<HashSet<String>>,
}

impl Snapshots {
    pub fn new(database: Database) -> Self {
        Self {
            database: RwLock::new(Some(database)),
            health: watch::Sender::default(),
            blocks: Cache::new(CACHED_BLOCK_BYTES),
            removals: Cache::new(ROOMS_WITH_CACHED_REMOVALS),
            logged_damage: Mutex::default(),
        }
    }

    /// It fails with [`StoreError::Closed`] if the database is reopened meanwhile.
    pub fn read<T>(&self, read: impl FnOnce(&Snapshot) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let transaction = self.with_database(|database| Ok(database.begin_read()?))?;
        contain(|| read(&Snapshot { transaction, shared: self }))
    }

    pub fn with_database<T>(&self, work: impl FnOnce(&Database) -> Result<T, StoreError>) -> Result<T, StoreError> {
        contain(|| work(self.database.read().as_ref().ok_or(StoreError::Closed)?))
    }

    pub fn with_database_alone<T>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        contain(|| work(self.database.write().as_mut().ok_or(StoreError::Closed)?))
    }

    pub fn is_open(&self) -> bool {
        self.database.read().is_some()
    }

    /// New readers wait meanwhile.
    pub fn replace(&self, open: impl FnOnce() -> Result<Database, StoreError>) -> Result<(), StoreError> {
        let mut database = self.database.write();
        let _ = contain(|| Ok(database.take().map(drop)));
        *database = Some(open()?);
        Ok(())
    }

    pub fn close(&self) -> Result<(), StoreError> {
        contain(|| self.database.write().take().map_or(Ok(()), |database| Ok(database.close()?)))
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

pub struct Snapshot<'a> {
    transaction: ReadTransaction,
    pub shared: &'a Snapshots,
}

pub type SnapshotChunks<'a> = Chunks<'a, ReadOnlyTable<RoomKey, Bytes>, ReadOnlyTable<PieceKey, Bytes>>;

impl Snapshot<'_> {
    pub fn table<K: Key, V: Value>(&self, table: &Table<K, V>) -> Result<ReadOnlyTable<K, V>, StoreError> {
        Ok(self.transaction.open_table(table.definition)?)
    }

    pub fn state(&self) -> Result<State, StoreError> {
        State::read(&self.table(&STATE)?)
    }

    pub fn room(&self, video: VideoId) -> Result<StoredRoom, StoreError> {
        let video = video.bytes();
        match StoredRoom::find(&self.table(&ROOMS)?, video)? {
            Some(room) => Ok(room),
            None => {
                StoredRoom::without_record(video, &self.table(&OLD_ROWS)?, &self.table(&BLOCKS)?, &self.table(&TAIL)?)
            }
        }
    }

    /// In the order of their ids, deleted ones too, and each with an error in its place if it is damaged.
    pub fn visit_rooms(
        &self,
        mut visit: impl FnMut(Result<(VideoId, StoredRoom), StoreError>),
    ) -> Result<(), StoreError> {
        for entry in self.table(&ROOMS)?.iter()? {
            let (key, stored) = entry?;
            let video = VideoId::exact(key.value());
            visit(video.zip(StoredRoom::decode(key.value(), stored.value()).ok()).ok_or_else(|| {
                StoreError::damaged(format!("the record of the room {} is unreadable", key.value().escape_ascii()))
            }));
        }
        Ok(())
    }

    /// One damaged record must not hide the other rooms.
    pub fn visit_sound_rooms(&self, mut visit: impl FnMut(VideoId, StoredRoom)) -> Result<(), StoreError> {
        self.visit_rooms(|room| match room {
            Ok((video, room)) => visit(video, room),
            Err(error) => self.shared.report_damage(error.cause()),
        })
    }

    pub fn with_chunks<T>(
        &self,
        video: VideoId,
        room: &StoredRoom,
        read: impl FnOnce(&SnapshotChunks) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        read(&Chunks {
            video: video.bytes(),
            room,
            old_rows: &self.table(&OLD_ROWS)?,
            blocks: &self.table(&BLOCKS)?,
            tail: &self.table(&TAIL)?,
        })
    }

    /// The first `most` minutes in which a room has messages, oldest first.
    pub fn minutes(
        &self,
        video: VideoId,
        wanted: RangeInclusive<u64>,
        most: usize,
    ) -> Result<Vec<(u64, Minute)>, StoreError> {
        let mut minutes: Vec<(u64, Minute)> = Vec::new();
        let keys = (video.bytes(), *wanted.start())..=(video.bytes(), *wanted.end());
        for entry in self.table(&ACTIVITY)?.range(keys)?.take(most) {
            let (key, stored) = entry?;
            minutes.push((key.value().1, ACTIVITY.decode(&key.value(), stored.value())?));
        }
        if let Some((open, figures)) = self.room(video)?.record.open_minute.filter(|(open, _)| wanted.contains(open)) {
            match minutes.binary_search_by_key(&open, |(minute, _)| *minute) {
                Ok(place) => minutes[place].1.add(&figures),
                Err(place) => minutes.insert(place, (open, figures)),
            }
        }
        minutes.truncate(most);
        Ok(minutes)
    }

    pub fn encoded_row(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let catalog = self.table(&CATALOG)?;
        catalog.get((kind, name))?.map(|row| Ok(CATALOG.verify(&(kind, name), row.value())?.value.to_vec())).transpose()
    }

    pub fn encoded_rows(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let mut rows = Vec::new();
        for entry in self.table(&CATALOG)?.range((kind, "")..)? {
            let (key, stored) = entry?;
            let row = CATALOG.verify(&key.value(), stored.value())?.value;
            if key.value().0 != kind {
                break;
            }
            rows.push((key.value().1.to_owned(), row.to_vec()));
        }
        Ok(rows)
    }
}
