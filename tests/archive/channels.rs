//! What is on at a channel.

use std::time::Duration;

use fake_youtube::{ALWAYS, Access, Endpoint, Fault, State, StreamsTab};
use futures_util::future::join_all;
use harness::jump;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_status_is_cached_for_the_interval_and_a_handle_is_resolved_once_for_good() {
    let mut setup = Setup::new("--follow-interval 60s").await;
    setup.ann.add(C, months_ahead());
    let video = setup.ann.add(A, soon());
    let offline = json!({"channelId": setup.ann.id(), "live": false, "videoId": null, "title": null, "upcoming": A});
    for status in join_all((0..5).map(|_| setup.get("/v1/channels/@ann"))).await {
        assert_has(&status, offline.clone());
    }
    video.set_state(State::Live);
    for name in ["@ann", setup.ann.id(), "https%3A%2F%2Fwww.youtube.com%2F@ann%2Fstreams"] {
        assert_has(&setup.get(&format!("/v1/channels/{name}")).await, offline.clone());
    }
    assert_eq!(setup.youtube.count(Endpoint::Browse), 1);

    jump(Duration::from_secs(61)).await;
    let live = json!({"live": true, "videoId": A, "title": format!("Stream {A}"), "upcoming": C});
    assert_has(&setup.get("/v1/channels/@ann").await, live.clone());
    setup.restart("").await;
    assert_has(&setup.get("/v1/channels/@ann").await, live);
    assert_eq!((setup.youtube.count(Endpoint::ResolveUrl), setup.youtube.count(Endpoint::Browse)), (1, 3));
}

#[tokio::test]
async fn offline_is_told_from_not_understood_and_from_not_found() {
    let setup = Setup::new("").await;
    setup.youtube.channel("@never").set_streams_tab(StreamsTab::Missing);
    assert_has(&setup.get("/v1/channels/@never").await, json!({"live": false, "upcoming": null}));
    setup.admin().get("/v1/channels/@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");
    setup.admin().refused("channel=@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");

    setup.youtube.fail(Endpoint::Browse, ALWAYS, Fault::json(r#"{"contents":{"newRenderer":{}}}"#));
    setup.youtube.fail(Endpoint::ChannelLivePage, ALWAYS, Fault::html("<html>new</html>"));
    setup.admin().get("/v1/channels/@ann").await.assert_error(502, "UPSTREAM_CHANGED");
    setup.follow("@ann").await;
    setup.until("/v1/follows", "/follows/0/error", json!({"code": "UPSTREAM_CHANGED"})).await;
    setup.youtube.clear_faults();
    setup.until_follow(json!({"state": "waiting", "error": null})).await;
}

#[tokio::test]
async fn a_channel_that_is_gone_or_age_restricted_says_so_and_costs_no_page() {
    let setup = Setup::new("").await;
    setup.admin().get(&format!("/v1/channels/UC{:022}", 0)).await.assert_error(404, "CHANNEL_NOT_FOUND");
    setup.follow("@ann").await;
    for (access, code) in [(Access::Terminated, "CHANNEL_NOT_FOUND"), (Access::AgeGated, "CHAT_UNAVAILABLE")] {
        setup.ann.set_access(access);
        setup.until("/v1/follows", "/follows/0/error", json!({"code": code})).await;
    }
    setup.ann.set_access(Access::Open);
    setup.until_follow(json!({"state": "waiting", "error": null})).await;
    assert_eq!(setup.youtube.count(Endpoint::ChannelLivePage), 0);
}

#[tokio::test]
async fn older_links_and_redirects_lead_to_the_channel_but_a_circle_ends() {
    let setup = Setup::new("").await;
    setup.ann.live(A);
    setup.youtube.channel("@old").set_access(Access::MovedTo(setup.ann.id().into()));
    let embed = format!("youtube.com%2Fembed%2Flive_stream%3Fchannel%3D{}", setup.ann.id());
    for name in ["@old", "https%3A%2F%2Fwww.youtube.com%2FAnn%2Flive", &embed] {
        assert_has(
            &setup.get(&format!("/v1/channels/{name}")).await,
            json!({"channelId": setup.ann.id(), "videoId": A}),
        );
    }
    assert_eq!(setup.youtube.count(Endpoint::ChannelLivePage), 0);

    let circle = setup.youtube.channel("@circle");
    circle.set_access(Access::MovedTo(circle.id().into()));
    setup.admin().get("/v1/channels/@circle").await.assert_error(502, "UPSTREAM_CHANGED");
}

#[tokio::test]
async fn one_404_or_passing_error_is_not_a_missing_channel() {
    let error = r#"{"alerts":[{"alertRenderer":{"type":"ERROR","text":{"simpleText":"Unknown error."}}}]}"#;
    for (endpoint, fault) in [
        (Endpoint::ResolveUrl, Fault::Status(404)),
        (Endpoint::Browse, Fault::Status(404)),
        (Endpoint::Browse, Fault::json(error)),
    ] {
        let setup = Setup::new("").await;
        setup.ann.live(A);
        setup.youtube.fail(endpoint, 1, fault);
        assert_has(&setup.get("/v1/channels/@ann").await, json!({"videoId": A}));
        assert_eq!(setup.youtube.count(Endpoint::ChannelLivePage), 0);
    }
}

#[tokio::test]
async fn a_followed_channels_premiere_is_recorded_from_its_waiting_room() {
    for tab in [StreamsTab::Lockup, StreamsTab::VideoRenderer] {
        let setup = Setup::new("").await;
        setup.ann.set_streams_tab(tab);
        let upload = setup.ann.add(B, State::Upload);
        setup.follow("@ann").await;
        setup.wait_for_channel_check().await;
        let premiere = setup.ann.add(A, State::Private);
        premiere.set(|video| video.premiere = true);
        premiere.say("soon");
        premiere.set_state(soon());
        setup.until_room(A, json!({"state": "upcoming", "messages": 1})).await;
        premiere.set_state(State::Live);
        setup.until("/v1/channels/@ann", "", json!({"live": true, "videoId": A})).await;
        premiere.finish();
        setup.until("/v1/channels/@ann", "", json!({"live": false})).await;
        assert_eq!(upload.count(Endpoint::Any), 0);
    }
}

#[tokio::test]
async fn a_premiere_that_is_on_is_found_as_the_follow_begins() {
    let setup = Setup::new("--follow-interval 60s").await;
    let premiere = setup.ann.live(A);
    premiere.set(|video| video.premiere = true);
    premiere.say("hello");
    setup.follow("@ann").await;
    setup.until_room(A, json!({"state": "live", "messages": 1})).await;
}

#[tokio::test]
async fn old_streams_that_appear_on_an_empty_tab_were_not_missed() {
    let mut setup = Setup::new("").await;
    setup.follow("@ann").await;
    setup.relay.stop().await;
    let old = setup.ann.live(B);
    old.finish_ago(Duration::from_secs(2 * 86_400));
    setup.ann.add(A, State::Replay).say("missed");
    setup.restart("").await;
    setup.until_room(A, json!({"complete": true, "messages": 1})).await;
    setup.wait_for_channel_check().await;
    assert_eq!(old.count(Endpoint::Any), 0);
}
