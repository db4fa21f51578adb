//! A message with its place in the store.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Cursor, Message, VideoId, is_false},
    store::{Segment, StoreError},
};

/// A stored message as pages and exports show it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "StoredMessage")]
pub struct Row {
    pub video_id: VideoId,
    pub cursor: Cursor,
    #[serde(flatten)]
    pub message: Message,
    #[serde(skip_serializing_if = "is_false")]
    pub deleted: bool,
    /// It is of a members-only chat. A room that imports it turns private.
    #[serde(skip_serializing_if = "is_false")]
    pub private: bool,
}

pub(super) fn rows_of(video: VideoId, segment: &Segment) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::with_capacity(segment.len());
    for record in segment.records() {
        let (cursor, record) = record?;
        let message = record.message()?;
        let private = message.private;
        rows.push(Row { video_id: video, cursor, message, deleted: segment.is_deleted(cursor, &record), private });
    }
    Ok(rows)
}
