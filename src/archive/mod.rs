//! All that is built on stored rooms: history, search, export, import, follows, repair and retention.

mod activity;
mod channel_stream;
mod channels;
mod crew;
mod export;
mod filter;
mod follower;
mod follows;
mod formats;
mod import;
mod itinerary;
mod missed;
mod pages;
mod removal;
mod repair;
mod rooms;
pub mod text;

use std::{path::PathBuf, time::Duration};

pub use self::{
    activity::{Activity, activity},
    channel_stream::ChannelStream,
    channels::{ChannelStatus, Channels},
    export::Export,
    filter::Filter,
    follower::FollowState,
    follows::{FollowInfo, Follows, Target},
    formats::Format,
    import::Import,
    pages::{Position, Row, Seek, page},
    removal::{delete, keep_within_limits},
    rooms::{RoomInfo, Usage, list_rooms, room_info, usage},
};
use crate::{
    model::{Error, ErrorCode, VideoId},
    store::{RoomRecord, Store},
};

#[derive(Clone, Debug)]
pub struct Settings {
    pub retain: Option<Duration>,
    pub max_store_size: Option<u64>,
    pub min_free_space: u64,
    pub folder: PathBuf,
}

/// The record of a room that must be there.
async fn stored_room(store: &Store, video: VideoId) -> Result<RoomRecord, Error> {
    let room = store.read(move |snapshot| snapshot.room(video)).await?;
    room.filter(|room| !room.deleted).ok_or_else(|| no_such_room(video))
}

fn no_such_room(video: VideoId) -> Error {
    Error::new(ErrorCode::NotFound, format!("Nothing is stored for {video}. Stream, follow or fetch it first."))
}
