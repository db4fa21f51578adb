//! Follows record with no viewer.

use std::time::{Duration, SystemTime};

use fake_youtube::{ALWAYS, Endpoint, Fault, State, StreamsTab};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_channel_is_kept_whole_through_a_waiting_room_overlapping_streams_and_a_restart() {
    let mut setup = Setup::new("").await;
    setup.follow("@ann").await;
    let first = setup.ann.add(A, soon());
    first.post_all(numbered(1..=10));
    setup.until_room(A, json!({"state": "upcoming", "messages": 10})).await;
    first.set_state(State::Live);
    let second = setup.ann.live(B);
    first.post_all(numbered(11..=20));
    second.post_all(numbered(1..=20));
    setup.until_room(A, json!({"messages": 20})).await;
    setup.until_room(B, json!({"messages": 20})).await;

    setup.relay.stop().await;
    for video in [&first, &second] {
        video.post_all(numbered(21..=220));
        video.expire_tokens();
    }
    setup.restart("").await;
    for video in [&first, &second] {
        setup.until_room(video.id(), json!({"gaps": 1})).await;
        video.post_all(numbered(221..=230));
        video.wait_acknowledged().await;
        video.set_state(State::Processing);
        setup.until_room(video.id(), json!({"state": "ended", "complete": false})).await;
    }
    for video in [&first, &second] {
        video.finish();
        setup.until_room(video.id(), json!({"complete": true})).await;
        let mut stored = setup.export(video.id(), "").await;
        assert_eq!(stored.remove(20)["type"], "gap");
        assert_eq!(stored.iter().map(|row| row["id"].as_str().unwrap()).collect::<Vec<_>>(), video.ids());
    }
    setup.until_follow(json!({"state": "waiting", "videos": []})).await;
}

#[tokio::test]
async fn either_layout_or_the_live_page_finds_a_stream_and_passes_over_a_far_off_waiting_room() {
    for tab in [Some(StreamsTab::Lockup), Some(StreamsTab::VideoRenderer), None] {
        let setup = Setup::new("").await;
        match tab {
            Some(tab) => setup.ann.set_streams_tab(tab),
            None => setup.youtube.fail(Endpoint::Browse, ALWAYS, Fault::Status(400)),
        }
        let ignored = [setup.ann.add(C, months_ahead()), setup.ann.add(B, State::Replay)];
        setup.follow("@ann").await;
        setup.wait_for_channel_check().await;
        setup.ann.live(A).say("hello");
        setup.until_room(A, json!({"state": "live", "messages": 1, "viewers": 0})).await;
        assert_eq!(ignored.map(|video| video.count(Endpoint::Any)), [0, 0], "{tab:?}");
    }
}

#[tokio::test]
async fn follows_are_listed_kept_across_restarts_and_removed() {
    let mut setup = Setup::new("").await;
    setup.youtube.live(B);
    let video = setup.ann.live(A);
    let refusal = async |target: &str| setup.admin().send("PUT", &format!("/v1/follows/{target}"), "").await;
    refusal("@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");
    refusal(C).await.assert_error(404, "VIDEO_NOT_FOUND");
    refusal("what").await.assert_error(400, "INVALID_REQUEST");
    setup.follow("@ann").await;
    setup.follow("@ann").await;

    setup.restart(&format!("--grace 0s --follow {B}")).await;
    setup.until_follow(json!({"target": "@ann", "kind": "channel", "state": "recording", "videos": [A]})).await;
    setup.until_room(B, json!({"state": "live"})).await;
    setup.delete(&format!("/v1/follows/{B}")).await.assert_error(400, "INVALID_REQUEST");
    video.say("kept");
    setup.until_room(A, json!({"messages": 1})).await;
    assert_eq!(setup.delete(&format!("/v1/follows/{}", setup.ann.id())).await.status, 204);
    setup.until_room(A, json!({"state": "idle", "messages": 1})).await;
    setup.delete("/v1/follows/@ann").await.assert_error(404, "NOT_FOUND");
    setup.restart("").await;
    assert_eq!(setup.get("/v1/follows").await, json!({"follows": []}));
}

#[tokio::test]
async fn a_follow_outlasts_an_outage_however_little_patience_viewers_get() {
    let setup = Setup::new("--upstream-patience 1ms").await;
    let video = setup.ann.live(A);
    setup.follow("@ann").await;
    video.say("before");
    setup.until_room(A, json!({"messages": 1})).await;
    setup.youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(503));
    video.say("during");
    video.wait_polls(4).await;
    assert_eq!(setup.until_room(A, json!({"state": "retrying"})).await["error"]["code"], "UPSTREAM_ERROR");
    setup.youtube.clear_faults();
    setup.until_room(A, json!({"state": "live", "messages": 2, "gaps": 0})).await;
}

#[tokio::test]
async fn chat_that_is_off_and_later_on_is_picked_up() {
    for target in ["@ann", A] {
        let setup = Setup::new("").await;
        let video = setup.ann.add(A, State::UpcomingChatDisabled(SystemTime::now() + Duration::from_secs(600)));
        setup.follow(target).await;
        video.wait_answers(Endpoint::Next, 2).await;
        for text in ["on", "on again"] {
            video.set_state(State::Live);
            video.say(text);
            setup.until(&format!("/v1/messages?videoId={A}&limit=1"), "/messages/0", json!({"message": text})).await;
            video.set_state(State::ChatDisabled);
            setup.until_room(A, json!({"state": "ended", "complete": false})).await;
        }
        assert_eq!(setup.chat(A).await, ["on", "on again"]);
    }
}

#[tokio::test]
async fn followed_replays_are_read_six_at_a_time_beside_the_live_chats() {
    let setup = Setup::new("--max-rooms 1").await;
    setup.ann.live(C);
    setup.follow(C).await;
    setup.until_room(C, json!({"state": "live"})).await;
    let ids: Vec<String> = (1..=7).map(|nth| format!("replay{nth:05}")).collect();
    let mut gates = Vec::new();
    for id in &ids {
        let replay = setup.ann.add(id, State::Replay);
        replay.post_all(numbered(1..=120));
        gates.push(replay.hold(Endpoint::Replay));
        setup.follow(id).await;
        if gates.len() <= 6 {
            gates.last().unwrap().wait_held(1).await;
        }
    }
    setup.until("/v1/follows", "/follows/7", json!({"target": ids[6], "state": "queued"})).await;
    gates.into_iter().for_each(|gate| gate.open());
    for id in &ids {
        setup.until_room(id, json!({"complete": true})).await;
        assert_eq!(setup.chat(id).await, numbers(1..=120));
    }
    setup.until_room(C, json!({"state": "live"})).await;
}

#[tokio::test]
async fn a_channel_carries_on_with_a_replay_that_a_restart_interrupted() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.add(A, State::ChatDisabled);
    video.post_all(numbered(1..=120));
    setup.follow("@ann").await;
    video.wait_count(Endpoint::Next, 1).await;
    video.fail(Endpoint::Replay, 1, Fault::Delay(Duration::ZERO));
    video.fail(Endpoint::Replay, ALWAYS, Fault::Hang);
    video.finish();
    setup.until_room(A, json!({"messages": 50})).await;
    setup.relay.stop().await;
    video.clear_faults();
    setup.restart("").await;
    setup.until_room(A, json!({"complete": true})).await;
    assert_eq!(setup.chat(A).await, numbers(1..=120));
}

#[tokio::test]
async fn streams_that_came_and_went_while_the_server_was_down_are_read_from_their_replays() {
    for tab in [StreamsTab::Lockup, StreamsTab::VideoRenderer] {
        let mut setup = Setup::new("").await;
        setup.ann.set_streams_tab(tab);
        let hidden = setup.ann.add("ddddddddddd", State::Private);
        let before_the_follow = setup.ann.add(C, State::Replay);
        setup.follow("@ann").await;
        setup.wait_for_channel_check().await;
        setup.relay.stop().await;

        hidden.finish();
        let slow = setup.ann.add(A, State::Processing);
        let ready = setup.ann.add(B, State::Replay);
        slow.post_all(numbered(1..=60));
        ready.post_all(numbered(1..=3));
        setup.restart("").await;
        setup.until_room(B, json!({"messages": 3, "complete": true})).await;
        setup.until_follow(json!({"videos": [A]})).await;
        setup.restart("").await;
        slow.finish();
        setup.until_room(A, json!({"messages": 60, "complete": true})).await;
        setup.until_follow(json!({"videos": []})).await;
        assert_eq!([hidden, before_the_follow].map(|video| video.count(Endpoint::Any)), [0, 0], "{tab:?}");
    }
}

#[tokio::test]
async fn a_missed_stream_is_read_even_if_a_viewer_had_stored_its_start() {
    let mut setup = Setup::new("").await;
    setup.follow("@ann").await;
    let video = setup.ann.add(A, months_ahead());
    video.post_all(numbered(1..=1));
    let viewer = setup.relay.api().stream(&format!("videoId={A}")).await;
    setup.until_room(A, json!({"messages": 1})).await;
    drop(viewer);
    setup.relay.stop().await;

    video.post_all(numbered(2..=4));
    video.finish();
    setup.restart("").await;
    setup.until_room(A, json!({"complete": true})).await;
    assert_eq!(setup.chat(A).await, numbers(1..=4));
}

#[tokio::test]
async fn a_channel_that_was_taken_out_of_the_flag_begins_afresh() {
    let mut setup = Setup::new("").await;
    setup.restart("--follow @ann").await;
    setup.wait_for_channel_check().await;
    setup.restart("").await;
    let between = setup.ann.add(A, State::Replay);
    setup.follow("@ann").await;
    setup.wait_for_channel_check().await;
    assert_eq!(between.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_deleted_room_and_a_stream_between_two_follows_do_not_count_as_missed() {
    let mut setup = Setup::new("").await;
    let deleted = setup.ann.live(A);
    deleted.say("hello");
    setup.follow("@ann").await;
    setup.until_room(A, json!({"messages": 1})).await;
    setup.wait_for_channel_check().await;
    setup.youtube.fail(Endpoint::Browse, ALWAYS, Fault::Status(400));
    deleted.finish();
    setup.until_room(A, json!({"complete": true})).await;
    setup.delete(&format!("/v1/rooms/{A}")).await.ok();
    setup.youtube.clear_faults();
    setup.restart("").await;
    setup.wait_for_channel_check().await;

    setup.delete("/v1/follows/@ann").await;
    let between = setup.ann.add(B, State::Replay);
    setup.restart("").await;
    setup.follow("@ann").await;
    setup.wait_for_channel_check().await;
    assert_eq!((between.count(Endpoint::Any), &setup.get("/v1/rooms").await["rooms"]), (0, &json!([])));
}

#[tokio::test]
async fn only_a_follow_reopens_a_room_that_has_ended() {
    for target in ["@ann", A] {
        let setup = Setup::new("").await;
        let video = setup.ann.live(A);
        video.say("first");
        let mut stream = setup.watch(A, "").await;
        video.set_state(State::Processing);
        stream.rest().await;
        video.set_state(State::Live);
        video.say("second");
        assert_eq!(setup.watch(A, "").await.rest().await.len(), 3);

        setup.follow(target).await;
        setup.until_room(A, json!({"state": "live", "complete": false, "messages": 2})).await;
        assert_eq!(setup.chat(A).await, ["first", "second"]);
    }
}
