//! Commits wear out flash, so there are as few as viewers allow.

use std::time::Duration;

use fake_youtube::{FakeYoutube, Generator};
use harness::{Relay, jump, wait_until};
use tokio::time::{Instant, timeout};

use crate::{
    VIDEO,
    disk::TestDisk,
    witness::{Witness, chatter, stored},
};

fn commits(relay: &Relay) -> u64 {
    relay.server().services().store.stats().commits.get()
}

#[tokio::test]
async fn an_idle_server_an_empty_poll_a_repeated_backlog_and_a_reader_write_nothing() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let disk = TestDisk::formatted();
    let mut relay = Relay::stopped(&youtube);
    video.post_all(Generator::new(1).take(20));
    relay.restart_on(disk.clone(), "--poll-interval 2ms").await;
    let at_start = disk.state().writes;
    jump(Duration::from_secs(3600)).await;
    relay.api().refused("videoId=nosuchvideo").await;
    assert_eq!(disk.state().writes, at_start);

    let _viewer = relay.api().stream(&format!("videoId={VIDEO}")).await;
    let with_a_room = disk.state().writes;
    assert!(with_a_room > at_start);
    video.wait_polls(10).await;
    video.expire_tokens();
    relay.api().stream(&format!("videoId={VIDEO}&types=chat")).await.messages(1).await;
    video.wait_polls(20).await;
    assert_eq!(disk.state().writes, with_a_room);
}

#[tokio::test]
async fn watched_rooms_share_a_commit_each_quarter_of_a_poll_interval() {
    let youtube = FakeYoutube::start().await;
    let mut witnesses = Witness::of_rooms(&youtube, 10);
    let videos: Vec<_> = witnesses.iter().map(|witness| witness.video.clone()).collect();
    let relay = Relay::start(&youtube, "--poll-interval 100ms").await;
    let mut streams = Vec::new();
    for witness in &witnesses {
        streams.push(witness.resume(&relay.api()).await);
    }

    let started = Instant::now();
    let before = commits(&relay);
    let _ = timeout(Duration::from_millis(600), chatter(&videos)).await;
    for witness in &mut witnesses {
        witness.video.say("the end");
        witness.catch_up(&relay.api()).await;
    }
    let made = commits(&relay) - before;
    assert!(made <= 2 + started.elapsed().as_millis() as u64 / 25, "{made} commits in {:?}", started.elapsed());
}

#[tokio::test]
async fn an_unwatched_room_commits_once_in_ten_poll_intervals() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let disk = TestDisk::formatted();
    let mut relay = Relay::stopped(&youtube);
    relay.restart_on(disk.clone(), "--poll-interval 20ms").await;
    relay.api().stream(&format!("videoId={VIDEO}")).await.init().await;
    relay.wait_for_viewers(VIDEO, 0).await;

    let started = Instant::now();
    let before = commits(&relay);
    for _ in 0..20 {
        video.say("unwatched");
        video.wait_fetched().await;
    }
    wait_until("the lazy commit", async || stored(&disk, VIDEO).await.len() == 20).await;
    let made = commits(&relay) - before;
    assert!(made <= started.elapsed().as_millis() as u64 / 200, "{made} commits in {:?}", started.elapsed());
}
