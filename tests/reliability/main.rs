//! A message that any viewer has seen can be read back under the same cursor, and every possible loss is announced.

mod bad_answers;
mod bad_viewers;
mod check;
mod clock;
mod contents;
mod continuity;
mod copies;
mod damage;
mod disk;
mod erasure;
mod failing_disk;
mod formats;
mod free_space;
mod journal;
mod kills;
mod migration;
mod old_damage;
mod page_pointers;
mod power_cuts;
mod quiet_damage;
mod restore;
mod restore_safety;
mod salvage;
mod shutdown;
mod space;
mod store_faults;
mod store_file;
mod stores;
mod wear;
mod witness;
mod wrong_stores;

use std::{path::Path, process::Output};

use chatspool::model::VideoId;

const BINARY: &str = env!("CARGO_BIN_EXE_chatspool");
const VIDEO: &str = "aaaaaaaaaaa";
const OTHER: &str = "bbbbbbbbbbb";
/// For tests whose one client stands in for many.
const EXEMPT: &str = "--exempt 127.0.0.0/8";

fn id(video: &str) -> VideoId {
    VideoId::exact(video).unwrap()
}

/// A round count or a seed, which the environment may change.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs a command of the binary on a data folder, to its end.
async fn run(arguments: &str, folder: &Path) -> Output {
    let mut command = tokio::process::Command::new(BINARY);
    command.args(arguments.split(' ')).env("CHATSPOOL_DATA_DIR", folder).kill_on_drop(true);
    harness::in_time(arguments, command.output()).await.unwrap()
}
