//! What is on at a channel.

use std::time::Duration;

use fake_youtube::{ALWAYS, Endpoint, Fault, State, StreamsTab};
use futures_util::future::join_all;
use harness::jump;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_status_is_cached_for_the_interval_and_a_handle_is_resolved_once_for_good() {
    let mut stage = Stage::new("--follow-interval 60s").await;
    stage.ann.add(C, months_ahead());
    let video = stage.ann.add(A, soon());
    let offline = json!({"channelId": stage.ann.id(), "live": false, "videoId": null, "title": null, "upcoming": A});
    for status in join_all((0..5).map(|_| stage.get("/v1/channels/@ann"))).await {
        assert_has(&status, offline.clone());
    }
    video.set_state(State::Live);
    for name in ["@ann", stage.ann.id(), "https%3A%2F%2Fwww.youtube.com%2F@ann%2Fstreams"] {
        assert_has(&stage.get(&format!("/v1/channels/{name}")).await, offline.clone());
    }
    assert_eq!(stage.youtube.count(Endpoint::Browse), 1);

    jump(Duration::from_secs(61)).await;
    let live = json!({"live": true, "videoId": A, "title": format!("Stream {A}"), "upcoming": C});
    assert_has(&stage.get("/v1/channels/@ann").await, live.clone());
    stage.restart("").await;
    assert_has(&stage.get("/v1/channels/@ann").await, live);
    assert_eq!((stage.youtube.count(Endpoint::ResolveUrl), stage.youtube.count(Endpoint::Browse)), (1, 3));
}

#[tokio::test]
async fn offline_is_told_from_not_understood_and_from_not_found() {
    let stage = Stage::new("").await;
    stage.youtube.channel("@never").set_streams_tab(StreamsTab::Missing);
    assert_has(&stage.get("/v1/channels/@never").await, json!({"live": false, "upcoming": null}));
    stage.admin().get("/v1/channels/@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");
    stage.admin().refused("channel=@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");

    stage.youtube.fail(Endpoint::Browse, ALWAYS, Fault::json(r#"{"contents":{"newRenderer":{}}}"#));
    stage.youtube.fail(Endpoint::ChannelLivePage, ALWAYS, Fault::html("<html>new</html>"));
    stage.admin().get("/v1/channels/@ann").await.assert_error(502, "UPSTREAM_CHANGED");
    stage.follow("@ann").await;
    stage.until("/v1/follows", "/follows/0/error", json!({"code": "UPSTREAM_CHANGED"})).await;
    stage.youtube.clear_faults();
    stage.until_follow(json!({"state": "waiting", "error": null})).await;
}
