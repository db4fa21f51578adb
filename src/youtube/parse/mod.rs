//! Pure parsers: bytes in, answers out.
//!
//! YouTube's JSON is unversioned, so nothing is required of it but the key that names a type. A field that is missing or
//! of another JSON type reads as absent. A whole answer of an unknown shape is `Unreadable`, never the end of a chat.

mod action;
mod amount;
mod channel;
mod chat;
mod date;
mod dump;
mod item;
mod jewels;
mod json;
mod link;
mod page;
#[cfg(test)]
mod tests;
mod text;
mod token;
mod video;

pub use amount::amount;
pub use channel::{channel_tab, live_page, resolved_channel};
pub use chat::{chat_answer, chat_page};
pub use dump::Dump;
pub use link::link_target;
pub use page::{Wall, client_version, wall};
pub use token::{all_chat_token, time_in_id};
pub use video::{next_answer, watch_page};

/// Each is far above what YouTube sends. Sizes are in bytes.
mod limit {
    /// A larger input is unreadable, as is one past any of the next four.
    pub const INPUT: usize = 16 << 20;
    /// JSON values in one input. The index takes 20 bytes for each.
    pub const VALUES: usize = 1 << 20;
    pub const ACTIONS: usize = 20_000;
    /// The text, parts and raw JSON of one answer's events.
    pub const EVENT_TEXT: usize = 24 << 20;
    pub const TOKEN: usize = 8 << 10;
    /// A larger action becomes an `unknown` without its JSON.
    pub const ACTION: usize = 256 << 10;
    /// What is nested deeper is passed over.
    pub const DEPTH: usize = 64;
    /// Deeper JSON is not kept in an `unknown`. Common parsers stop at 64 levels, and our answers add a few.
    pub const RAW_DEPTH: usize = 56;
    /// A longer id or URL reads as absent.
    pub const ID: usize = 256;
    pub const URL: usize = 4 << 10;
    /// A longer name, title or label is cut.
    pub const LABEL: usize = 1 << 10;
}
