//! What the writer does between commits, one short step at a time: sealing, purging, and the migration of format 1.

use std::time::Instant;

use super::{engine::Engine, upgrade};
use crate::{
    model::VideoId,
    store::{
        StoreError,
        tables::{
            snapshot::Snapshot,
            transaction::PieceSize,
            upkeep::{Upkeep, sealed_room},
        },
    },
};

#[derive(Default)]
pub struct Maintenance {
    pub upkeep: Upkeep,
    /// The rooms with rows of format 1. The last is the one that was most recently in use.
    migrating: Vec<VideoId>,
    /// Of that last room, the minute from which its activity may lack envelopes. `None` once none does.
    next_old_minute: Option<u64>,
    /// The last step in that room met damage. If the next does too, though all pages are sound, the room is left.
    has_met_damage: bool,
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
        let mut pending = Self { upkeep: Upkeep::pending(snapshot)?, ..Self::default() };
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

    pub fn is_purging(&self) -> bool {
        self.upkeep.is_purging
    }

    pub fn rooms_to_migrate(&self) -> usize {
        self.migrating.len()
    }

    fn can_purge(&self) -> bool {
        self.upkeep.is_purging && self.old_rows != OldRows::Unverified
    }

    fn room_to_migrate(&self) -> Option<VideoId> {
        self.migrating.last().copied().filter(|_| self.old_rows == OldRows::Sound)
    }

    pub fn next_due(&self) -> Option<Instant> {
        if self.can_purge() || self.room_to_migrate().is_some() {
            return Some(Instant::now());
        }
        self.upkeep.next_sealing()
    }

    /// Does one step of what is due, if anything is.
    pub fn step(&mut self, engine: &mut Engine, space_is_low: bool) -> Result<(), StoreError> {
        if !self.upkeep.seal_one(engine)? {
            if self.can_purge() {
                self.upkeep.purge_some(engine)?;
            } else if let Some(video) = self.room_to_migrate() {
                self.migrate(engine, video, if space_is_low { PieceSize::Small } else { PieceSize::Large })?;
            }
        }
        engine.checkpoint_if_due()
    }

    /// A room's minutes go first, since only its rows tell the next start that something is left.
    fn migrate(&mut self, engine: &mut Engine, video: VideoId, pieces: PieceSize) -> Result<(), StoreError> {
        if let Some(first) = self.next_old_minute {
            let next = engine.commit(|transaction| upgrade::minutes(&mut transaction.tables, video, first));
            self.next_old_minute = engine.readers().unless_damaged(next)?.flatten();
            return Ok(());
        }
        let sealed = engine.commit(|transaction| transaction.seal_old_rows(video, pieces));
        let room = sealed_room(engine.readers(), video, sealed)?;
        self.has_met_damage = room.is_none() && !self.has_met_damage;
        if self.has_met_damage {
            self.old_rows = OldRows::Unverified;
        } else if !room.is_some_and(|room| room.has_old_rows()) {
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
        while self.upkeep.seal_one_early(engine)? {
            engine.checkpoint_if_due()?;
        }
        Ok(())
    }
}
