//! Dates the rooms of a store of format 1, which kept offsets and no start.

use std::sync::Arc;

use crate::{
    model::VideoId,
    record::airtime::Offsets,
    store::{Change, Log, Order, RoomRecord, RowChange, StoreError, UpgradedRow, Urgency},
};

const UPGRADE: &str = "airtime";
const READ_AT_EACH_END: usize = 256;

/// It does its work once for each store. If the disk fails meanwhile, the next start tries again.
pub async fn date_older_rooms(log: Arc<dyn Log>) -> Result<(), StoreError> {
    if log.row::<UpgradedRow>(UPGRADE).await?.is_some() {
        return Ok(());
    }
    for entry in log.directory().await?.iter().filter(|entry| !entry.deleted) {
        // The store itself reports damage, and the other rooms can be dated all the same.
        let room = log.room(entry.video).await.ok().filter(|room| room.started_at.is_none());
        if let Some(room) = room {
            let _ = date(&*log, entry.video, room).await;
        }
    }
    log.change_rows(vec![RowChange::put(UPGRADE, &UpgradedRow)]).await
}

/// A replay has offsets throughout, and a live recording only in what a repair has appended.
async fn date(log: &dyn Log, video: VideoId, room: RoomRecord) -> Result<(), StoreError> {
    let mut offsets = Offsets::default();
    for order in [Order::OldestFirst, Order::NewestFirst] {
        for entry in log.segment(video, 0..=room.head, order, READ_AT_EACH_END).await?.records() {
            offsets.note(&entry?.1.message()?);
        }
    }
    if let Some(edit) = offsets.airtime_for(&room) {
        // The row that ends the upgrade is stored after all of these.
        drop(log.submit(Change::editing(video, edit), Urgency::Lazy));
    }
    Ok(())
}
