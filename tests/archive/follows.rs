//! Follows record with no viewer.

use std::time::{Duration, SystemTime};

use fake_youtube::{ALWAYS, Endpoint, Fault, State, StreamsTab};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_channel_is_kept_whole_through_a_waiting_room_overlapping_streams_and_a_restart() {
    let mut stage = Stage::new("").await;
    stage.follow("@ann").await;
    let first = stage.ann.add(A, soon());
    first.post_all(numbered(1..=10));
    stage.until_room(A, json!({"state": "upcoming", "messages": 10})).await;
    first.set_state(State::Live);
    let second = stage.ann.live(B);
    first.post_all(numbered(11..=20));
    second.post_all(numbered(1..=20));
    stage.until_room(A, json!({"messages": 20})).await;
    stage.until_room(B, json!({"messages": 20})).await;

    stage.relay.stop().await;
    for video in [&first, &second] {
        video.post_all(numbered(21..=220));
        video.expire_tokens();
    }
    stage.restart("").await;
    for video in [&first, &second] {
        stage.until_room(video.id(), json!({"gaps": 1})).await;
        video.post_all(numbered(221..=230));
        video.wait_acknowledged().await;
        video.set_state(State::Processing);
        stage.until_room(video.id(), json!({"state": "ended", "complete": false})).await;
    }
    for video in [&first, &second] {
        video.finish();
        stage.until_room(video.id(), json!({"complete": true})).await;
        let mut stored = stage.export(video.id(), "").await;
        assert_eq!(stored.remove(20)["type"], "gap");
        assert_eq!(stored.iter().map(|row| row["id"].as_str().unwrap()).collect::<Vec<_>>(), video.ids());
    }
    stage.until_follow(json!({"state": "waiting", "videos": []})).await;
}

#[tokio::test]
async fn either_layout_or_the_live_page_finds_a_stream_and_passes_over_a_far_off_waiting_room() {
    for tab in [Some(StreamsTab::Lockup), Some(StreamsTab::VideoRenderer), None] {
        let stage = Stage::new("").await;
        match tab {
            Some(tab) => stage.ann.set_streams_tab(tab),
            None => stage.youtube.fail(Endpoint::Browse, ALWAYS, Fault::Status(400)),
        }
        let ignored = [stage.ann.add(C, months_ahead()), stage.ann.add(B, State::Replay)];
        stage.follow("@ann").await;
        stage.checked().await;
        stage.ann.live(A).say("hello");
        stage.until_room(A, json!({"state": "live", "messages": 1, "viewers": 0})).await;
        assert_eq!(ignored.map(|video| video.count(Endpoint::Any)), [0, 0], "{tab:?}");
    }
}

#[tokio::test]
async fn follows_are_listed_kept_across_restarts_and_removed() {
    let mut stage = Stage::new("").await;
    stage.youtube.live(B);
    let video = stage.ann.live(A);
    let refusal = async |target: &str| stage.admin().send("PUT", &format!("/v1/follows/{target}"), "").await;
    refusal("@nobody").await.assert_error(404, "CHANNEL_NOT_FOUND");
    refusal(C).await.assert_error(404, "VIDEO_NOT_FOUND");
    refusal("what").await.assert_error(400, "INVALID_REQUEST");
    stage.follow("@ann").await;
    stage.follow("@ann").await;

    stage.restart(&format!("--grace 0s --follow {B}")).await;
    stage.until_follow(json!({"target": "@ann", "kind": "channel", "state": "recording", "videos": [A]})).await;
    stage.until_room(B, json!({"state": "live"})).await;
    stage.delete(&format!("/v1/follows/{B}")).await.assert_error(400, "INVALID_REQUEST");
    video.say("kept");
    stage.until_room(A, json!({"messages": 1})).await;
    assert_eq!(stage.delete(&format!("/v1/follows/{}", stage.ann.id())).await.status, 204);
    stage.until_room(A, json!({"state": "idle", "messages": 1})).await;
    stage.delete("/v1/follows/@ann").await.assert_error(404, "NOT_FOUND");
    stage.restart("").await;
    assert_eq!(stage.get("/v1/follows").await, json!({"follows": []}));
}

#[tokio::test]
async fn a_follow_outlasts_an_outage_however_little_patience_viewers_get() {
    let stage = Stage::new("--upstream-patience 1ms").await;
    let video = stage.ann.live(A);
    stage.follow("@ann").await;
    video.say("before");
    stage.until_room(A, json!({"messages": 1})).await;
    stage.youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(503));
    video.say("during");
    video.wait_polls(4).await;
    assert_eq!(stage.until_room(A, json!({"state": "retrying"})).await["error"]["code"], "UPSTREAM_ERROR");
    stage.youtube.clear_faults();
    stage.until_room(A, json!({"state": "live", "messages": 2, "gaps": 0})).await;
}

#[tokio::test]
async fn chat_that_is_off_and_later_on_is_picked_up() {
    for target in ["@ann", A] {
        let stage = Stage::new("").await;
        let video = stage.ann.add(A, State::UpcomingChatDisabled(SystemTime::now() + Duration::from_secs(600)));
        stage.follow(target).await;
        video.wait_answers(Endpoint::Next, 2).await;
        for text in ["on", "on again"] {
            video.set_state(State::Live);
            video.say(text);
            stage.until(&format!("/v1/messages?videoId={A}&limit=1"), "/messages/0", json!({"message": text})).await;
            video.set_state(State::ChatDisabled);
            stage.until_room(A, json!({"state": "ended", "complete": false})).await;
        }
        assert_eq!(stage.chat(A).await, ["on", "on again"]);
    }
}

#[tokio::test]
async fn followed_replays_are_read_six_at_a_time_beside_the_live_chats() {
    let stage = Stage::new("--max-rooms 1").await;
    stage.ann.live(C);
    stage.follow(C).await;
    stage.until_room(C, json!({"state": "live"})).await;
    let ids: Vec<String> = (1..=7).map(|nth| format!("replay{nth:05}")).collect();
    let mut gates = Vec::new();
    for id in &ids {
        let replay = stage.ann.add(id, State::Replay);
        replay.post_all(numbered(1..=120));
        gates.push(replay.hold(Endpoint::Replay));
        stage.follow(id).await;
        if gates.len() <= 6 {
            gates.last().unwrap().wait_held(1).await;
        }
    }
    stage.until("/v1/follows", "/follows/7", json!({"target": ids[6], "state": "queued"})).await;
    gates.into_iter().for_each(|gate| gate.open());
    for id in &ids {
        stage.until_room(id, json!({"complete": true})).await;
        assert_eq!(stage.chat(id).await, numbers(1..=120));
    }
    stage.until_room(C, json!({"state": "live"})).await;
}

#[tokio::test]
async fn a_channel_carries_on_with_a_replay_that_a_restart_interrupted() {
    let mut stage = Stage::new("").await;
    let video = stage.ann.add(A, State::ChatDisabled);
    video.post_all(numbered(1..=120));
    stage.follow("@ann").await;
    video.wait_count(Endpoint::Next, 1).await;
    video.fail(Endpoint::Replay, 1, Fault::Delay(Duration::ZERO));
    video.fail(Endpoint::Replay, ALWAYS, Fault::Hang);
    video.finish();
    stage.until_room(A, json!({"messages": 50})).await;
    stage.relay.stop().await;
    video.clear_faults();
    stage.restart("").await;
    stage.until_room(A, json!({"complete": true})).await;
    assert_eq!(stage.chat(A).await, numbers(1..=120));
}

#[tokio::test]
async fn streams_that_came_and_went_while_the_server_was_down_are_read_from_their_replays() {
    for tab in [StreamsTab::Lockup, StreamsTab::VideoRenderer] {
        let mut stage = Stage::new("").await;
        stage.ann.set_streams_tab(tab);
        let hidden = stage.ann.add("ddddddddddd", State::Private);
        let before_the_follow = stage.ann.add(C, State::Replay);
        stage.follow("@ann").await;
        stage.checked().await;
        stage.relay.stop().await;

        hidden.finish();
        let slow = stage.ann.add(A, State::Processing);
        let ready = stage.ann.add(B, State::Replay);
        slow.post_all(numbered(1..=60));
        ready.post_all(numbered(1..=3));
        stage.restart("").await;
        stage.until_room(B, json!({"messages": 3, "complete": true})).await;
        stage.until_follow(json!({"videos": [A]})).await;
        stage.restart("").await;
        slow.finish();
        stage.until_room(A, json!({"messages": 60, "complete": true})).await;
        stage.until_follow(json!({"videos": []})).await;
        assert_eq!([hidden, before_the_follow].map(|video| video.count(Endpoint::Any)), [0, 0], "{tab:?}");
    }
}

#[tokio::test]
async fn a_missed_stream_is_read_even_if_a_viewer_had_stored_its_start() {
    let mut stage = Stage::new("").await;
    stage.follow("@ann").await;
    let video = stage.ann.add(A, months_ahead());
    video.post_all(numbered(1..=1));
    let viewer = stage.relay.api().stream(&format!("videoId={A}")).await;
    stage.until_room(A, json!({"messages": 1})).await;
    drop(viewer);
    stage.relay.stop().await;

    video.post_all(numbered(2..=4));
    video.finish();
    stage.restart("").await;
    stage.until_room(A, json!({"complete": true})).await;
    assert_eq!(stage.chat(A).await, numbers(1..=4));
}

#[tokio::test]
async fn a_channel_that_was_taken_out_of_the_flag_begins_afresh() {
    let mut stage = Stage::new("").await;
    stage.restart("--follow @ann").await;
    stage.checked().await;
    stage.restart("").await;
    let between = stage.ann.add(A, State::Replay);
    stage.follow("@ann").await;
    stage.checked().await;
    assert_eq!(between.count(Endpoint::Any), 0);
}

#[tokio::test]
async fn a_deleted_room_and_a_stream_between_two_follows_do_not_count_as_missed() {
    let mut stage = Stage::new("").await;
    let deleted = stage.ann.live(A);
    deleted.say("hello");
    stage.follow("@ann").await;
    stage.until_room(A, json!({"messages": 1})).await;
    stage.checked().await;
    stage.youtube.fail(Endpoint::Browse, ALWAYS, Fault::Status(400));
    deleted.finish();
    stage.until_room(A, json!({"complete": true})).await;
    stage.delete(&format!("/v1/rooms/{A}")).await.ok();
    stage.youtube.clear_faults();
    stage.restart("").await;
    stage.checked().await;

    stage.delete("/v1/follows/@ann").await;
    let between = stage.ann.add(B, State::Replay);
    stage.restart("").await;
    stage.follow("@ann").await;
    stage.checked().await;
    assert_eq!((between.count(Endpoint::Any), &stage.get("/v1/rooms").await["rooms"]), (0, &json!([])));
}

#[tokio::test]
async fn only_a_follow_reopens_a_room_that_has_ended() {
    for target in ["@ann", A] {
        let stage = Stage::new("").await;
        let video = stage.ann.live(A);
        video.say("first");
        let mut stream = stage.admin().stream(&format!("videoId={A}")).await;
        video.set_state(State::Processing);
        stream.rest().await;
        video.set_state(State::Live);
        video.say("second");
        assert_eq!(stage.admin().stream(&format!("videoId={A}")).await.rest().await.len(), 3);

        stage.follow(target).await;
        stage.until_room(A, json!({"state": "live", "complete": false, "messages": 2})).await;
        assert_eq!(stage.chat(A).await, ["first", "second"]);
    }
}
