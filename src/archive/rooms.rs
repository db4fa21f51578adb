//! What is known of stored rooms. Every figure is kept as messages are written; nothing here scans them.

use std::{
    collections::BTreeMap,
    ops::{Bound, ControlFlow::Continue},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stored_room;
use crate::{
    model::{Coverage, Cursor, Error, RoomState, Timestamp, VideoId},
    relay::Hub,
    store::{RoomRecord, Store},
};

/// Every field is always there, `null` if need be, for dashboards that cannot ask whether it is.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Room")]
pub struct RoomInfo {
    pub video_id: VideoId,
    pub title: Option<String>,
    pub channel: Option<String>,
    pub channel_id: Option<String>,
    pub state: RoomState,
    pub cursor: Cursor,
    pub messages: u64,
    pub viewers: usize,
    pub messages_per_minute: usize,
    pub last_message_at: Option<Timestamp>,
    pub gaps: u64,
    /// Ended, and known to hold the whole chat.
    pub complete: bool,
    pub coverage: Coverage,
    /// Millionths, by ISO 4217 code.
    pub paid: BTreeMap<String, u64>,
    pub error: Option<Error>,
}

impl RoomInfo {
    fn new(hub: &Hub, video: VideoId, record: RoomRecord) -> Self {
        let mut info = Self {
            coverage: record.coverage(),
            video_id: video,
            title: record.title,
            channel: record.channel,
            channel_id: record.channel_id.map(|id| id.to_string()),
            state: if record.ending.is_some() { RoomState::Ended } else { RoomState::Idle },
            cursor: record.head,
            messages: record.totals.messages,
            viewers: 0,
            messages_per_minute: 0,
            last_message_at: record.last_message_at,
            gaps: record.totals.gaps,
            complete: record.complete,
            paid: record.totals.paid,
            error: None,
        };
        if let Some(room) = hub.open_room(video) {
            info.viewers = room.demand().viewers;
            let feed = room.feed();
            // A room that has ended since the record was read must not be shown as ended with older figures.
            if feed.state != RoomState::Ended
                || (feed.record.head, feed.record.complete) == (info.cursor, info.complete)
            {
                info.state = feed.state;
            }
            info.messages_per_minute = feed.messages_per_minute();
            info.error = feed.trouble.clone().or(feed.failure.clone());
        }
        info
    }
}

pub async fn room_info(hub: &Hub, video: VideoId) -> Result<RoomInfo, Error> {
    Ok(RoomInfo::new(hub, video, stored_room(hub.store(), video).await?))
}

/// Up to `limit` rooms, newest first, that were made before the room `before`; and whether there are more.
pub async fn list_rooms(hub: &Hub, before: Option<VideoId>, limit: usize) -> Result<(Vec<RoomInfo>, bool), Error> {
    let directory = hub.store().directory().await?;
    let end = before.map_or(Some(directory.len()), |before| directory.iter().position(|entry| entry.video == before));
    let end = end.ok_or_else(|| Error::invalid("`before` takes the id of a stored room."))?;
    let mut listed = directory[..end].iter().rev().filter(|entry| !entry.deleted).map(|entry| entry.video);
    let videos: Vec<VideoId> = listed.by_ref().take(limit).collect();
    let has_more = listed.next().is_some();

    let read = hub.store().read(move |snapshot| {
        videos
            .iter()
            .map(|video| Ok((*video, snapshot.room(*video)?.unwrap_or_default())))
            .collect::<Result<Vec<_>, _>>()
    });
    Ok((read.await?.into_iter().map(|(video, record)| RoomInfo::new(hub, video, record)).collect(), has_more))
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub rooms: u64,
    pub messages: u64,
    /// What `--max-store-size` is held against.
    pub footprint: u64,
}

pub async fn usage(store: &Store) -> Result<Usage, Error> {
    let sum = store.read(|snapshot| {
        let mut usage = Usage::default();
        snapshot.rooms(Bound::Unbounded, |_, room| {
            usage.rooms += u64::from(!room.deleted);
            usage.messages += room.totals.messages;
            usage.footprint += room.footprint();
            Ok(Continue(()))
        })?;
        Ok(usage)
    });
    Ok(sum.await?)
}
