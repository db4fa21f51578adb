//! What makes the server a service: systemd, its settings file, metrics, the API's description and `doctor`.

mod doctor;
mod health;
mod log;
mod metrics;
mod openapi;
#[allow(dead_code, reason = "the tests of outputs use the rest")]
#[path = "../outputs/receiver.rs"]
mod receiver;
mod restarts;
mod routing;
mod schema;
mod settings;
mod slow_disk;
mod systemd;

const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
const VIDEO: &str = "aaaaaaaaaaa";
const ROOM: &str = "videoId=aaaaaaaaaaa";
