//! What is known of stored rooms. Every figure is kept as messages are written; nothing here scans them.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{AsOf, Scope, Visibility, visible_room};
use crate::{
    demand::{Demand, RoomActivity},
    model::{Coverage, Cursor, Ending, Error, ErrorCode, Phrases, RoomState, Timestamp, VideoId},
    store::{Entry, Log, RoomRecord, Store},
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
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// For members only. Nobody without a token learns of it.
    pub private: bool,
    pub state: RoomState,
    /// Why its chat has ended, as a stream's `end` says it.
    pub end_reason: Option<Ending>,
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
    pub fn new(video: VideoId, record: RoomRecord, activity: Option<RoomActivity>) -> Self {
        let at_rest = if record.ending.is_some() { RoomState::Ended } else { RoomState::Idle };
        let RoomActivity { status, viewers, messages_per_minute } = activity.unwrap_or_default();
        Self {
            video_id: video,
            coverage: record.coverage(),
            title: record.title,
            channel: record.channel,
            channel_id: record.channel_id.map(|id| id.to_string()),
            started_at: record.started_at,
            ended_at: record.ended_at,
            private: record.private,
            state: if status.state == RoomState::Idle { at_rest } else { status.state },
            end_reason: record.ending,
            cursor: record.head,
            messages: record.totals.messages,
            viewers,
            messages_per_minute,
            last_message_at: record.last_message_at,
            gaps: record.totals.gaps,
            complete: record.complete,
            paid: record.totals.paid,
            error: status.error,
        }
    }
}

/// The activity is taken first, so that a room is never shown as ended with older figures.
pub async fn room_info(
    log: &dyn Log,
    demand: &dyn Demand,
    video: VideoId,
    visibility: Visibility,
) -> Result<RoomInfo, Error> {
    let activity = demand.activity(video);
    Ok(RoomInfo::new(video, visible_room(log, video, visibility).await?, activity))
}

pub struct RoomList {
    pub rooms: Vec<RoomInfo>,
    /// On all pages.
    pub total: usize,
    /// The `before` of the next page.
    pub next: Option<VideoId>,
    pub as_of: AsOf,
}

/// Up to `limit` rooms, newest first, that took place before the room `before`. With `phrases`, only those that have
/// one in their title or channel.
pub async fn list_rooms(
    store: &Store,
    demand: &dyn Demand,
    scope: Scope,
    phrases: Option<Phrases>,
    before: Option<VideoId>,
    as_of: Option<AsOf>,
    limit: usize,
) -> Result<RoomList, Error> {
    let directory = store.directory().await?;
    let as_of = as_of.unwrap_or_else(|| AsOf::now(&directory));
    let unknown = || Error::invalid("`before` takes the id of a stored room.");
    let end = before.map(|before| as_of.rank_of(&directory, before).ok_or_else(unknown)).transpose()?;
    let is_named = |room: &RoomRecord| {
        let mut names = room.title.iter().chain(&room.channel);
        phrases.as_ref().is_none_or(|phrases| names.any(|name| phrases.is_in(name)))
    };
    let mut found = store.rooms().await?;
    found.retain(|(video, room)| scope.has(&Entry::of(*video, room)) && is_named(room));
    let total = found.len();
    let rank_of_room = |(video, room): &(VideoId, RoomRecord)| as_of.rank(&Entry::of(*video, room));
    found.retain(|room| end.is_none_or(|end| rank_of_room(room) < end && Some(room.0) != before));
    found.sort_by_cached_key(|room| Reverse(rank_of_room(room)));
    let next = (found.len() > limit).then(|| found[limit - 1].0);

    let mut rooms = Vec::new();
    for (video, record) in found.into_iter().take(limit) {
        if demand.activity(video).is_none() {
            rooms.push(RoomInfo::new(video, record, None));
            continue;
        }
        match room_info(store, demand, video, Visibility::All).await {
            // It has been deleted meanwhile.
            Err(error) if error.code == ErrorCode::NotFound => {}
            room => rooms.push(room?),
        }
    }
    Ok(RoomList { rooms, total, next, as_of })
}
