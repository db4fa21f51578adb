//! The log's form, under journald and as JSON.

use std::os::unix::fs::MetadataExt;

use fake_youtube::FakeYoutube;
use harness::{eventually, json_lines};
use tokio::process::Command;

use crate::BINARY;

/// The log of a server that cannot listen. `journal` is what JOURNAL_STREAM says, given the log's own identity.
async fn log_of_a_failed_start(flags: &[&str], journal: fn(String) -> String) -> String {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let identity = log.path().metadata().map(|file| format!("{}:{}", file.dev(), file.ino())).unwrap();
    let mut command = Command::new(BINARY);
    command.args(["serve", "--upstream-url", &youtube.url(), "--listen", &youtube.address().to_string()]).args(flags);
    command.env("STATE_DIRECTORY", folder.path()).env("JOURNAL_STREAM", journal(identity)).env_remove("RUST_LOG");
    let mut server =
        command.env("CHATSPOOL_PRIVAT", "true").stderr(log.reopen().unwrap()).kill_on_drop(true).spawn().unwrap();
    assert_eq!(eventually("the server to exit", async || server.try_wait().unwrap()).await.code(), Some(1));
    std::fs::read_to_string(log.path()).unwrap()
}

#[tokio::test]
async fn the_journal_gets_priorities_and_no_timestamps() {
    let log = log_of_a_failed_start(&[], |own| own).await;
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].starts_with("<4>CHATSPOOL_PRIVAT is") && lines[1].starts_with("<3>cannot listen"), "{log}");

    let inherited = log_of_a_failed_start(&[], |_| "1:1".into()).await;
    assert!(inherited.contains("WARN CHATSPOOL_PRIVAT is") && !inherited.contains("<4>"), "{inherited}");
}

#[tokio::test]
async fn a_json_log_is_json_to_its_last_line() {
    let log = log_of_a_failed_start(&["--log-format", "json"], |_| String::new()).await;
    let lines = json_lines(&log);
    assert_eq!(lines[0]["level"], "WARN");
    assert!(lines[0]["timestamp"].is_string() && lines[0]["message"].is_string(), "{log}");
    assert_eq!(lines[1]["level"], "ERROR");
}
