//! What a writer does between commits, one short step at a time: sealing and purging.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use super::{
    jobs::Job,
    readers::Readers,
    schema::{PURGES, TAIL},
    sealing::Sealed,
    snapshot::Snapshot,
    stored_room::StoredRoom,
    transaction::Applied,
    transaction::Transaction,
};
use crate::{
    model::{Cursor, VideoId},
    store::StoreError,
};

/// An ended room takes messages only from an import or a repair, which fills a block sooner than this.
const ENDED_ROOM_DELAY: Duration = Duration::from_secs(2);

pub trait Committer {
    fn readers(&self) -> &Readers;

    /// Durably commits what `write` did, which may have to run more than once.
    fn commit<T>(&mut self, write: impl FnMut(&mut Transaction) -> Result<T, StoreError>) -> Result<T, StoreError>;
}

#[derive(Default)]
pub struct Upkeep {
    /// When each room is to be sealed.
    sealing: HashMap<VideoId, Instant>,
    /// Messages of a deleted room are still in the tables.
    pub is_purging: bool,
}

impl Upkeep {
    /// Finds what an earlier run has left undone, without reading every room.
    pub fn pending(snapshot: &Snapshot) -> Result<Self, StoreError> {
        let mut pending = Self { is_purging: PURGES.first(snapshot.tables)?.is_some(), ..Self::default() };
        let mut next = TAIL.first(snapshot.tables)?.map(|entry| entry.key().0);
        while let Some(video) = next.and_then(VideoId::exact) {
            match snapshot.room(video) {
                Err(StoreError::Damaged(what)) => snapshot.shared.report_damage(what),
                room => pending.note(video, &room?),
            }
            let later = TAIL.range(snapshot.tables, (video.bytes(), Cursor::MAX)..)?.next().transpose()?;
            next = later.map(|entry| entry.key().0).filter(|later| *later > video.bytes());
        }
        Ok(pending)
    }

    /// Takes note of a room that has changed.
    pub fn note(&mut self, video: VideoId, room: &StoredRoom) {
        if room.needs_sealing() {
            let can_wait = room.record.ending.is_some() && !room.can_fill_a_block();
            let due = Instant::now() + if can_wait { ENDED_ROOM_DELAY } else { Duration::ZERO };
            self.sealing.entry(video).and_modify(|earlier| *earlier = due.min(*earlier)).or_insert(due);
        }
    }

    /// The same for the jobs of a commit.
    pub fn note_jobs(&mut self, readers: &Readers, jobs: &[(Job, Option<Applied>)]) {
        for (job, applied) in jobs {
            if let Some((video, applied)) = job.video().zip(applied.as_ref()) {
                self.note(video, &applied.room);
                if applied.room.record.totals.messages == 0 {
                    readers.forget_damage_in(video);
                }
            }
            self.is_purging |= matches!(job, Job::DeleteRoom(..));
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.sealing.extend(other.sealing);
        self.is_purging |= other.is_purging;
    }

    pub fn next_sealing(&self) -> Option<Instant> {
        self.sealing.values().min().copied()
    }

    /// Says whether a room was due.
    pub fn seal_one(&mut self, store: &mut impl Committer) -> Result<bool, StoreError> {
        self.seal_one_due_by(store, Instant::now())
    }

    /// The same without waiting, for a store that is about to close.
    pub fn seal_one_early(&mut self, store: &mut impl Committer) -> Result<bool, StoreError> {
        self.seal_one_due_by(store, Instant::now() + ENDED_ROOM_DELAY)
    }

    /// Makes every full block that the room has messages for, so that no import can outrun sealing.
    fn seal_one_due_by(&mut self, store: &mut impl Committer, time: Instant) -> Result<bool, StoreError> {
        let first = self.sealing.iter().filter(|(_, due)| **due <= time).min_by_key(|(_, due)| **due);
        let Some((&video, _)) = first else { return Ok(false) };
        loop {
            let sealed = store.commit(|transaction| transaction.seal(video));
            let room = sealed_room(store.readers(), video, sealed)?;
            self.sealing.remove(&video);
            room.iter().for_each(|room| self.note(video, room));
            if !room.is_some_and(|room| room.can_fill_a_block()) {
                return Ok(true);
            }
        }
    }

    pub fn purge_some(&mut self, store: &mut impl Committer) -> Result<(), StoreError> {
        let purged = store.commit(|transaction| transaction.purge());
        self.is_purging = store.readers().unless_damaged(purged)? == Some(true);
        Ok(())
    }
}

pub fn sealed_room(
    readers: &Readers,
    video: VideoId,
    sealed: Result<Sealed, StoreError>,
) -> Result<Option<StoredRoom>, StoreError> {
    let Some((room, lost)) = readers.unless_damaged(sealed)? else { return Ok(None) };
    if let Some(span) = lost {
        readers.report_damage(span.unreadable(video));
    }
    Ok(Some(room))
}
