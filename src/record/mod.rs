//! Recording: from YouTube and from files into the store.

pub mod dedup;
pub mod import;
mod room_dedup;

pub use self::{dedup::Dedup, import::ImportReport, room_dedup::RoomDedup};
