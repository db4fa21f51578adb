//! Reading: a consistent view of the store.

use std::ops::RangeInclusive;

use super::{
    chunks::Chunks,
    readers::Readers,
    schema::{ACTIVITY, CATALOG, ROOMS},
    state::State,
    stored_room::StoredRoom,
    table::ReadTables,
};
use crate::{
    model::VideoId,
    store::{Minute, StoreError},
};

pub struct Snapshot<'a> {
    pub tables: &'a dyn ReadTables,
    pub shared: &'a Readers,
}

impl Snapshot<'_> {
    pub fn state(&self) -> Result<State, StoreError> {
        State::read(self.tables)
    }

    pub fn room(&self, video: VideoId) -> Result<StoredRoom, StoreError> {
        StoredRoom::read(self.tables, video.bytes())
    }

    /// In the order of their ids, deleted ones too, and each with an error in its place if it is damaged.
    pub fn visit_rooms(
        &self,
        mut visit: impl FnMut(Result<(VideoId, StoredRoom), StoreError>),
    ) -> Result<(), StoreError> {
        for entry in ROOMS.range(self.tables, ..)? {
            let entry = entry?;
            let key = entry.key();
            visit(VideoId::exact(key).zip(StoredRoom::decode(key, &entry.bytes).ok()).ok_or_else(|| {
                StoreError::damaged(format!("the record of the room {} is unreadable", key.escape_ascii()))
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

    pub fn chunks<'a>(&'a self, video: VideoId, room: &'a StoredRoom) -> Chunks<'a> {
        Chunks { video: video.bytes(), room, tables: self.tables }
    }

    /// The first `most` minutes in which a room has messages, oldest first.
    pub fn minutes(
        &self,
        video: VideoId,
        wanted: RangeInclusive<u64>,
        most: usize,
    ) -> Result<Vec<(u64, Minute)>, StoreError> {
        let room = self.room(video)?.record;
        let mut minutes: Vec<(u64, Minute)> = Vec::new();
        // Its minutes stay in the table until they are purged.
        if room.deleted {
            return Ok(minutes);
        }
        let keys = (video.bytes(), *wanted.start())..=(video.bytes(), *wanted.end());
        for entry in ACTIVITY.range(self.tables, keys)?.take(most) {
            let entry = entry?;
            minutes.push((entry.key().1, entry.decode()?));
        }
        let last = minutes.last().filter(|_| minutes.len() == most).map_or(*wanted.end(), |(minute, _)| *minute);
        ACTIVITY.verify_pages(self.tables, (video.bytes(), *wanted.start())..=(video.bytes(), last))?;
        if let Some((open, figures)) = room.open_minute.filter(|(open, _)| wanted.contains(open)) {
            match minutes.binary_search_by_key(&open, |(minute, _)| *minute) {
                Ok(place) => minutes[place].1.add(&figures),
                Err(place) => minutes.insert(place, (open, figures)),
            }
        }
        minutes.truncate(most);
        Ok(minutes)
    }

    pub fn encoded_row(&self, kind: &str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        CATALOG.value(self.tables, (kind, name))
    }

    pub fn encoded_rows(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let mut rows = Vec::new();
        for entry in CATALOG.range(self.tables, (kind, "")..)? {
            let entry = entry?;
            let row = entry.value()?;
            if entry.key().0 != kind {
                break;
            }
            rows.push((entry.key().1.to_owned(), row.to_vec()));
        }
        Ok(rows)
    }
}
