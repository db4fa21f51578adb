//! What the store takes of the disk, and backups when the disk is short or failing.

use std::{fs, os::unix::fs::MetadataExt};

use chatspool::store::{Change, Edit, FILE_NAME, Log, Pacing, Store};
use fake_youtube::FakeYoutube;
use fastrand::Rng;
use harness::{Process, Relay, in_time, wait_until};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::{
    BINARY, VIDEO,
    disk::TestDisk,
    run,
    stores::{Contents, PACING, log, messages, open, room},
};

/// Stores about a megabyte, in messages that hardly compress.
async fn store_a_megabyte(store: &Store, number: usize, random: &mut Rng) {
    let mut messages = messages(random, 300);
    for message in &mut messages {
        message.message = (0..200).map(|_| format!("{:x}", random.u128(..))).collect();
    }
    log(store).commit(Change::appending(room(number), messages, Vec::new())).await.unwrap();
}

#[tokio::test]
async fn deleting_at_the_floor_lets_recording_resume_and_the_file_does_not_grow() {
    let disk = TestDisk::formatted();
    let store = Store::open(disk.clone(), Pacing { min_free_space: 1 << 20, ..PACING }).unwrap();
    let mut random = Rng::with_seed(1);
    for _ in 0..6 {
        store_a_megabyte(&store, 0, &mut random).await;
    }
    let mut health = store.health();
    let reusable = health.borrow().reusable_space;
    disk.state().free_space = (1 << 20) - 1;
    assert!(reusable < 4 << 20, "{reusable} bytes are unused");

    store.delete_room(room(0)).await.unwrap();
    in_time("space", health.wait_for(|health| health.reusable_space > 5 << 20 && !health.space_is_low)).await.unwrap();
    let size = disk.contents().0.len();
    for _ in 0..4 {
        store_a_megabyte(&store, 1, &mut random).await;
    }
    assert!(disk.contents().0.len() <= size);

    // With next to nothing outside the file, the journal could not be written.
    disk.state().free_space = 1000;
    in_time("no space", health.wait_for(|health| health.space_is_out)).await.unwrap();
}

#[tokio::test]
async fn max_store_size_keeps_about_that_much_of_the_disk() {
    const MOST: u64 = 6 << 20;
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, &format!("--max-store-size {MOST}B")).await;
    let store = relay.server().services().store.clone();
    let mut random = Rng::with_seed(1);
    for number in 0..10 {
        store_a_megabyte(&store, number / 3, &mut random).await;
        wait_until("removal", async || store.used_space().await.unwrap() <= MOST).await;
    }
    let backup = relay.admin().get("/v1/backup").await.body.len() as u64;
    assert!((MOST * 6 / 10..MOST * 11 / 10).contains(&backup), "what is kept takes {backup} bytes");
    relay.stop().await;
    let file = fs::metadata(relay.folder().join(FILE_NAME)).unwrap().blocks() * 512;
    assert!(file < MOST + (5 << 20), "the file takes {file} bytes");
}

#[tokio::test]
async fn a_backup_is_compact() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    let store = &relay.server().services().store;
    let mut random = Rng::with_seed(1);
    store_a_megabyte(store, 0, &mut random).await;
    let kept = Change::appending(room(1), messages(&mut random, 100), vec![Edit::Imported]);
    log(store).commit(kept).await.unwrap();
    store.delete_room(room(0)).await.unwrap();
    let backup = relay.admin().get("/v1/backup").await.body;
    assert!(backup.len() < 200_000, "{} bytes", backup.len());
    assert_eq!(Contents::of(&open(TestDisk::holding(backup))).await, Contents::of(store).await);
}

#[tokio::test]
async fn a_backup_that_would_go_under_min_free_space_says_so() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "--min-free-space 1000PiB").await;
    let answer = relay.admin().get("/v1/backup").await;
    answer.assert_error(507, "STORAGE_FULL");
    assert!(answer.text().contains("--min-free-space") && !answer.text().contains("disk is full"), "{}", answer.text());
}

#[tokio::test]
async fn a_backup_can_be_made_while_no_file_can_be_written() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let video = youtube.live(VIDEO);
    let mut server = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    let mut stream = server.api().stream(&format!("videoId={VIDEO}")).await;
    video.say("before");
    stream.messages(1).await;

    let limit = Rlimit { current: Some(4096), ..getrlimit(Resource::Fsize) };
    prlimit(Pid::from_raw(server.id() as i32), Resource::Fsize, limit).unwrap();
    video.say("during");
    stream.state("paused").await;
    let backup = folder.path().join("backup.redb");
    assert!(run(&format!("backup {}", backup.display()), folder.path()).await.status.success());
    let output = run(&format!("check {}", backup.display()), folder.path()).await;
    assert_eq!(String::from_utf8_lossy(&output.stdout), "ok: 1 rooms, 1 messages\n");

    // With the server gone, a backup writes nothing in the data folder, and still has what only the journal holds.
    server.kill().await;
    let before = fs::read(folder.path().join(FILE_NAME)).unwrap();
    assert!(run(&format!("backup {}", backup.display()), folder.path()).await.status.success());
    assert_eq!(run(&format!("check {}", backup.display()), folder.path()).await.stdout, output.stdout);
    assert!(fs::read(folder.path().join(FILE_NAME)).unwrap() == before);
}
