//! The unit tries a start again only if waiting can help.

use std::{fs, path::Path};

use chatspool::store::{FILE_NAME, FileDisk};
use fake_youtube::FakeYoutube;
use harness::in_time;
use tokio::process::Command;

use crate::BINARY;

fn unit_setting(name: &str) -> &'static str {
    let mut lines = include_str!("../../packaging/systemd/chatspool.service").lines();
    lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap()
}

/// Whether systemd would try again after this start, which must fail with `reason`.
async fn is_retried(folder: &Path, listen: &str, reason: &str) -> bool {
    let youtube = FakeYoutube::start().await;
    let mut command = Command::new(BINARY);
    command.args(["serve", "--upstream-url", &youtube.url(), "--listen", listen]).env("STATE_DIRECTORY", folder);
    let output = in_time("the server to exit", command.kill_on_drop(true).output()).await.unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(log.contains(reason), "{log}");
    let code = output.status.code().unwrap().to_string();
    !unit_setting("RestartPreventExitStatus").split(' ').any(|prevented| prevented == code)
}

#[tokio::test]
async fn a_taken_port_is_found_before_the_store_is_touched_and_is_not_retried() {
    let folder = tempfile::tempdir().unwrap();
    let other_program = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = other_program.local_addr().unwrap().to_string();
    assert!(!is_retried(folder.path(), &taken, "cannot listen").await);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    fs::write(folder.path().join(FILE_NAME), "not a store").unwrap();
    assert!(!is_retried(folder.path(), &taken, "cannot listen").await);
}

#[tokio::test]
async fn a_damaged_store_or_a_bad_setting_is_not_retried() {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join(FILE_NAME);
    drop(FileDisk::open_or_create(folder.path()).unwrap());
    let whole = fs::read(&store).unwrap();
    for damaged in [&whole[..whole.len() / 2], b"", &[b'x'; 8192]] {
        fs::write(&store, damaged).unwrap();
        assert!(!is_retried(folder.path(), "127.0.0.1:0", "cannot open the store").await);
    }
    assert!(!is_retried(folder.path(), "nowhere", "invalid value").await);
}

#[tokio::test]
async fn a_store_that_a_command_holds_or_whose_disk_is_late_is_retried() {
    let folder = tempfile::tempdir().unwrap();
    let _held = FileDisk::open_or_create(folder.path()).unwrap();
    assert!(is_retried(folder.path(), "127.0.0.1:0", "another process has it open").await);

    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("unmounted/disk", folder.path().join(FILE_NAME)).unwrap();
    assert!(is_retried(folder.path(), "127.0.0.1:0", "cannot open the store").await);
}

#[test]
fn a_server_that_another_program_stops_cleanly_is_started_again() {
    assert_eq!(unit_setting("Restart"), "always");
}
