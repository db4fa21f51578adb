//! What comes with a file of chat.

use crate::{
    model::{Airtime, ChannelId},
    record::airtime::dated,
    store::{Edit, RoomRecord},
};

/// In bytes, of a title or a channel's name.
pub const LONGEST_LABEL: usize = 1 << 10;

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub title: Option<String>,
    pub channel: Option<String>,
    pub channel_id: Option<ChannelId>,
    pub airtime: Airtime,
    /// The chat is for members only.
    pub private: bool,
    /// Lines of an export that name another video are left for that video's room.
    pub only_this_video: bool,
}

impl ImportOptions {
    /// What YouTube said is newer than any file. A title with no channel beside it came from a file's name.
    pub fn edits_for(&self, room: &RoomRecord) -> Vec<Edit> {
        let is_title_better = room.title.is_none() || (room.channel.is_none() && self.channel.is_some());
        let described = Edit::Described {
            title: self.title.clone().filter(|_| is_title_better),
            channel: self.channel.clone().filter(|_| room.channel.is_none()),
            channel_id: self.channel_id.filter(|_| room.channel_id.is_none()),
        };
        [described, dated(self.airtime)].into_iter().chain(self.private.then_some(Edit::MadePrivate)).collect()
    }
}
