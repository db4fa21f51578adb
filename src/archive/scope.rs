//! Which stored rooms a request is about, and their order in time.

use crate::{
    model::{ChannelId, Error, Timestamp, VideoId},
    store::{Entry, Log, RoomRecord},
};

/// Which rooms the caller may learn of. Any other is treated as if it had never been stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Public,
    All,
}

impl Visibility {
    pub fn of_caller(has_token: bool) -> Self {
        if has_token { Self::All } else { Self::Public }
    }
}

/// The record of a room that must be there.
pub(super) async fn visible_room(log: &dyn Log, video: VideoId, visibility: Visibility) -> Result<RoomRecord, Error> {
    let room = log.room(video).await?;
    let is_hidden = room.private && visibility == Visibility::Public;
    if room.deleted || is_hidden { Err(Error::no_such_room(video)) } else { Ok(room) }
}

/// Orders rooms by when their chats took place. No two are equal.
pub(super) type Rank = (Timestamp, u64, VideoId);

pub(super) fn rank(entry: &Entry) -> Rank {
    (entry.took_place, entry.serial, entry.video)
}

/// Where a page continues from this room, also if it has been deleted since.
pub(super) fn rank_of(directory: &[Entry], video: VideoId) -> Option<Rank> {
    directory.iter().find(|entry| entry.video == video).map(rank)
}

/// The rooms of one channel, or of all. It has private and unlisted ones too, so it is only for callers with a token.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub channel: Option<ChannelId>,
}

impl Scope {
    pub(super) fn has(self, entry: &Entry) -> bool {
        let is_of_channel = self.channel.is_none() || self.channel == entry.channel_id;
        !entry.deleted && is_of_channel
    }

    /// Oldest first.
    pub(super) fn rooms(self, directory: &[Entry]) -> Vec<Entry> {
        let mut rooms: Vec<Entry> = directory.iter().filter(|entry| self.has(entry)).copied().collect();
        rooms.sort_by_key(rank);
        rooms
    }
}
