//! Which stored rooms a request is about, and their order in time.

use std::{fmt, str::FromStr};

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

/// The order of rooms as it was at one commit. A room moves as its times become known, and all pages of a listing must
/// be in one order, or they would have that room twice or not at all.
#[derive(Clone, Copy, Debug)]
pub struct AsOf(u64);

impl AsOf {
    pub(super) fn now(directory: &[Entry]) -> Self {
        Self(directory.iter().map(|entry| entry.moves.last_serial()).max().unwrap_or(0))
    }

    pub(super) fn rank(self, entry: &Entry) -> Rank {
        let took_place = entry.moves.time_as_of(self.0).unwrap_or(entry.took_place);
        rank(&Entry { took_place, ..*entry })
    }

    /// Where a page continues from this room, also if it has been deleted since.
    pub(super) fn rank_of(self, directory: &[Entry], video: VideoId) -> Option<Rank> {
        directory.iter().find(|entry| entry.video == video).map(|entry| self.rank(entry))
    }
}

impl FromStr for AsOf {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(|_| Error::invalid("`asOf` takes the number that a `next` link has."))
    }
}

impl fmt::Display for AsOf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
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
    pub(super) fn rooms(self, directory: &[Entry], as_of: AsOf) -> Vec<Entry> {
        let mut rooms: Vec<Entry> = directory.iter().filter(|entry| self.has(entry)).copied().collect();
        rooms.sort_by_key(|entry| as_of.rank(entry));
        rooms
    }
}
