//! The types that a handler can answer with.

use http::StatusCode;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::reply::{self, Response};

pub trait Answer {
    const STATUS: StatusCode = StatusCode::OK;

    fn into_response(self) -> Response;

    /// OpenAPI's map from each media type to its schema.
    fn content(generator: &mut SchemaGenerator) -> Option<Value>;
}

/// The body of a request or of an answer.
pub struct Json<T>(pub T);

pub struct Created<T>(pub T);

pub struct NoContent;

pub fn json_content<T: JsonSchema>(generator: &mut SchemaGenerator) -> Value {
    json!({ "application/json": { "schema": generator.subschema_for::<T>() } })
}

impl<T: Serialize + JsonSchema> Answer for Json<T> {
    fn into_response(self) -> Response {
        reply::json(Self::STATUS, &self.0)
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        Some(json_content::<T>(generator))
    }
}

impl<T: Serialize + JsonSchema> Answer for Created<T> {
    const STATUS: StatusCode = StatusCode::CREATED;

    fn into_response(self) -> Response {
        reply::json(Self::STATUS, &self.0)
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        Some(json_content::<T>(generator))
    }
}

impl Answer for NoContent {
    const STATUS: StatusCode = StatusCode::NO_CONTENT;

    fn into_response(self) -> Response {
        reply::no_content()
    }

    fn content(_: &mut SchemaGenerator) -> Option<Value> {
        None
    }
}

/// Declares an answer that the handler builds itself, in one of these media types.
macro_rules! media_answer {
    ($name:ident: $($media_type:literal),+) => {
        pub struct $name($crate::http::reply::Response);

        impl $crate::http::answer::Answer for $name {
            fn into_response(self) -> $crate::http::reply::Response {
                self.0
            }

            fn content(_: &mut schemars::SchemaGenerator) -> Option<serde_json::Value> {
                Some(serde_json::json!({ $($media_type: {}),+ }))
            }
        }
    };
}
pub(super) use media_answer;
