//! `/metrics`.

use std::collections::BTreeMap;

use fake_youtube::{Action, Endpoint, FakeYoutube, Fault};
use harness::{Relay, eventually};

use crate::{ROOM, VIDEO};

async fn scrape(relay: &Relay) -> BTreeMap<String, f64> {
    let answer = relay.admin().get("/metrics").await;
    let samples =
        answer.text().lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(series, value)| (series.replace("chatspool_", ""), value.parse().unwrap())).collect()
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
