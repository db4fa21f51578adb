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

    fn shows(self, is_private: bool) -> bool {
        self == Self::All || !is_private
    }
}

/// The record of a room that must be there.
pub(super) async fn visible_room(log: &dyn Log, video: VideoId, visibility: Visibility) -> Result<RoomRecord, Error> {
    let room = log.room(video).await?;
    Some(room).filter(|room| !room.deleted && visibility.shows(room.private)).ok_or_else(|| Error::no_such_room(video))
}

/// Orders rooms by when their chats took place. No two are equal.
pub(super) type Rank = (Timestamp, u64, VideoId);

pub(super) fn rank(entry: &Entry) -> Rank {
    (entry.took_place, entry.serial, entry.video)
}

/// The rooms of one channel, or of all.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub channel: Option<ChannelId>,
    pub visibility: Visibility,
}

impl Scope {
    pub(super) fn has(self, entry: &Entry) -> bool {
        let is_of_channel = self.channel.is_none() || self.channel == entry.channel_id;
        !entry.deleted && is_of_channel && self.visibility.shows(entry.private)
    }

    /// Oldest first.
    pub(super) fn rooms(self, directory: &[Entry]) -> Vec<Entry> {
        let mut rooms: Vec<Entry> = directory.iter().filter(|entry| self.has(entry)).copied().collect();
        rooms.sort_by_key(rank);
        rooms
    }

    /// Where a page continues from this room, also if it has been deleted since. Nothing tells whether a deleted room
    /// was private, so it counts as such.
    pub(super) fn rank_of(self, directory: &[Entry], video: VideoId) -> Option<Rank> {
        let entry = directory.iter().find(|entry| entry.video == video);
        entry.filter(|entry| self.visibility.shows(entry.private || entry.deleted)).map(rank)
    }
}
