//! The answer of `/v1/stream`, and the shapes of its events. A test holds them to what a stream sends.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::{
    http::{answer::Answer, reply::Response},
    model::{Cursor, Ending, Error, ErrorCode, Message, RoomState, VideoId},
};

pub struct EventStream(pub Response);

impl Answer for EventStream {
    fn into_response(self) -> Response {
        self.0
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        let events = json!({
            "init": generator.subschema_for::<InitEvent>(),
            "message": generator.subschema_for::<Message>(),
            "status": generator.subschema_for::<StatusEvent>(),
            "end": generator.subschema_for::<EndEvent>(),
            "error": generator.subschema_for::<Error>(),
        });
        Some(json!({ "text/event-stream": { "x-events": events } }))
    }
}

/// Comes first, and again for each room that a channel's stream enters.
#[serde_with::skip_serializing_none]
#[derive(serde::Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InitEvent {
    video_id: VideoId,
    #[schemars(extend("enum" = ["liveChatRenderer", "liveChatReplayRenderer"]))]
    chat_type: String,
    /// The position just before the first message to be sent.
    cursor: Cursor,
    /// Tells this store from any other. Keep it with your cursor.
    epoch: String,
    state: RoomState,
    code: Option<ErrorCode>,
    message: Option<String>,
    title: Option<String>,
    /// The given cursor was beyond the head or of another epoch, and was ignored.
    reset: Option<bool>,
    /// How many of the messages asked for have been removed.
    missed: Option<u64>,
}

/// The room's state has changed, or a channel is between streams.
#[serde_with::skip_serializing_none]
#[derive(serde::Serialize, JsonSchema)]
struct StatusEvent {
    #[schemars(schema_with = "room_state_or_offline")]
    state: String,
    code: Option<ErrorCode>,
    message: Option<String>,
}

fn room_state_or_offline(generator: &mut SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "anyOf": [generator.subschema_for::<RoomState>(), { "type": "string", "enum": ["offline"] }] })
}

/// Follows the last message; the stream then closes.
#[derive(serde::Serialize, JsonSchema)]
struct EndEvent {
    reason: Ending,
}
