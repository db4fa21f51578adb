//! The names of leases.

use std::{fmt, sync::Arc};

use crate::model::{ChannelRef, VideoId};

pub(super) const ROOM: &str = "room";

/// Something that one node at a time does. Its first word is its kind, and each kind is spread over the nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Work(pub(super) Arc<str>);

impl Work {
    pub fn room(video: VideoId) -> Self {
        Self::new(ROOM, video)
    }

    pub fn channel(channel: &ChannelRef) -> Self {
        Self::new("channel", channel)
    }

    pub fn output(name: &str) -> Self {
        Self::new("output", name)
    }

    pub fn catalogue(name: &str) -> Self {
        Self::new("catalogue", name)
    }

    /// One of a kind, such as retention.
    pub fn singleton(name: &str) -> Self {
        Self::new("chore", name)
    }

    fn new(kind: &str, name: impl fmt::Display) -> Self {
        Self(format!("{kind} {name}").into())
    }

    pub fn video(&self) -> Option<VideoId> {
        VideoId::exact(self.0.strip_prefix(ROOM)?.trim_start())
    }

    pub(super) fn kind(&self) -> &str {
        self.0.split(' ').next().unwrap_or_default()
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
