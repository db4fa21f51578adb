//! Dates the rooms of a store of format 1, which kept offsets and no start.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    model::{Timestamp, VideoId},
    record::airtime::{Offsets, start_by},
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
    let mut starts = BTreeMap::new();
    for order in [Order::OldestFirst, Order::NewestFirst] {
        for entry in log.segment(video, 0..=room.head, order, READ_AT_EACH_END).await?.records() {
            let (cursor, record) = entry?;
            starts.extend(start_by(&record.message()?).map(|start| (cursor, start)));
        }
    }
    let mut starts: Vec<_> = starts.into_values().collect();
    let was_paged_from_youtube = room.replay && room.offset_ms > 0;
    if !was_paged_from_youtube {
        starts = without_captures(&starts);
    }
    if let Some(edit) = Offsets(starts).airtime_for(&room) {
        // The row that ends the upgrade is stored after all of these.
        drop(log.submit(Change::editing(video, edit), Urgency::Lazy));
    }
    Ok(())
}

/// Format 1 kept the offsets of yt-dlp's live captures, which count from the start of the download. yt-dlp works them
/// out from the timestamps, so they agree to the millisecond, while YouTube's own stray by tenths of a second.
fn without_captures(starts: &[Timestamp]) -> Vec<Timestamp> {
    let most_by_chance = (starts.len() / 4).max(1);
    let is_of_a_replay = |start: &Timestamp| starts.iter().filter(|other| *other == start).count() <= most_by_chance;
    starts.iter().copied().filter(is_of_a_replay).collect()
}
