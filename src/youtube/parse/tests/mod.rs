//! Tests of the parsers through their public functions.

mod channels;
mod chats;
mod corpus;
mod events;
mod mutations;
mod times;
mod videos;

use serde_json::{Value, json};

use super::*;
use crate::{
    model::{Listed, Timestamp},
    youtube::*,
};

const CHANNEL: &str = "UCaaaaaaaaaaaaaaaaaaaaaa";
const VIDEO: &str = "abcdefghijk";
const RECEIVED: &str = "2026-01-01T00:00:00.000Z";

fn received() -> Timestamp {
    RECEIVED.parse().unwrap()
}

/// Reads a file of one line.
fn dump_line(line: &[u8], now: Timestamp) -> Result<Vec<Event>, Unreadable> {
    let mut dump = Dump::new(now);
    Ok([dump.read_line(line)?, dump.flush()].concat())
}

fn streams_tab(body: &[u8]) -> Result<crate::model::Listing, Unreadable> {
    let Browsed::Listed(listing) = channel_tab(body, Tab::Streams)? else { return Err(Unreadable("no listing")) };
    Ok(listing)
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

fn replayed(offset_ms: u64, action: Value) -> Value {
    json!({"replayChatItemAction": {"actions": [action], "videoOffsetTimeMsec": offset_ms.to_string()}})
}

fn chat(fields: Value) -> Vec<u8> {
    bytes(&under("continuationContents.liveChatContinuation", fields))
}

fn html(data: &Value, player: &Value) -> Vec<u8> {
    format!("<script>var ytInitialPlayerResponse = {player};var ytInitialData = {data};</script>").into_bytes()
}
