//! The answer of `/v1/stream`, as the API describes it.

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use crate::{
    http::{answer::Answer, reply::Response},
    model::{Error, Message},
    stream::{EndEvent, InitEvent, RewrittenEvent, StatusEvent},
};

pub struct EventStream(pub Response);

impl Answer for EventStream {
    fn into_response(self) -> Response {
        self.0
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        let deleted = json!({
            "type": "boolean",
            "description": "Only in a backfill, or with `removals`: a later `delete` or `ban` has removed it, and its text is left out.",
        });
        let video_id = json!({ "type": "string", "description": "Only on a merged stream, as is `cursor`." });
        let added = json!({ "deleted": deleted, "videoId": video_id, "cursor": { "type": "integer" } });
        let events = json!({
            "init": generator.subschema_for::<InitEvent>(),
            "message": { "allOf": [generator.subschema_for::<Message>(), { "properties": added }] },
            "status": generator.subschema_for::<StatusEvent>(),
            "rewritten": generator.subschema_for::<RewrittenEvent>(),
            "end": generator.subschema_for::<EndEvent>(),
            "error": generator.subschema_for::<Error>(),
        });
        Some(json!({ "text/event-stream": { "x-events": events } }))
    }
}
