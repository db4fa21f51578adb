//! chatspool reads YouTube live chat, stores every message, and serves it as a resumable event stream.
//!
//! This library is the binary's insides, shared with its tests. What programs can rely on is the HTTP API and the
//! command line.

pub mod access;
mod app;
pub mod archive;
pub mod cli;
pub mod cluster;
mod config;
pub mod demand;
pub mod folder;
pub mod http;
pub mod merged;
pub mod model;
pub mod outputs;
pub mod record;
pub mod store;
pub mod stream;
pub mod youtube;

pub use app::{Server, listen, recording_settings, start, start_on};
pub use config::Config;
