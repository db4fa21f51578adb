//! What a room's task says of itself.

use serde::{Deserialize, Serialize};

use crate::{demand::RoomStatus, model::Error};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FollowState {
    // A live chat or a replay is being read and stored.
    Recording,
    // For a place, or for its turn in the YouTube budget.
    Queued,
    // YouTube is being asked, or the disk takes nothing.
    #[default]
    Connecting,
    // For a stream, its chat or its replay to appear.
    Waiting,
    // There is nothing more to be had.
    Done,
}

/// What is wrong with a room, as far as the whole server's health goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Problem {
    UpstreamFailing,
    /// It is polled too late, or is followed and live and has no place.
    Overloaded,
    FollowFailing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub status: RoomStatus,
    pub follow: FollowState,
    pub follow_error: Option<Error>,
    pub problem: Option<Problem>,
    /// A chat or a replay is being read, or tried.
    pub is_polled: bool,
}

impl Report {
    /// A follow must not be taken for done while its command is on the way.
    pub fn expect_more(&mut self) {
        if self.follow == FollowState::Done {
            self.follow = FollowState::Connecting;
        }
    }
}
