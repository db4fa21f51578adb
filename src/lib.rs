//! chatspool reads YouTube live chat, stores every message, and serves it as a resumable event stream.

pub mod model;
pub mod youtube;
