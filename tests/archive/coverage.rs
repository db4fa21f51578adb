//! `coverage` says how a room came to be whole, and a viewer has an ended `partial` room repaired.

use fake_youtube::{Endpoint, State, Video};
use harness::Frame;
use serde_json::json;

use crate::support::*;

const ROOM: &str = "videoId=aaaaaaaaaaa";

/// A stream of 200 messages that a viewer watched for the last 75, and whose replay is not there yet.
async fn watched_late(setup: &Setup) -> Video {
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=200));
    let mut stream = setup.relay.api().stream(ROOM).await;
    video.set_state(State::Processing);
    stream.rest().await;
    setup.until_room(A, json!({"state": "ended", "coverage": "partial", "complete": false, "messages": 75})).await;
    video
}

fn recovered(frames: &[Frame]) -> Vec<String> {
    let recovered = frames.iter().filter(|frame| frame.data["recovered"] == true);
    recovered.map(|frame| frame.text("message").into()).collect()
}

#[tokio::test]
async fn a_viewer_of_an_ended_partial_room_gets_what_was_missed_and_then_the_end() {
    let mut setup = Setup::new("").await;
    let video = watched_late(&setup).await;
    video.finish();
    // A new server has not asked for the replay in the last ten minutes.
    setup.restart("").await;

    let mut stream = setup.relay.api().stream(&format!("{ROOM}&after=75")).await;
    assert_eq!(stream.init().await["state"], "replay");
    let frames = stream.rest().await;
    assert_eq!(recovered(&frames), numbers(1..=125));
    assert_eq!(frames.last().unwrap().event, "end");
    setup.until_room(A, json!({"coverage": "replay", "complete": true, "messages": 200})).await;

    let asked = video.count(Endpoint::Any);
    setup.relay.api().stream(ROOM).await.rest().await;
    assert_eq!(video.count(Endpoint::Any), asked);
}

#[tokio::test]
async fn without_a_replay_the_stream_ends_at_once_and_youtube_is_asked_once() {
    let mut setup = Setup::new("").await;
    let video = watched_late(&setup).await;
    setup.restart("").await;
    let asked = video.count(Endpoint::Next);
    for _ in 0..3 {
        let mut stream = setup.relay.api().stream(&format!("{ROOM}&after=75")).await;
        assert_eq!(stream.init().await["state"], "ended");
        stream.expect("end").await;
    }
    assert_eq!(video.count(Endpoint::Next), asked + 1);
}

#[tokio::test]
async fn what_is_stored_is_sent_while_the_lookup_for_the_replay_hangs() {
    let mut setup = Setup::new("").await;
    let video = watched_late(&setup).await;
    video.finish();
    setup.restart("").await;
    let gate = video.hold(Endpoint::Next);
    let mut stream = setup.relay.api().stream(&format!("{ROOM}&after=0")).await;
    assert_eq!(stream.texts(75).await, numbers(126..=200));
    gate.open();
    assert_eq!(recovered(&stream.rest().await), numbers(1..=125));
}

#[tokio::test]
async fn coverage_is_live_only_if_no_answer_could_have_been_cut() {
    for (burst, coverage) in [(100, "live"), (149, "partial")] {
        let setup = Setup::new("").await;
        let video = setup.ann.live(A);
        video.post_all(numbered(1..=1));
        let mut stream = setup.relay.api().stream(ROOM).await;
        video.post_all(numbered(2..=burst + 1));
        video.wait_acknowledged().await;
        video.set_state(State::Processing);
        stream.rest().await;
        setup.until_room(A, json!({"state": "ended", "gaps": 0, "coverage": coverage})).await;
    }
}
