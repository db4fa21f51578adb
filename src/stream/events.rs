//! The data of the events that are no messages.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    demand::RoomStatus,
    model::{ChannelId, ChannelRef, Cursor, Ending, Error, ErrorCode, RoomState, VideoId, is_false},
    store::RoomRecord,
};

/// Comes before a room's first message.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct InitEvent<'a> {
    pub video_id: VideoId,
    pub chat_type: ChatType,
    /// The position just before the first message to be sent.
    pub cursor: Cursor,
    /// Tells this store from any other. Keep it with your cursor.
    pub epoch: &'a str,
    pub state: RoomState,
    pub code: Option<ErrorCode>,
    pub message: Option<&'a str>,
    pub title: Option<&'a str>,
    /// Only on a merged stream.
    pub channel_id: Option<ChannelId>,
    /// The `channel` of the request that the room belongs to.
    #[schemars(with = "Option<String>")]
    pub channel: Option<ChannelRef>,
    /// The given cursor was beyond the head or of another epoch, and was ignored.
    #[serde(skip_serializing_if = "is_false")]
    pub reset: bool,
    /// How many of the messages asked for have been removed.
    pub missed: Option<u64>,
}

impl<'a> InitEvent<'a> {
    pub fn new(
        video_id: VideoId,
        room: &'a RoomRecord,
        status: &'a RoomStatus,
        cursor: Cursor,
        epoch: &'a str,
    ) -> Self {
        let error = status.error.as_ref().filter(|_| !status.is_closed);
        Self {
            video_id,
            chat_type: if room.replay { ChatType::Replay } else { ChatType::Live },
            cursor,
            epoch,
            state: status.state,
            code: error.map(|error| error.code),
            message: error.map(|error| &*error.message),
            title: room.title.as_deref(),
            channel_id: None,
            channel: None,
            reset: false,
            missed: None,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub enum ChatType {
    #[serde(rename = "liveChatRenderer")]
    Live,
    #[serde(rename = "liveChatReplayRenderer")]
    Replay,
}

/// The room's state has changed, or a channel is between streams.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StatusEvent<'a> {
    /// On a merged stream, it has this or `channel`.
    pub video_id: Option<VideoId>,
    /// As the request named it. A channel's room has it too, if it has had no `init`.
    #[schemars(with = "Option<String>")]
    pub channel: Option<ChannelRef>,
    pub channel_id: Option<ChannelId>,
    pub state: State,
    pub code: Option<ErrorCode>,
    pub message: Option<&'a str>,
    /// As in `init`, on a merged stream that has had none yet.
    #[serde(skip_serializing_if = "is_false")]
    pub reset: bool,
    /// Only with `reset`.
    pub epoch: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum State {
    Offline,
    #[serde(untagged)]
    Room(RoomState),
}

impl<'a> StatusEvent<'a> {
    pub fn new(state: State, error: Option<&'a Error>) -> Self {
        let code = error.map(|error| error.code);
        let message = error.map(|error| &*error.message);
        Self { video_id: None, channel: None, channel_id: None, state, code, message, reset: false, epoch: None }
    }
}

/// Stored messages of a room have changed, because a person was erased. Read again what you keep of it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewrittenEvent {
    pub video_id: VideoId,
}

/// Follows the last message; the stream then closes.
#[derive(Serialize, JsonSchema)]
pub struct EndEvent {
    pub reason: Ending,
}
