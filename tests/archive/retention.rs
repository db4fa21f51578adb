//! Nothing leaves the store unless the owner asks, and readers learn of what did.

use std::time::Duration;

use fake_youtube::Action;
use harness::{jump, wait_until};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn deleting_closes_streams_and_no_cursor_is_used_again() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=5));
    setup.fill(B, counted(1..=2)).await;
    setup.follow(A).await;
    let mut stream = setup.watch(A, "").await;
    stream.messages(5).await;

    assert_eq!(setup.delete(&format!("/v1/rooms/{A}")).await.ok()["removed"], 5);
    assert!(stream.rest().await.iter().all(|event| event.event == "status"));
    setup.delete(&format!("/v1/rooms/{A}")).await.assert_error(404, "NOT_FOUND");
    setup.admin().get(&format!("/v1/messages?videoId={A}")).await.assert_error(404, "NOT_FOUND");
    assert_eq!(setup.get("/v1/follows").await["follows"], json!([]));
    assert_eq!(setup.find("after=0").await, ["1", "2"]);

    setup.restart("").await;
    let mut stream = setup.watch(A, "after=2").await;
    assert_has(&stream.init().await, json!({"cursor": 5, "missed": 3}));
    video.say("again");
    assert_eq!(stream.messages(1).await[0].cursor(), 6);
}

#[tokio::test]
async fn retain_removes_only_what_is_older_and_a_backlog_does_not_bring_it_back() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=4));
    video.say("fresh");
    setup.watch(A, "").await.messages(5).await;
    setup.restart("--retain 1h").await;
    setup.until_room(A, json!({"messages": 1, "cursor": 5})).await;

    video.expire_tokens();
    video.say("later");
    let mut stream = setup.watch(A, "after=1").await;
    assert_has(&stream.init().await, json!({"cursor": 4, "missed": 3}));
    assert_eq!(stream.texts(2).await, ["fresh", "later"]);
    video.finish();
    stream.expect("end").await;
    assert_has(&setup.room(A).await, json!({"messages": 2, "complete": false}));

    setup.follow(A).await;
    setup.until_follow(json!({"state": "done"})).await;
    assert_eq!(setup.find(&format!("videoId={A}")).await, ["fresh", "later"]);
}

#[tokio::test]
async fn a_reader_that_retention_overtakes_is_closed_and_then_told() {
    let setup = Setup::new("--retain 1h --stall-timeout 1h").await;
    // More than the sockets between the two can hold.
    let text = "x".repeat(40_000);
    setup.fill(A, (1..=400).map(|second| said(second, &text))).await;
    let mut stream = setup.watch(A, "after=0").await;
    jump(Duration::from_secs(200)).await;
    setup.until_room(A, json!({"messages": 0})).await;

    let events = stream.rest().await;
    let reached = events.len() as u64 - 1;
    assert!(reached < 400 && events.iter().map(|event| event.cursor()).eq(0..=reached));
    let mut stream = setup.admin().stream(&format!("videoId={A}&after={reached}")).await;
    assert_has(&stream.init().await, json!({"cursor": 400, "missed": 400 - reached}));
}

/// Messages whose text hardly compresses.
fn long(count: u64) -> impl Iterator<Item = Action> {
    let text = |mut random: fastrand::Rng| (0..2200).map(|_| random.char('#'..='~')).collect::<String>();
    (0..count).map(move |n| Action::text(&text(fastrand::Rng::with_seed(n))))
}

#[tokio::test]
async fn max_store_size_takes_never_followed_rooms_first_and_then_the_oldest_messages() {
    let setup = Setup::new("--max-store-size 200KiB").await;
    let followed = setup.ann.live(A);
    setup.follow(A).await;
    followed.post_all(long(40));
    setup.until_room(A, json!({"messages": 40})).await;
    setup.read_replay(B, long(100)).await;
    let held = async |video| setup.room(video).await["messages"].as_u64().unwrap();
    wait_until("the stranger's room to shrink", async || held(B).await < 50).await;
    assert_eq!(held(A).await, 40);

    followed.post_all(long(140).skip(40));
    setup.until_room(A, json!({"cursor": 140})).await;
    wait_until("the followed room to shrink", async || held(A).await < 100).await;
    // An export would break off if the room went on shrinking under it.
    let kept = setup.find(&format!("videoId={A}&limit=1000")).await;
    assert_eq!(held(B).await, 0);
    assert!(kept.len() > 50 && followed.texts().ends_with(&kept), "{}", kept.len());
}

#[tokio::test]
async fn a_strangers_room_that_grows_while_it_is_shrunk_costs_a_followed_room_nothing() {
    let mut setup = Setup::new("").await;
    setup.ann.live(A).post_all(long(40));
    setup.follow(A).await;
    setup.until_room(A, json!({"messages": 40})).await;
    let limit = 2 * setup.relay.log().room(A.parse().unwrap()).await.unwrap().bytes;
    setup.restart(&format!("--max-store-size {limit}B")).await;

    // Each of its pages takes the store over the limit again.
    setup.read_replay(B, long(3000)).await;
    wait_until("the stranger's room to shrink", async || setup.room(B).await["messages"].as_u64() < Some(200)).await;
    assert_eq!(setup.room(A).await["messages"], 40);
}

#[tokio::test]
async fn a_strangers_payments_cost_nothing_to_an_archive_that_just_fits() {
    let mut setup = Setup::new("").await;
    setup.ann.live(A).post_all(long(60));
    setup.follow(A).await;
    setup.until_room(A, json!({"messages": 60})).await;
    let used = setup.relay.server().services().store.used_space().await.unwrap();
    // Each has a row in an index, beside its message.
    setup.read_replay(B, (0..500).map(|_| Action::super_chat("$5.00", "hi"))).await;
    setup.restart(&format!("--max-store-size {}B", used + used / 25)).await;
    setup.until_room(B, json!({"messages": 0})).await;

    // Once this is gone too, the first round of eviction is over.
    setup.read_replay(C, long(10)).await;
    setup.until_room(C, json!({"messages": 0})).await;
    assert_eq!(setup.room(A).await["messages"], 60);
}

#[tokio::test]
async fn a_backlog_brings_back_no_removed_payment() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=1).chain([Action::super_chat("$5.00", "").at(NOON + 2 * SECOND)]));
    video.say("fresh");
    setup.watch(A, "").await.messages(3).await;
    setup.restart("--retain 1h").await;
    setup.until_room(A, json!({"messages": 1, "paid": {}})).await;
    video.expire_tokens();
    video.say("later");
    let mut stream = setup.watch(A, "after=0").await;
    assert_eq!(stream.texts(2).await, ["fresh", "later"]);
}
