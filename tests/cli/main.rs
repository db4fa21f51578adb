//! The command line, as the real binary against the fake YouTube, with and without a running server.

mod archive;
mod catalogue;
mod deleted;
mod export;
mod fetch;
mod health;
mod import;
mod reaching;
mod settings;
mod signals;
mod stats;
mod support;
mod tail;
mod upkeep;

const VIDEO: &str = "aaaaaaaaaaa";
const OTHER: &str = "-bbbbbbbbbb";
