//! `/healthz`.

use std::time::Duration;

use fake_youtube::{ALWAYS, DEFAULT_CHANNEL, Endpoint, FakeYoutube, Fault};
use harness::{Relay, jump, wait_until};
use serde_json::{Value, json};

use crate::{ROOM, VIDEO};

async fn health_becomes(relay: &Relay, health: Value) {
    let is_so = async || relay.api().get("/healthz").await.ok() == health;
    wait_until("the health to change", is_so).await;
}

#[tokio::test]
async fn a_followed_channel_that_cannot_be_checked_makes_the_server_degraded_until_it_can() {
    let youtube = FakeYoutube::start().await;
    youtube.channel(DEFAULT_CHANNEL);
    youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    let relay = Relay::start(&youtube, &format!("--follow {DEFAULT_CHANNEL} --follow-interval 20ms")).await;

    health_becomes(&relay, json!({ "status": "degraded", "problems": ["upstream_failing", "follows_failing"] })).await;
    assert!(relay.admin().get("/metrics").await.text().contains(r#"chatspool_problem{problem="follows_failing"} 1"#));
    youtube.clear_faults();
    health_becomes(&relay, json!({ "status": "ok" })).await;
}

#[tokio::test]
async fn mistyped_names_never_count_against_the_health_and_an_old_outage_is_forgotten() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "").await;
    let health = async || relay.api().get("/healthz").await.ok()["status"].clone();
    for number in 0..4 {
        relay.api().refused(&format!("channel=@nobody{number}")).await.assert_error(404, "CHANNEL_NOT_FOUND");
    }
    assert_eq!(health().await, "ok");

    youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    relay.api().refused(ROOM).await.assert_error(502, "UPSTREAM_BLOCKED");
    assert_eq!(health().await, "degraded");
    jump(Duration::from_secs(301)).await;
    assert_eq!(health().await, "ok");
}

#[tokio::test]
async fn a_followed_stream_without_a_place_makes_the_server_overloaded_until_it_has_one() {
    let youtube = FakeYoutube::start().await;
    let first = youtube.live(VIDEO);
    youtube.live("bbbbbbbbbbb");
    let relay = Relay::start(&youtube, &format!("--max-rooms 1 --follow {VIDEO}")).await;
    first.wait_polls(1).await;
    relay.admin().follow("bbbbbbbbbbb").await;

    health_becomes(&relay, json!({ "status": "degraded", "problems": ["overloaded"] })).await;
    let follow = &relay.admin().get("/v1/follows").await.ok()["follows"][1];
    assert_eq!((&follow["state"], &follow["error"]["code"]), (&json!("queued"), &json!("SERVER_BUSY")));
    first.finish();
    health_becomes(&relay, json!({ "status": "ok" })).await;
}
