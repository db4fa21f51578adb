//! The command line, as the real binary against the fake YouTube, with and without a running server.

mod access;
mod catalogue;
mod export;
mod fetch;
mod finding_a_server;
mod follow;
mod health;
mod import;
mod maintenance;
mod pipes;
mod root;
mod search;
mod settings;
mod signals;
mod stats;
mod support;
mod tail;

const VIDEO: &str = "aaaaaaaaaaa";
const OTHER: &str = "-bbbbbbbbbb";
