//! What clients are told about a room.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Timestamp;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoomState {
    Connecting,
    Upcoming,
    Live,
    Replay,
    Retrying,
    /// There is no disk space, or the disk takes no writes.
    Paused,
    /// There is no poller.
    #[default]
    Idle,
    Ended,
}

/// How much of a chat a room is known to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Coverage {
    /// Recorded from the first message to the last, with no gap and no answer that could have been cut.
    Live,
    /// Its replay was read to the end. YouTube's replays can leave messages out.
    Replay,
    /// Anything else, a running stream included.
    Partial,
}

/// Why a room's stream ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Ending {
    #[serde(rename = "no more continuations")]
    Finished,
    #[serde(rename = "chat disabled")]
    ChatDisabled,
    #[serde(rename = "video unavailable")]
    VideoUnavailable,
}

/// When a broadcast began and ended, as far as that is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Airtime {
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}
