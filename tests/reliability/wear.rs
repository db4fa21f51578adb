//! Commits wear out flash, so there are as few as viewers allow.

use std::time::Duration;

use fake_youtube::{Endpoint, FakeYoutube, Generator};
use futures_util::future::join_all;
use harness::{Relay, eventually, jump};
use tokio::time::{Instant, sleep_until, timeout};

use crate::{
    VIDEO,
    disk::TestDisk,
    setting,
    witness::{Witness, chatter, stored},
};

fn commits(relay: &Relay) -> u64 {
    relay.server().services().store.stats().commits.get()
}

#[tokio::test]
async fn an_idle_server_an_empty_poll_a_repeated_backlog_and_a_reader_write_nothing() {
    let youtube = FakeYoutube::start().await;
    let (video, disk, mut relay) = (youtube.live(VIDEO), TestDisk::formatted(), Relay::stopped(&youtube));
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
async fn watched_rooms_share_a_commit_each_half_poll_interval() {
    let youtube = FakeYoutube::start().await;
    let mut witnesses = Witness::of_rooms(&youtube, 10);
    let videos: Vec<_> = witnesses.iter().map(|witness| witness.video.clone()).collect();
    let relay = Relay::start(&youtube, "--poll-interval 100ms").await;
    let mut streams = Vec::new();
    for witness in &witnesses {
        streams.push(witness.resume(&relay.api()).await);
    }

    let (started, before) = (Instant::now(), commits(&relay));
    let _ = timeout(Duration::from_millis(600), chatter(&videos)).await;
    for witness in &mut witnesses {
        witness.video.say("the end");
        witness.catch_up(&relay.api()).await;
    }
    let made = commits(&relay) - before;
    assert!(made <= 2 + started.elapsed().as_millis() as u64 / 50, "{made} commits in {:?}", started.elapsed());
}

#[tokio::test]
async fn an_unwatched_room_commits_once_in_ten_poll_intervals() {
    let youtube = FakeYoutube::start().await;
    let (video, disk, mut relay) = (youtube.live(VIDEO), TestDisk::formatted(), Relay::stopped(&youtube));
    relay.restart_on(disk.clone(), "--poll-interval 20ms").await;
    relay.api().stream(&format!("videoId={VIDEO}")).await.init().await;
    eventually("the viewer to leave", async || (relay.viewers(VIDEO) == 0).then_some(())).await;

    let (started, before) = (Instant::now(), commits(&relay));
    for _ in 0..20 {
        video.say("unwatched");
        video.wait_fetched().await;
    }
    eventually("the lazy commit", async || (stored(&disk, VIDEO).await.len() == 20).then_some(())).await;
    let made = commits(&relay) - before;
    assert!(made <= started.elapsed().as_millis() as u64 / 200, "{made} commits in {:?}", started.elapsed());
}

/// What this process has sent to the storage layer.
fn bytes_written() -> u64 {
    let io = std::fs::read_to_string("/proc/self/io").unwrap();
    io.lines().find_map(|line| line.strip_prefix("write_bytes: ")).unwrap().parse().unwrap()
}

#[tokio::test]
#[ignore = "takes over a minute, and prints figures"]
async fn measure_twenty_watched_rooms_at_default_settings() {
    let (seconds, youtube) = (setting("SECONDS_MEASURED", 60), FakeYoutube::start().await);
    let relay = Relay::start(&youtube, "--poll-interval 1s --upstream-rate 10/1s --min-free-space 256MiB").await;
    let mut rooms = Vec::new();
    for witness in Witness::of_rooms(&youtube, 20) {
        rooms.push((witness.resume(&relay.api().from_host(rooms.len() as u8 + 1)).await.unwrap(), witness.video));
    }

    let (started, commits_before, bytes_before) = (Instant::now(), commits(&relay), bytes_written());
    let delays = join_all(rooms.iter_mut().zip(0..).map(async |((stream, video), number)| {
        let talk = async {
            let mut said = Vec::new();
            for second in 0..seconds {
                sleep_until(started + Duration::from_millis(second * 1000 + number * 50)).await;
                video.say("a message of about the usual length");
                said.push(Instant::now());
            }
            said
        };
        let listen = async {
            let mut heard = Vec::new();
            for _ in 0..seconds {
                stream.expect("message").await;
                heard.push(Instant::now());
            }
            heard
        };
        let ((said, heard), polls) = (tokio::join!(talk, listen), video.requests(Endpoint::LiveChat));
        let fetched = |said| polls.iter().map(|poll| poll.at).find(|at| *at >= said).unwrap();
        said.into_iter().zip(heard).map(|(said, heard)| heard - fetched(said)).collect::<Vec<_>>()
    }));
    let mut delays = delays.await.concat();
    let (elapsed, made) = (started.elapsed().as_secs_f64(), commits(&relay) - commits_before);
    let bytes = (bytes_written() - bytes_before) as f64;
    delays.sort();
    let [median, most, worst] = [50, 99, 100].map(|percent| delays[(delays.len() - 1) * percent / 100]);
    println!("{} messages, {made} commits in {elapsed:.1} s: {:.2} a second", delays.len(), made as f64 / elapsed);
    println!("from poll to viewer: median {median:?}, 99th percentile {most:?}, worst {worst:?}");
    println!("{:.0} KB a commit, {:.1} GB a day", bytes / made as f64 / 1e3, bytes / elapsed * 86_400.0 / 1e9);
}
