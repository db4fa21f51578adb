//! Pure parsers: bytes in, answers out.
//!
//! YouTube's JSON is unversioned, so nothing is required of it but the key that names a type. A field that is missing or
//! of another JSON type reads as absent. A whole answer of an unknown shape is `Unreadable`, never the end of a chat.

mod action;
mod amount;
mod catalogue;
mod channel;
mod chat;
mod date;
mod downloader;
mod dump;
mod item;
mod jewels;
mod json;
mod limit;
mod link;
mod page;
mod signed_in;
#[cfg(test)]
mod tests;
mod text;
mod token;
mod video;

pub use amount::amount;
pub use catalogue::{later_page, playlist_page, streams_page};
pub use channel::{channel_tab, live_page, resolved_channel};
pub use chat::{chat_answer, chat_page};
pub use dump::{Dump, origin_of_dump};
pub use link::link_target;
pub use page::{Wall, client_version, wall};
pub use signed_in::{Identity, SessionIds, as_any_member_sees_it, identity};
pub use token::{all_chat_token, time_in_id};
pub use video::{next_answer, player_answer, watch_page};
