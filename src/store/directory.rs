//! All rooms in the order in which they were made.

use std::sync::Arc;

use super::{Moves, RoomRecord};
use crate::model::{ChannelId, Timestamp, VideoId};

/// Oldest first. Deleted rooms keep their place, so that a page can continue from one.
pub type Directory = Arc<[Entry]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub serial: u64,
    pub video: VideoId,
    pub channel_id: Option<ChannelId>,
    pub replay: bool,
    pub deleted: bool,
    pub took_place: Timestamp,
    pub moves: Moves,
}

impl Entry {
    pub fn of(video: VideoId, room: &RoomRecord) -> Self {
        Self {
            serial: room.serial,
            video,
            channel_id: room.channel_id,
            replay: room.replay,
            deleted: room.deleted,
            took_place: room.took_place(),
            moves: room.moves,
        }
    }
}
