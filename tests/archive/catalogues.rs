//! A channel's past streams and a playlist's videos are read once each, and what is missing is named.

use std::time::{Duration, SystemTime};

use fake_youtube::{ALWAYS, Access, Endpoint, Fault, State, StreamsTab, Video};
use harness::Answer;
use serde_json::{Value, json};

use crate::support::*;

const DAY: Duration = Duration::from_secs(86_400);
const LIST: &str = "PLaaaaaaaaaaaaaaaa";

fn past_stream(setup: &Setup, number: usize, age: Duration) -> Video {
    let video = setup.ann.add(&format!("past{number:07}"), State::Replay);
    video.set(|video| video.started = SystemTime::now() - age - Duration::from_secs(60));
    video.say(&number.to_string());
    video.finish_ago(age);
    video
}

async fn put(setup: &Setup, path: &str, body: Value) -> Answer {
    setup.admin().send("PUT", path, body.to_string()).await
}

async fn fetch(setup: &Setup, target: &str, body: Value, state: &str) -> Value {
    let path = format!("/v1/catalogues/{target}");
    put(setup, &path, body).await.ok();
    setup.until(&path, "", json!({"state": state})).await
}

#[tokio::test]
async fn a_follow_reads_past_streams_across_a_restart_and_shows_its_progress() {
    let mut setup = Setup::new("").await;
    let videos: Vec<_> = (0..35).map(|number| past_stream(&setup, number, DAY)).collect();
    setup.ann.add(B, State::ReplayOff);
    setup.ann.add(C, months_ahead());
    assert_eq!(setup.follow("@ann").await["past"], Value::Null);

    let gate = videos[0].hold(Endpoint::Replay);
    put(&setup, "/v1/follows/@ann", json!({"past": true})).await.ok();
    let reading = json!({"state": "reading", "total": 36, "complete": 34, "missing": 1, "reading": [videos[0].id()]});
    setup.until("/v1/follows", "/follows/0/past", reading.clone()).await;
    assert_has(&setup.follow("@ann").await["past"], reading);

    let lookups = setup.youtube.count(Endpoint::Next);
    setup.restart("").await;
    gate.open();
    let past = setup.until("/v1/follows/@ann/past", "", json!({"state": "done"})).await;
    let missing = json!([{"videoId": B, "reason": "replay_off"}]);
    assert_has(&past, json!({"title": "ann", "complete": 35, "messages": 35, "missingVideos": missing}));
    assert_eq!(setup.chat(videos[0].id()).await, ["0"]);
    // One to begin the last replay, and one to confirm its end.
    assert_eq!(setup.youtube.count(Endpoint::Next), lookups + 2);

    assert_eq!(put(&setup, "/v1/follows/@ann", json!({"past": false})).await.ok()["past"], Value::Null);
    put(&setup, "/v1/follows/@ann", json!({"past": true})).await.ok();
    setup.delete(&format!("/v1/follows/{}", setup.ann.id())).await.ok();
    assert_eq!(setup.follow("@ann").await["past"], Value::Null);
}

#[tokio::test]
async fn a_follow_asks_again_for_a_replay_that_had_not_appeared() {
    let setup = Setup::new("--follow-interval 10ms").await;
    let video = setup.ann.add(A, State::Processing);
    video.say("late");
    put(&setup, "/v1/follows/@ann", json!({"past": true})).await.ok();
    setup.until("/v1/follows/@ann/past", "/missingVideos/0", json!({"reason": "no_replay_yet"})).await;
    video.finish();
    setup.until("/v1/follows/@ann/past", "", json!({"complete": 1, "missing": 0})).await;
}

#[tokio::test]
async fn a_playlist_is_read_in_both_layouts_and_each_missing_video_has_its_reason() {
    for layout in [StreamsTab::VideoRenderer, StreamsTab::Lockup] {
        let setup = Setup::new("--upstream-patience 300ms").await;
        let mut videos: Vec<_> = (0..3).map(|number| past_stream(&setup, number, DAY)).collect();
        videos[1].fail(Endpoint::Replay, ALWAYS, Fault::Status(503));
        setup.follow(videos[2].id()).await;
        setup.until_room(videos[2].id(), json!({"complete": true})).await;
        setup.delete(&format!("/v1/rooms/{}", videos[2].id())).await.ok();
        videos.extend(vec![videos[0].clone(); 96]);
        let states = [State::Upload, State::Private, State::Live, State::Processing, State::NoRecording];
        videos.extend(states.iter().enumerate().map(|(number, state)| setup.ann.add(&format!("{number:011}"), *state)));
        setup.youtube.playlist(LIST, layout, &videos);

        let done = fetch(&setup, LIST, json!({}), "done").await;
        assert_has(&done, json!({"title": format!("Playlist {LIST}"), "total": 8, "complete": 1}));
        let reasons: Value = done["missingVideos"].as_array().unwrap().iter().map(|it| it["reason"].clone()).collect();
        let wanted =
            ["failed", "deleted", "not_a_stream", "unavailable", "not_finished", "no_replay_yet", "replay_off"];
        assert_eq!(reasons, json!(wanted));
        assert_eq!(videos[101].count(Endpoint::Any), 0, "the live stream was asked for");
    }
}

#[tokio::test]
async fn since_goes_by_the_day_and_stops_the_listing() {
    let setup = Setup::new("").await;
    let ages = [vec![900; 70], vec![500, 410, 390, 20]].concat();
    let videos: Vec<_> =
        ages.iter().enumerate().map(|(number, days)| past_stream(&setup, number, DAY * *days)).collect();
    // The list says "1 year ago" of the three around that day.
    assert_has(&fetch(&setup, "@ann", json!({"since": "400d"}), "done").await, json!({"total": 2, "complete": 2}));
    let read: Vec<_> = (0..videos.len()).filter(|number| videos[*number].count(Endpoint::Replay) > 0).collect();
    assert_eq!((read, setup.youtube.count(Endpoint::Browse)), (vec![72, 73], 1));
}

#[tokio::test]
async fn a_page_that_fails_or_is_refused_loses_no_stream() {
    let setup = Setup::new("").await;
    for number in 0..32 {
        past_stream(&setup, number, DAY);
    }
    setup.youtube.fail(Endpoint::Browse, 1, Fault::Delay(Duration::ZERO));
    setup.youtube.fail(Endpoint::Browse, 1, Fault::json("{}"));
    setup.youtube.fail(Endpoint::Browse, 1, Fault::Status(400));
    assert_has(&fetch(&setup, "@ann", json!({}), "done").await, json!({"total": 32, "complete": 32, "error": null}));
}

#[tokio::test]
async fn what_cannot_be_listed_or_is_asked_wrongly_says_why() {
    let setup = Setup::new("").await;
    setup.ann.set_access(Access::AgeGated);
    for (target, code) in [("@nobody", "CHANNEL_NOT_FOUND"), (LIST, "NOT_FOUND"), ("@ann", "CHAT_UNAVAILABLE")] {
        assert_eq!(fetch(&setup, target, json!({}), "failed").await["error"]["code"], code);
    }
    setup.youtube.channel("@bo").set_streams_tab(StreamsTab::Missing);
    setup.youtube.playlist(LIST, StreamsTab::Lockup, &[]);
    for target in ["@bo", LIST] {
        assert_eq!(fetch(&setup, target, json!({}), "done").await["total"], 0);
    }
    for (path, body) in [
        ("follows/aaaaaaaaaaa", json!({"past": true})),
        ("follows/@bo", json!({"past": "yes"})),
        ("follows/@bo", json!({"since": "30d"})),
        ("catalogues/@bo", json!({"since": "17/02/2026"})),
        ("catalogues/aaaaaaaaaaa", json!({})),
    ] {
        put(&setup, &format!("/v1/{path}"), body).await.assert_error(400, "INVALID_REQUEST");
    }
    assert_eq!(setup.get("/v1/follows").await["follows"], json!([]));
}
