//! What the store holds of outputs.

use bincode::{Decode, Encode};

use super::{Row, Sequence};
use crate::model::{ChannelId, Cursor, Timestamp, VideoId};

/// What the admin has set, named by the output's name. It has no `Debug`, as the URL and the key are secrets.
#[derive(Clone, Default, PartialEq, Encode, Decode)]
pub struct OutputRow {
    /// Tells it from an earlier output of the same name.
    pub id: u64,
    /// Grows whenever it is to start afresh: with other settings, or after a failure.
    pub revision: u64,
    pub created: Timestamp,
    /// Signs webhooks.
    pub key: [u8; 32],
    pub url: String,
    // These are spelled as in the API.
    pub format: Option<String>,
    pub events: Vec<String>,
    pub targets: Vec<String>,
    pub q: Vec<String>,
    pub author: Option<String>,
    pub roles: Vec<String>,
}

impl Row for OutputRow {
    const KIND: &str = "output";
}

/// How far an output has come, named like it. Only the server that runs the output changes it.
#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct OutputProgressRow {
    /// The [`OutputRow::id`] that it belongs to.
    pub output: u64,
    /// All before it has been delivered.
    pub place: PlaceRow,
    pub deliveries: u64,
    /// The time on the last message that was delivered.
    pub sent_until: Timestamp,
    /// Rooms whose messages up to this cursor were removed unsent. The receiver has been told.
    pub missed: Vec<(VideoId, Cursor)>,
    pub unanswered: Option<UnansweredRow>,
    pub failure: Option<FailureRow>,
}

impl Row for OutputProgressRow {
    const KIND: &str = "output progress";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct PlaceRow {
    pub sequence: Sequence,
    pub cursor: Cursor,
}

/// A webhook that may have arrived, and so must be the same when it is sent again.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct UnansweredRow {
    pub id: String,
    pub end: PlaceRow,
    /// Of the start or the end of a stream. No chat text is ever kept here.
    pub body: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct FailureRow {
    /// It holds only for this [`OutputRow::revision`].
    pub revision: u64,
    pub message: String,
    /// The output is disabled.
    pub is_final: bool,
}

/// The channels that an MQTT output shows, named like it. They are no part of its progress, which every commit writes.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct OutputChannelsRow {
    /// The [`OutputRow::id`] that it belongs to.
    pub output: u64,
    pub channels: Vec<ChannelRow>,
}

impl Row for OutputChannelsRow {
    const KIND: &str = "output channels";
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct ChannelRow {
    pub id: ChannelId,
    pub name: String,
    /// Its streams that are on, with their titles.
    pub live: Vec<(VideoId, Option<String>)>,
}
