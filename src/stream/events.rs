//! The data of the events that are no messages.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Cursor, Ending, Error, ErrorCode, RoomState, VideoId, is_false};

/// Comes first, and again for each room that a channel's stream enters.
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
    /// The given cursor was beyond the head or of another epoch, and was ignored.
    #[serde(skip_serializing_if = "is_false")]
    pub reset: bool,
    /// How many of the messages asked for have been removed.
    pub missed: Option<u64>,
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
pub struct StatusEvent<'a> {
    state: State,
    code: Option<ErrorCode>,
    message: Option<&'a str>,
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
        Self { state, code: error.map(|error| error.code), message: error.map(|error| &*error.message) }
    }
}

/// Follows the last message; the stream then closes.
#[derive(Serialize, JsonSchema)]
pub struct EndEvent {
    pub reason: Ending,
}
