//! I/O errors: nothing unstored is published, reading goes on, and recording resumes with nothing twice.

use std::slice;

use chatspool::store::Log;
use fake_youtube::FakeYoutube;
use futures_util::future::join_all;
use harness::{Api, Process, Relay, config, eventually};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::{
    BINARY, EXEMPT, OTHER, VIDEO,
    disk::{FailedSync, TestDisk},
    id, run,
    witness::{Witness, assert_kept, stored},
};

/// Makes a room, records, restarts and records more, while `count` operations fail from the `nth` on. Says whether
/// the run got that far.
async fn run_failing(nth: u64, count: u64, failed_sync: FailedSync) -> bool {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let config = config(&youtube.url(), folder.path(), "127.0.0.1:0", &format!("{EXEMPT} --poll-interval 5ms"));
    let disk = TestDisk::formatted();
    let mut witness = Witness::of(youtube.live(VIDEO));
    disk.state().reads_count = true;
    disk.state().failed_sync = failed_sync;
    disk.fail(nth, count);

    let when = format!("{count} failures from operation {nth}, {failed_sync:?}");
    for batches in [&["one", "two"][..], &["three"]] {
        // A store that cannot be read stops the start, and systemd tries again.
        let server = eventually("a start", async || chatspool::start_on(config.clone(), disk.clone()).await.ok()).await;
        for text in batches {
            witness.video.say(text);
            witness.catch_up(&Api::new(server.address())).await;
            assert_eq!(stored(&disk, VIDEO).await, witness.seen, "{when}");
        }
        server.shut_down().await;
    }
    assert_kept(&disk, slice::from_ref(&witness), &when).await;
    assert_eq!(witness.seen.iter().map(|seen| &seen["message"]).collect::<Vec<_>>(), ["one", "two", "three"], "{when}");
    disk.state().failures > 0
}

async fn fail_each_operation(count: u64, failed_sync: FailedSync) {
    const AT_ONCE: u64 = 8;
    let mut first = 0;
    while join_all((first..first + AT_ONCE).map(|nth| run_failing(nth, count, failed_sync))).await.contains(&true) {
        first += AT_ONCE;
    }
    assert!(first > 30, "a run has more than {first} operations");
    println!("failed each of about {first} operations");
}

#[tokio::test]
async fn any_one_operation_may_fail() {
    fail_each_operation(1, FailedSync::Forgotten).await;
}

#[tokio::test]
async fn any_operation_may_fail_and_every_retry_for_a_while() {
    fail_each_operation(5, FailedSync::Stored).await;
}

#[tokio::test]
async fn while_writes_fail_for_good_what_is_stored_is_served_and_no_more() {
    let youtube = FakeYoutube::start().await;
    youtube.live(OTHER);
    for nth in 0.. {
        let disk = TestDisk::formatted();
        let mut relay = Relay::stopped(&youtube);
        let video = format!("room{nth:07}");
        let from_start = format!("videoId={video}&after=0");
        let video = youtube.live(&video);
        video.say("before");
        relay.restart_on(disk.clone(), "").await;
        let mut stream = relay.api().stream(&from_start).await;
        assert_eq!(stream.texts(1).await, ["before"]);

        disk.fail(nth, u64::MAX);
        video.say("during");
        let frame = stream.event().await.unwrap();
        if frame.event == "message" {
            assert!(nth > 1 && disk.state().failures == 0, "published through a failure of operation {nth}");
            break;
        }
        assert_eq!((frame.text("state"), frame.text("code")), ("paused", "INTERNAL"));
        assert_eq!(relay.api().get("/healthz").await.ok()["status"], "degraded");
        relay.api().refused(&format!("videoId={OTHER}")).await.assert_error(500, "INTERNAL");
        let removal = relay.admin().send("DELETE", &format!("/v1/rooms/{}", video.id()), "").await;
        removal.assert_error(500, "INTERNAL");
        // A filter makes the server read the store.
        let mut late = relay.api().stream(&format!("videoId={}&types=chat&backfill=1", video.id())).await;
        assert_eq!(late.texts(1).await, ["before"]);
        let room = relay.server().services().store.room(id(video.id())).await.unwrap();
        assert_eq!(room.head, 1, "a commit that failed at operation {nth} can be read");

        disk.fail(0, 0);
        video.say("after");
        assert_eq!(stream.texts(2).await, ["during", "after"]);
        assert_eq!(late.texts(2).await, ["during", "after"]);
        assert_eq!(relay.api().get("/healthz").await.ok()["status"], "ok");
        relay.stop().await;
    }
}

#[tokio::test]
async fn the_binary_lives_through_a_real_write_error() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let video = youtube.live(VIDEO);
    let mut server = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    let mut stream = server.api().stream(&format!("videoId={VIDEO}")).await;

    let pid = Pid::from_raw(server.id() as i32);
    let usual = getrlimit(Resource::Fsize);
    prlimit(pid, Resource::Fsize, Rlimit { current: Some(4096), ..usual }).unwrap();
    video.say("during");
    assert_eq!(stream.state("paused").await["code"], "STORAGE_FULL");
    prlimit(pid, Resource::Fsize, usual).unwrap();
    video.say("after");
    assert_eq!(stream.texts(2).await, ["during", "after"]);

    assert!(server.terminate().await.success() && run("check", folder.path()).await.status.success());
    assert_eq!(server.log().matches("cannot write to the store").count(), 1, "{}", server.log());
}
