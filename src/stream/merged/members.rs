//! The rooms of one merged stream, and what it has been told of each.

use std::sync::Arc;

use crate::{
    demand::Interest,
    model::{ErrorCode, RoomState, VideoId},
    stream::feed::Feed,
};

/// Beyond this many, rooms that only pass through are forgotten, and get their `init` again.
const MOST_PASSING: usize = 1000;

/// Most of a viewer's memory, so it is kept small.
pub struct Member {
    pub video: VideoId,
    pub origin: Origin,
    pub stage: Stage,
    /// Attempts in a row that have failed.
    pub failures: u8,
    /// `None` before its `init`.
    pub announced: Option<RoomState>,
    pub announced_code: Option<ErrorCode>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Named,
    /// The channel with this index has listed it.
    Listed(u8),
    /// The stream carries it, and does not ask for it to be recorded.
    Passing,
}

pub enum Stage {
    /// An attempt to hold it is under way, or will be.
    Wanted,
    Held {
        feed: Arc<Feed>,
        _interest: Interest,
    },
    Released,
}

#[derive(Default)]
pub struct Members {
    /// In the order of their videos.
    list: Vec<Member>,
    /// The next `init` is to say that the resume point was ignored.
    pub is_reset: bool,
}

impl Members {
    pub fn with_capacity(rooms: usize) -> Self {
        Self { list: Vec::with_capacity(rooms), is_reset: false }
    }

    pub fn get(&self, video: VideoId) -> Option<&Member> {
        self.find(video).ok().map(|index| &self.list[index])
    }

    pub fn is_named(&self, video: VideoId) -> bool {
        self.get(video).is_some_and(|member| member.origin == Origin::Named)
    }

    pub fn is_introduced(&self, video: VideoId) -> bool {
        self.get(video).is_some_and(Member::is_introduced)
    }

    /// A new one is passing through.
    pub fn entry(&mut self, video: VideoId) -> &mut Member {
        let index = self.find(video).unwrap_or_else(|_| self.insert(video));
        &mut self.list[index]
    }

    fn insert(&mut self, video: VideoId) -> usize {
        let origin = Origin::Passing;
        if self.iter().filter(|member| member.origin == origin).count() >= MOST_PASSING {
            self.list.retain(|member| member.origin != origin);
        }
        let index = self.list.partition_point(|member| member.video < video);
        let new = Member { video, origin, stage: Stage::Released, failures: 0, announced: None, announced_code: None };
        self.list.reserve_exact(1);
        self.list.insert(index, new);
        index
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member> {
        self.list.iter()
    }

    pub fn retain(&mut self, keeps: impl FnMut(&mut Member) -> bool) {
        self.list.retain_mut(keeps);
    }

    fn find(&self, video: VideoId) -> Result<usize, usize> {
        self.list.binary_search_by_key(&video, |member| member.video)
    }
}

impl Member {
    /// Whether it has had its `init`.
    pub fn is_introduced(&self) -> bool {
        self.announced.is_some()
    }

    pub fn is_end_owed(&self) -> bool {
        self.announced.is_some_and(|state| state != RoomState::Ended)
    }

    pub fn feed(&self) -> Option<&Arc<Feed>> {
        match &self.stage {
            Stage::Held { feed, .. } => Some(feed),
            Stage::Wanted | Stage::Released => None,
        }
    }

    pub fn is_released(&self) -> bool {
        matches!(self.stage, Stage::Released)
    }
}
