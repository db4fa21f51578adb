//! The vocabulary that every other module shares.

mod author;
mod backoff;
mod catalogue;
mod channel;
mod error;
mod fold;
mod hash;
mod ids;
mod json;
mod message;
mod message_type;
mod phrases;
mod position;
mod probe;
mod rate;
mod role_set;
mod room;
mod target;
mod time;

pub use author::AuthorId;
pub use backoff::Backoff;
pub use catalogue::{Catalogue, MissingReason};
pub use channel::{ChannelStatus, Listed, Listing, OnAir, is_near};
pub use error::{Error, ErrorCode};
pub use hash::StableHash;
pub use ids::{ChannelId, ChannelRef, VideoId};
pub use json::{api_name, write_json};
pub use message::*;
pub use message_type::{MessageType, TypeSet};
pub use phrases::Phrases;
pub use position::{Cursor, Position};
pub use rate::{Rate, parse_duration};
pub use role_set::RoleSet;
pub use room::{Airtime, Coverage, Ending, RoomState};
pub use target::Target;
pub use time::Timestamp;
