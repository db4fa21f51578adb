//! Which messages go when the store is over `--max-store-size`.

use super::{REMOVED_IN_STEP, unless_damaged};
use crate::{
    model::{Cursor, VideoId},
    store::{Change, Log, Order, Store, StoreError},
};

#[derive(Clone, Copy, PartialEq)]
enum Rooms {
    NeverFollowed,
    Followed,
}

impl Rooms {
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
    let is_over_without_strangers = store.used_space_without_strangers().await? > most;
    // A little more than is needed, or every new message would cost a removal.
    let target = most - most / 20;
    shrink_oldest(store, Rooms::NeverFollowed, target).await?;
    if is_over_without_strangers {
        shrink_oldest(store, Rooms::Followed, target).await?;
    }
    Ok(())
}

async fn shrink_oldest(store: &Store, kind: Rooms, target: u64) -> Result<(), StoreError> {
    let mut rooms = store.rooms().await?;
    rooms.retain(|(_, room)| room.totals.messages > 0 && room.ever_followed == (kind == Rooms::Followed));
    rooms.sort_unstable_by_key(|(_, room)| room.serial);
    for (video, _) in rooms {
        if kind.space_held_against(store).await? <= target {
            break;
        }
        let removed = unless_damaged(video, shrink(store, video, kind, target).await)?;
        tracing::info!(%video, removed, "removed messages to stay within --max-store-size");
    }
    Ok(())
}

/// Removes a room's oldest messages until no more than `target` is held against its kind, and says how many.
async fn shrink(store: &Store, video: VideoId, kind: Rooms, target: u64) -> Result<u64, StoreError> {
    let log: &dyn Log = store;
    let mut removed = 0;
    loop {
        let excess = kind.space_held_against(store).await?.saturating_sub(target);
        let room = log.room(video).await?;
        let oldest = log.segment(video, 0..=Cursor::MAX, Order::OldestFirst, 1).await?.cursors();
        let Some(oldest) = oldest.filter(|_| excess > 0) else { return Ok(removed) };
        let each = (room.bytes / room.totals.messages.max(1)).max(1);
        let count = excess.div_ceil(each).min(REMOVED_IN_STEP);
        log.commit(Change::removing(video, oldest.start() + count - 1)).await?;
        removed += count.min(room.totals.messages);
    }
}
