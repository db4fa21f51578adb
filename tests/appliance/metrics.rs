//! `/metrics` and `/healthz`.

use std::{collections::BTreeMap, time::Duration};

use fake_youtube::{ALWAYS, Action, DEFAULT_CHANNEL, Endpoint, FakeYoutube, Fault};
use harness::{Relay, eventually, jump, wait_until};
use serde_json::{Value, json};

use crate::{ROOM, VIDEO};

async fn scrape(relay: &Relay) -> BTreeMap<String, f64> {
    let answer = relay.admin().get("/metrics").await;
    let samples =
        answer.text().lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.replace("chatspool_", ""), value.parse().unwrap())).collect()
}

async fn health_becomes(relay: &Relay, health: Value) {
    let is_so = async || relay.api().get("/healthz").await.ok() == health;
    wait_until("the health to change", is_so).await;
}

#[tokio::test]
async fn the_figures_follow_what_happens_and_no_series_is_added() {
    let youtube = FakeYoutube::start().await;
    let relay = Relay::start(&youtube, "--limit read=1/1h").await;
    let idle = scrape(&relay).await;

    youtube.live(VIDEO).post_all([Action::text("a"), Action::text("b"), Action::unknown("newRenderer")]);
    let mut streams = [relay.api().stream(ROOM).await, relay.api().stream(ROOM).await];
    streams[0].messages(3).await;
    relay.admin().follow(VIDEO).await;
    for _ in 0..3 {
        relay.api().get("/v1/rooms").await;
    }
    youtube.fail(Endpoint::LiveChat, 1, Fault::RetryAfter(1));
    let busy = eventually("the 429 to pass", async || {
        let now = scrape(&relay).await;
        (now[r#"rate_limited_total{direction="received"}"#] == 1.0 && now[r#"rooms{state="live"}"#] == 1.0)
            .then_some(now)
    })
    .await;

    assert!(idle.keys().eq(busy.keys()), "{busy:#?}");
    for (series, expected) in [
        ("viewers", 2.0),
        ("messages_total", 3.0),
        ("unknown_items_total", 1.0),
        ("gaps_total", 0.0),
        ("store_rooms", 1.0),
        ("store_messages", 3.0),
        ("upstream_failures_total", 1.0),
        (r#"rooms{state="replay"}"#, 0.0),
        (r#"follows{state="recording"}"#, 1.0),
        (r#"rate_limited_total{direction="sent"}"#, 2.0),
    ] {
        assert_eq!((idle[series], busy[series]), (0.0, expected), "{series}");
    }
    for series in ["commit_seconds_sum", "upstream_request_seconds_sum", "store_size_bytes", "store_free_bytes"] {
        assert!(busy[series] > 0.0, "{series}");
    }
    for series in busy.keys() {
        let name = series.split('{').next().unwrap();
        let name = ["_bucket", "_sum", "_count"].iter().fold(name, |name, end| name.trim_end_matches(end));
        assert!(include_str!("../../docs/integrations.md").contains(&format!("`{name}`")), "{name} is not in the docs");
    }
}

#[tokio::test]
async fn a_followed_channel_that_cannot_be_checked_makes_the_server_degraded_until_it_can() {
    let youtube = FakeYoutube::start().await;
    youtube.channel(DEFAULT_CHANNEL);
    youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    let relay = Relay::start(&youtube, &format!("--follow {DEFAULT_CHANNEL} --follow-interval 20ms")).await;

    health_becomes(&relay, json!({ "status": "degraded", "problems": ["upstream_failing", "follows_failing"] })).await;
    assert_eq!(scrape(&relay).await[r#"problem{problem="follows_failing"}"#], 1.0);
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
