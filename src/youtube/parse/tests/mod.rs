//! Tests of the parsers through their public functions.

mod channels;
mod chats;
mod corpus;
mod events;
mod mutations;
mod videos;

use serde_json::{Value, json};

use super::*;
use crate::{model::Timestamp, youtube::*};

const CHANNEL: &str = "UCaaaaaaaaaaaaaaaaaaaaaa";
const VIDEO: &str = "abcdefghijk";
const RECEIVED: &str = "2026-01-01T00:00:00.000Z";

fn received() -> Timestamp {
    RECEIVED.parse().unwrap()
}

fn bytes(json: &Value) -> Vec<u8> {
    json.to_string().into_bytes()
}

/// `value` under keys joined by dots.
fn under(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |value, key| json!({key: value}))
}

fn runs(texts: &[&str]) -> Value {
    json!({"runs": texts.iter().map(|text| json!({"text": text})).collect::<Vec<_>>()})
}

fn added(renderer: &str, fields: Value) -> Value {
    json!({"clickTrackingParams": "x", "addChatItemAction": {"item": {renderer: fields}}})
}

fn ticker(id: &str, copy: Value) -> Value {
    let ticker = json!({"id": id, "showItemEndpoint": under("showLiveChatItemEndpoint.renderer", copy)});
    under("addLiveChatTickerItemAction.item.liveChatTickerPaidMessageItemRenderer", ticker)
}

fn chat(fields: Value) -> Vec<u8> {
    bytes(&under("continuationContents.liveChatContinuation", fields))
}

fn html(data: &Value, player: &Value) -> Vec<u8> {
    format!("<script>var ytInitialPlayerResponse = {player};var ytInitialData = {data};</script>").into_bytes()
}
