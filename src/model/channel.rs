//! What is on at a channel.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ChannelId, Timestamp, VideoId};

/// A waiting room is worth reading from this long before its start, until it is this late.
const NEAR_BEFORE: Duration = Duration::from_secs(2 * 3600);
const NEAR_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A channel's streams, in the order listed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub channel_id: Option<ChannelId>,
    pub channel: Option<String>,
    /// Running, or still to come.
    pub streams: Vec<Listed>,
    /// The latest that have ended. Only the streams tab shows them.
    pub over: Option<Vec<Listed>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Listed {
    pub video: VideoId,
    pub title: Option<String>,
    /// Else it is a waiting room, or over.
    pub live: bool,
    pub members_only: bool,
    /// It ended at least this long ago. YouTube rounds down, to as much as a year.
    pub over_for: Option<Duration>,
    pub starts_at: Option<Timestamp>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct OnAir {
    pub id: ChannelId,
    pub listing: Listing,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Channel")]
pub struct ChannelStatus {
    channel_id: ChannelId,
    channel: Option<String>,
    live: bool,
    /// Of the stream that is live.
    video_id: Option<VideoId>,
    title: Option<String>,
    /// The waiting room that starts next.
    upcoming: Option<VideoId>,
    starts_at: Option<Timestamp>,
}

impl OnAir {
    /// The streams whose chat is worth reading now: live ones, then waiting rooms that are near their start.
    pub fn worth_reading(&self, is_member: bool, now: Timestamp) -> Vec<&Listed> {
        let streams = self.listing.streams.iter().filter(|stream| is_member || !stream.members_only);
        let mut streams: Vec<_> = streams.filter(|stream| stream.live || is_near(stream.starts_at, now)).collect();
        streams.sort_by_key(|stream| (!stream.live, stream.starts_at.unwrap_or(Timestamp::MAX)));
        streams
    }

    /// `Some(false)` for a waiting room, and `None` for a video that is not listed.
    pub fn is_live(&self, video: VideoId) -> Option<bool> {
        self.listing.streams.iter().find(|stream| stream.video == video).map(|stream| stream.live)
    }

    pub fn status(&self) -> ChannelStatus {
        let streams = self.listing.streams.iter();
        let stale = Timestamp::now().before(NEAR_AFTER);
        let live = streams.clone().filter(|stream| stream.live).min_by_key(|stream| stream.members_only);
        let start = |stream: &&Listed| stream.starts_at.filter(|start| *start > stale).unwrap_or(Timestamp::MAX);
        let upcoming = streams.filter(|stream| !stream.live).min_by_key(start);
        ChannelStatus {
            channel_id: self.id,
            channel: self.listing.channel.clone(),
            live: live.is_some(),
            video_id: live.map(|stream| stream.video),
            title: live.and_then(|stream| stream.title.clone()),
            upcoming: upcoming.map(|stream| stream.video),
            starts_at: upcoming.and_then(|stream| stream.starts_at),
        }
    }
}

/// A start that is not known may be near.
pub fn is_near(starts_at: Option<Timestamp>, now: Timestamp) -> bool {
    starts_at.is_none_or(|start| start.since(now) <= NEAR_BEFORE && now.since(start) <= NEAR_AFTER)
}
