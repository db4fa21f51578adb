//! The answers that many routes share: one for each status of an error, with the codes that come under it.

use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::{Error, ErrorCode};

const RATE_HEADERS: [&str; 3] = ["X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset"];

pub fn responses(generator: &mut SchemaGenerator) -> Value {
    let mut responses = json!({ "304": { "description": "The file has not changed since the ETag in If-None-Match" } });
    let codes = ErrorCode::json_schema(generator).remove("enum").unwrap_or_default();
    let codes = Vec::<ErrorCode>::deserialize(codes).expect("an enum's schema lists its names");
    let error = generator.subschema_for::<Error>();
    for code in &codes {
        let status = code.status();
        let siblings: Vec<_> = codes.iter().filter(|other| other.status() == status).collect();
        let schema = json!({ "allOf": [error, { "properties": { "code": { "enum": siblings } } }] });
        let mut response =
            json!({ "description": description(status), "content": { "application/json": { "schema": schema } } });
        let retry_after = code.is_retryable().then_some("Retry-After");
        for name in retry_after.into_iter().chain(RATE_HEADERS.into_iter().filter(|_| status == 429)) {
            response["headers"][name] = json!({ "$ref": format!("#/components/headers/{name}") });
        }
        responses[status.to_string()] = response;
    }
    responses
}

fn description(status: u16) -> &'static str {
    match status {
        401 => "A token is missing or wrong",
        403 => "This token or web page may not, or the stream is for channel members",
        404 => "YouTube or the store does not have it",
        405 => "The answer to any method that a path does not list",
        413 => "The request's head or body is too large",
        421 => "The Host header is not in --allow-host",
        429 => "One of the client's limits",
        500 => "The server failed; its log says how",
        502 => "YouTube or an output's receiver failed, or YouTube blocks the server or has signed it out",
        503 => "YouTube's limit, or the server's own",
        504 => "YouTube did not answer in time",
        507 => "The disk is under --min-free-space",
        _ => "The message names what is wrong",
    }
}
