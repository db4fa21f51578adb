//! One thing that an output has to send.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    context::Context,
    selection::{ENDED, LIVE},
};
use crate::{
    archive::{RoomInfo, Visibility, room_info},
    merged::Place,
    model::{Cursor, Error, ErrorCode, Message, RoomState, VideoId},
    store::RoomRecord,
};

pub struct Event {
    pub video: VideoId,
    /// As it is now, which may be deleted.
    pub room: Arc<RoomRecord>,
    pub kind: Kind,
    /// The output's place once this is delivered.
    pub end: Place,
}

pub enum Kind {
    Live,
    Ended,
    Message(Cursor, Box<Message>),
    /// A `gap` that stands for the room's messages up to this cursor, which were removed before their turn.
    Missed(Cursor, Box<Message>),
}

/// A message as programs get it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SentMessage<'a> {
    pub video_id: VideoId,
    pub cursor: Cursor,
    #[serde(flatten)]
    pub message: &'a Message,
}

impl Event {
    /// `None` for the start or the end of a stream, which is always delivered alone.
    pub fn message(&self) -> Option<SentMessage<'_>> {
        let (Kind::Message(cursor, message) | Kind::Missed(cursor, message)) = &self.kind else { return None };
        Some(SentMessage { video_id: self.video, cursor: *cursor, message })
    }

    /// As `events` spells it.
    pub fn name(&self) -> &'static str {
        match &self.kind {
            Kind::Live => LIVE,
            Kind::Ended => ENDED,
            Kind::Message(_, message) | Kind::Missed(_, message) => message.r#type.name(),
        }
    }

    /// The room as the API shows it, or would if the stream's chat could be read.
    pub async fn room_json(&self, context: &Context) -> Result<Value, Error> {
        match room_info(&*context.log, &*context.demand, self.video, Visibility::All).await {
            Err(error) if error.code == ErrorCode::NotFound && self.room.was_never_made() => {
                let state = if self.room.live_is_over { RoomState::Ended } else { RoomState::Live };
                Ok(json!(RoomInfo { state, ..RoomInfo::new(self.video, (*self.room).clone(), None) }))
            }
            Err(error) if error.code == ErrorCode::NotFound => {
                Ok(json!({ "videoId": self.video, "channelId": self.room.channel_id, "deleted": true }))
            }
            room => Ok(json!(room?)),
        }
    }
}

pub fn link(video: VideoId) -> String {
    format!("https://www.youtube.com/watch?v={video}")
}
