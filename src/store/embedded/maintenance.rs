//! What the writer does between commits, one short step at a time: sealing, purging, and the migration of format 1.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use redb::{ReadableTable, ReadableTableMetadata};

use super::{
    engine::Engine,
    schema::{OLD_ROWS, PURGES, StoredRoom, TAIL},
    sealing::{PieceSize, Sealed},
    snapshot::Snapshot,
};
use crate::{
    model::{Cursor, VideoId},
    store::StoreError,
};

/// An ended room takes messages only from an import or a repair, which fills a block sooner than this.
const ENDED_ROOM_DELAY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Maintenance {
    /// When each room is to be sealed.
    sealing: HashMap<VideoId, Instant>,
    is_purging: bool,
    /// The rooms with rows of format 1. The last is the one that was most recently in use.
    migrating: Vec<VideoId>,
}

impl Maintenance {
    /// Finds what an earlier run has left undone, without reading every room.
    pub fn pending(snapshot: &Snapshot) -> Result<Self, StoreError> {
        let mut pending = Self { is_purging: !snapshot.table(&PURGES)?.is_empty()?, ..Self::default() };
        let tail = snapshot.table(&TAIL)?;
        let mut next = tail.first()?.map(|(key, _)| key.value().0);
        while let Some(video) = next.and_then(VideoId::exact) {
            pending.note(video, &snapshot.room(video)?);
            let later = tail.range((video.bytes(), Cursor::MAX)..)?.next().transpose()?;
            next = later.map(|(key, _)| key.value().0).filter(|later| *later > video.bytes());
        }
        if !snapshot.table(&OLD_ROWS)?.is_empty()? {
            let mut rooms = Vec::new();
            snapshot.visit_sound_rooms(|video, room| {
                rooms.extend(room.has_old_rows().then_some((room.record.last_message_at, video)));
            })?;
            rooms.sort_unstable();
            pending.migrating = rooms.into_iter().map(|(_, video)| video).collect();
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

    pub fn note_deletion(&mut self) {
        self.is_purging = true;
    }

    pub fn is_purging(&self) -> bool {
        self.is_purging
    }

    pub fn rooms_to_migrate(&self) -> usize {
        self.migrating.len()
    }

    pub fn next_due(&self) -> Option<Instant> {
        if self.is_purging || !self.migrating.is_empty() {
            return Some(Instant::now());
        }
        self.sealing.values().min().copied()
    }

    /// Does one step of what is due, if anything is.
    pub fn step(&mut self, engine: &mut Engine, space_is_low: bool) -> Result<(), StoreError> {
        if let Some(video) = self.room_due_by(Instant::now()) {
            self.seal(engine, video)?;
        } else if self.is_purging {
            let purged = engine.commit(|transaction| transaction.purge());
            self.is_purging = unless_damaged(engine, purged)? == Some(true);
        } else if let Some(&video) = self.migrating.last() {
            let pieces = if space_is_low { PieceSize::Small } else { PieceSize::Large };
            let sealed = engine.commit(|transaction| transaction.seal_old_rows(video, pieces));
            if !sealed_room(engine, video, sealed)?.is_some_and(|room| room.has_old_rows()) {
                self.migrating.pop();
                if self.migrating.is_empty() {
                    tracing::info!("all messages are in the new format; `chatspool compact` makes the file smaller");
                }
            }
        }
        engine.checkpoint_if_due()
    }

    /// Seals without waiting, for a store that is about to close.
    pub fn finish_sealing(&mut self, engine: &mut Engine) -> Result<(), StoreError> {
        while let Some(video) = self.room_due_by(Instant::now() + ENDED_ROOM_DELAY) {
            self.seal(engine, video)?;
            engine.checkpoint_if_due()?;
        }
        Ok(())
    }

    fn room_due_by(&self, time: Instant) -> Option<VideoId> {
        self.sealing.iter().filter(|(_, due)| **due <= time).min_by_key(|(_, due)| **due).map(|(video, _)| *video)
    }

    /// Makes every full block that the room has messages for, so that no import can outrun sealing.
    fn seal(&mut self, engine: &mut Engine, video: VideoId) -> Result<(), StoreError> {
        loop {
            let sealed = engine.commit(|transaction| transaction.seal(video));
            let room = sealed_room(engine, video, sealed)?;
            self.sealing.remove(&video);
            room.iter().for_each(|room| self.note(video, room));
            if !room.is_some_and(|room| room.can_fill_a_block()) {
                return Ok(());
            }
        }
    }
}

fn sealed_room(
    engine: &Engine,
    video: VideoId,
    sealed: Result<Sealed, StoreError>,
) -> Result<Option<StoredRoom>, StoreError> {
    let Some((room, lost)) = unless_damaged(engine, sealed)? else { return Ok(None) };
    if let Some(span) = lost {
        engine.snapshots().report_damage(span.unreadable(video));
    }
    Ok(Some(room))
}

/// Work that damage stands in the way of is given up, as trying again would not help.
fn unless_damaged<T>(engine: &Engine, outcome: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match outcome {
        Err(StoreError::Damaged(what)) => {
            engine.snapshots().report_damage(what);
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}
