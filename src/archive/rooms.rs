//! What is known of stored rooms. Every figure is kept as messages are written; nothing here scans them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    demand::{Demand, RoomActivity},
    model::{Coverage, Cursor, Error, ErrorCode, RoomState, Timestamp, VideoId},
    store::{Log, RoomRecord},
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
    /// The activity is taken first, so that a room is never shown as ended with older figures.
    async fn read(log: &dyn Log, demand: &dyn Demand, video: VideoId) -> Result<Self, Error> {
        let activity = demand.activity(video);
        let record = stored_room(log, video).await?;
        let at_rest = if record.ending.is_some() { RoomState::Ended } else { RoomState::Idle };
        let RoomActivity { status, viewers, messages_per_minute } = activity.unwrap_or_default();
        Ok(Self {
            video_id: video,
            coverage: record.coverage(),
            title: record.title,
            channel: record.channel,
            channel_id: record.channel_id.map(|id| id.to_string()),
            state: if status.state == RoomState::Idle { at_rest } else { status.state },
            cursor: record.head,
            messages: record.totals.messages,
            viewers,
            messages_per_minute,
            last_message_at: record.last_message_at,
            gaps: record.totals.gaps,
            complete: record.complete,
            paid: record.totals.paid,
            error: status.error,
        })
    }
}

pub async fn room_info(log: &dyn Log, demand: &dyn Demand, video: VideoId) -> Result<RoomInfo, Error> {
    RoomInfo::read(log, demand, video).await
}

/// Up to `limit` rooms, newest first, that were made before the room `before`; and whether there are more.
pub async fn list_rooms(
    log: &dyn Log,
    demand: &dyn Demand,
    before: Option<VideoId>,
    limit: usize,
) -> Result<(Vec<RoomInfo>, bool), Error> {
    let directory = log.directory().await?;
    let end = before.map_or(Some(directory.len()), |before| directory.iter().position(|entry| entry.video == before));
    let end = end.ok_or_else(|| Error::invalid("`before` takes the id of a stored room."))?;
    let mut listed = directory[..end].iter().rev().filter(|entry| !entry.deleted);
    let mut rooms = Vec::new();
    for entry in listed.by_ref().take(limit) {
        match RoomInfo::read(log, demand, entry.video).await {
            // It has been deleted meanwhile.
            Err(error) if error.code == ErrorCode::NotFound => {}
            room => rooms.push(room?),
        }
    }
    Ok((rooms, listed.next().is_some()))
}

/// The record of a room that must be there.
pub(super) async fn stored_room(log: &dyn Log, video: VideoId) -> Result<RoomRecord, Error> {
    Some(log.room(video).await?).filter(|room| !room.deleted).ok_or_else(|| Error::no_such_room(video))
}
