//! Which messages go when the store is over `--max-store-size`.

use super::{REMOVED_IN_STEP, unless_damaged};
use crate::{
    model::{Cursor, VideoId},
    store::{Change, Log, Order, RoomRecord, Store, StoreError},
};

#[derive(Clone, Copy, PartialEq)]
enum Rooms {
    NeverFollowed,
    Followed,
}

impl Rooms {
    fn include(self, room: &RoomRecord) -> bool {
        room.ever_followed == (self == Self::Followed)
    }

    /// Strangers' rooms may be growing all the while, and what they take must cost the owner's archive nothing.
    async fn space_held_against(self, store: &Store) -> Result<u64, StoreError> {
        match self {
            Self::NeverFollowed => store.used_space().await,
            Self::Followed => store.used_space_without_strangers().await,
        }
    }
}

/// Rooms that were never followed go first, and of each kind the oldest.
pub async fn evict(store: &Store, most: u64) -> Result<(), StoreError> {
    if store.used_space().await? <= most {
        return Ok(());
    }
    // Asked first, so that followed rooms that grow meanwhile wait for a round in which strangers have lost all.
    let was_over_without_strangers = store.used_space_without_strangers().await? > most;
    // A little more than is needed, or every new message would cost a removal.
    let target = most - most / 20;
    shrink_oldest(store, Rooms::NeverFollowed, target).await?;
    // Asked again, because the first answer counted the strangers' indexes, which went with their messages.
    if was_over_without_strangers && store.used_space_without_strangers().await? > most {
        shrink_oldest(store, Rooms::Followed, target).await?;
    }
    Ok(())
}

async fn shrink_oldest(store: &Store, kind: Rooms, target: u64) -> Result<(), StoreError> {
    let mut rooms = store.rooms().await?;
    rooms.retain(|(_, room)| room.totals.messages > 0 && kind.include(room));
    rooms.sort_unstable_by_key(|(_, room)| room.serial);
    let mut excess = kind.space_held_against(store).await?.saturating_sub(target);
    for (video, _) in rooms {
        if excess == 0 {
            break;
        }
        let mut removed = 0;
        while excess > 0
            && let count @ 1.. = unless_damaged(video, remove_oldest(store, video, kind, excess).await)?
        {
            removed += count;
            excess = kind.space_held_against(store).await?.saturating_sub(target);
        }
        tracing::info!(%video, removed, "removed messages to stay within --max-store-size");
    }
    Ok(())
}

/// Removes one step's worth of a room's messages, of about `bytes` at most, and says how many.
async fn remove_oldest(log: &dyn Log, video: VideoId, kind: Rooms, bytes: u64) -> Result<u64, StoreError> {
    let room = log.room(video).await?;
    let oldest = log.segment(video, 0..=Cursor::MAX, Order::OldestFirst, 1).await?.cursors();
    // The owner may have followed it since the rooms were listed.
    let Some(oldest) = oldest.filter(|_| kind.include(&room)) else { return Ok(0) };
    let each = (room.bytes / room.totals.messages.max(1)).max(1);
    let count = bytes.div_ceil(each).min(REMOVED_IN_STEP);
    log.commit(Change::removing(video, oldest.start() + count - 1)).await?;
    Ok(count.min(room.totals.messages))
}
