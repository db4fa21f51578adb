//! What the writer does between commits, one short step at a time: sealing, purging, and the migration of format 1.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use redb::{ReadableTable, ReadableTableMetadata};

use super::{
    engine::Engine,
    schema::{PURGES, StoredRoom, TAIL},
    sealing::Sealed,
    snapshot::Snapshot,
    transaction::PieceSize,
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
    /// Of that last room, the minute from which its activity may lack envelopes. `None` once none does.
    next_old_minute: Option<u64>,
    pub old_rows: OldRows,
}

/// What is known of the rows of format 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OldRows {
    /// Or there are none.
    #[default]
    Sound,
    /// None is touched, as that would renew the checksum of its page.
    Unverified,
    /// Some are damaged or unreadable, so none is sealed.
    Suspect,
}

impl Maintenance {
    /// Finds what an earlier run has left undone, without reading every room.
    pub fn pending(snapshot: &Snapshot) -> Result<Self, StoreError> {
        let mut pending = Self { is_purging: !snapshot.table(&PURGES)?.is_empty()?, ..Self::default() };
        let tail = snapshot.table(&TAIL)?;
        let mut next = tail.first()?.map(|(key, _)| key.value().0);
        while let Some(video) = next.and_then(VideoId::exact) {
            match snapshot.room(video) {
                Err(StoreError::Damaged(what)) => snapshot.shared.report_damage(what),
                room => pending.note(video, &room?),
            }
            let later = tail.range((video.bytes(), Cursor::MAX)..)?.next().transpose()?;
            next = later.map(|(key, _)| key.value().0).filter(|later| *later > video.bytes());
        }
        if snapshot.has_old_rows()? {
            let mut rooms = Vec::new();
            snapshot.visit_sound_rooms(|video, room| {
                rooms.extend(room.has_old_rows().then_some((room.record.last_message_at, video)));
            })?;
            rooms.sort_unstable();
            pending.migrating = rooms.into_iter().map(|(_, video)| video).collect();
            pending.next_old_minute = Some(0);
            pending.old_rows = OldRows::Unverified;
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

    fn can_purge(&self) -> bool {
        self.is_purging && self.old_rows != OldRows::Unverified
    }

    fn room_to_migrate(&self) -> Option<VideoId> {
        self.migrating.last().copied().filter(|_| self.old_rows == OldRows::Sound)
    }

    pub fn next_due(&self) -> Option<Instant> {
        if self.can_purge() || self.room_to_migrate().is_some() {
            return Some(Instant::now());
        }
        self.sealing.values().min().copied()
    }

    /// Does one step of what is due, if anything is.
    pub fn step(&mut self, engine: &mut Engine, space_is_low: bool) -> Result<(), StoreError> {
        if let Some(video) = self.room_due_by(Instant::now()) {
            self.seal(engine, video)?;
        } else if self.can_purge() {
            let purged = engine.commit(|transaction| transaction.purge());
            self.is_purging = unless_damaged(engine, purged)? == Some(true);
        } else if let Some(video) = self.room_to_migrate() {
            self.migrate(engine, video, if space_is_low { PieceSize::Small } else { PieceSize::Large })?;
        }
        engine.checkpoint_if_due()
    }

    /// A room's minutes go first, since only its rows tell the next start that something is left.
    fn migrate(&mut self, engine: &mut Engine, video: VideoId, pieces: PieceSize) -> Result<(), StoreError> {
        if let Some(first) = self.next_old_minute {
            let next = engine.commit(|transaction| transaction.tables.upgrade_minutes(video, first));
            self.next_old_minute = unless_damaged(engine, next)?.flatten();
            return Ok(());
        }
        let sealed = engine.commit(|transaction| transaction.seal_old_rows(video, pieces));
        if !sealed_room(engine, video, sealed)?.is_some_and(|room| room.has_old_rows()) {
            self.migrating.pop();
            self.next_old_minute = Some(0);
            if self.migrating.is_empty() {
                tracing::info!("all messages are in the new format; `chatspool compact` makes the file smaller");
            }
        }
        Ok(())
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
