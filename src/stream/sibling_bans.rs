//! A ban holds for a whole channel, but YouTube announces it in one chat. This finds what it removes in the others.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use crate::{
    model::{Cursor, Timestamp, VideoId},
    store::{Log, Order, RoomSummary, Segment, Sequence, StoreError},
};

/// A chat's backlog is stored long after it was written, so the rooms that were written to last always count.
const LEAST_SIBLINGS: usize = 3;
const MOST_SIBLINGS: usize = 30;

/// The other live chats of a room's channel that may hold a ban of what it stored from `sequence` on.
pub fn siblings(rooms: &[RoomSummary], video: VideoId, sequence: Sequence) -> Vec<VideoId> {
    let live_chats = rooms.iter().filter(|room| !room.replay);
    let Some(channel) = live_chats.clone().find(|room| room.video == video).and_then(|room| room.channel_id) else {
        return Vec::new();
    };
    let mut others: Vec<_> =
        live_chats.filter(|room| room.channel_id == Some(channel) && room.video != video).collect();
    others.sort_unstable_by_key(|room| Reverse(*room.sequences.end()));
    let concurrent = others.partition_point(|room| *room.sequences.end() >= sequence);
    others.iter().take(concurrent.clamp(LEAST_SIBLINGS, MOST_SIBLINGS)).map(|room| room.video).collect()
}

/// The messages of a segment whose authors were later banned in one of these rooms.
pub async fn banned(log: &dyn Log, segment: &Segment, siblings: &[VideoId]) -> Result<HashSet<Cursor>, StoreError> {
    let mut banned = HashSet::new();
    for &sibling in siblings {
        let head = log.room(sibling).await?.head;
        let Some(removals) = log.segment(sibling, 0..=head, Order::NewestFirst, 1).await?.removals else { continue };
        let mut times = HashMap::new();
        for entry in segment.records() {
            let (cursor, record) = entry?;
            let Some((ban, chat_time)) = record.author_id.and_then(|author| removals.last_ban(author)) else {
                continue;
            };
            let time = match times.get(&ban) {
                Some(time) => *time,
                None => received_live_at(log, sibling, ban).await?.unwrap_or(chat_time),
            };
            times.insert(ban, time);
            if record.timestamp <= time {
                banned.insert(cursor);
            }
        }
    }
    Ok(banned)
}

/// In a quiet chat this is long after the message before it, whose time is the one that the index of removals has.
async fn received_live_at(log: &dyn Log, video: VideoId, ban: Cursor) -> Result<Option<Timestamp>, StoreError> {
    let segment = log.segment(video, ban..=ban, Order::OldestFirst, 1).await?;
    let Some((_, record)) = segment.records().next().transpose()? else { return Ok(None) };
    Ok((!record.flags()?.recovered).then_some(record.timestamp))
}
