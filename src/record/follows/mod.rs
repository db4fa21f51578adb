//! The videos and channels that are recorded with no viewer. A follow only wants rooms; their tasks do the rest.

mod channel;
mod list;
mod missed;
mod unread;

pub use self::list::{FollowInfo, Follows, Past};
