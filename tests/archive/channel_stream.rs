//! One URL for a channel's every stream.

use fake_youtube::{ALWAYS, Endpoint, Fault, State, Video};
use harness::Events;
use serde_json::json;

use crate::support::*;

/// The next events but for `status`: `>a` enters the room `A`, and `a:2=x` is its message `x` with cursor 2.
async fn read(stream: &mut Events, count: usize) -> String {
    let mut words = Vec::new();
    while words.len() < count {
        let frame = stream.event().await.expect("the stream is closed");
        match frame.event.as_str() {
            "status" => {}
            "init" => words.push(format!(">{}", &frame.text("videoId")[10..])),
            "message" => words.push(format!("{}={}", &frame.id.as_ref().unwrap()[10..], frame.text("message"))),
            _ => panic!("{frame:?}"),
        }
    }
    words.join(" ")
}

/// As an EventSource does.
async fn resume(stage: &Stage, video: &str, cursor: u64) -> Events {
    stage.relay.api().header("last-event-id", &format!("{video}:{cursor}")).stream("channel=@ann").await
}

async fn say_and_finish(stage: &Stage, video: &Video, text: &str) {
    video.say(text);
    video.wait_acknowledged().await;
    video.finish();
    stage.until_room(video.id(), json!({"complete": true})).await;
}

#[tokio::test]
async fn it_crosses_streams_and_resumes_after_missing_a_whole_one() {
    let mut stage = Stage::new("").await;
    stage.follow("@ann").await;
    let mut stream = stage.relay.api().stream("channel=@ann").await;
    stream.state("offline").await;
    let first = stage.ann.live(C);
    say_and_finish(&stage, &first, "one").await;
    assert_eq!(read(&mut stream, 2).await, ">c c:1=one");
    stream.state("offline").await;
    let second = stage.ann.live(B);
    second.say("two");
    assert_eq!(read(&mut stream, 2).await, ">b b:1=two");
    drop(stream);

    say_and_finish(&stage, &second, "three").await;
    say_and_finish(&stage, &stage.ann.live(A), "four").await;
    stage.youtube.live("zzzzzzzzzzz").say("of another channel");
    stage.admin().stream("videoId=zzzzzzzzzzz").await.messages(1).await;
    let last = stage.ann.live("ddddddddddd");
    last.say("five");
    stage.restart("").await;
    let mut stream = resume(&stage, B, 1).await;
    assert_eq!(read(&mut stream, 6).await, ">b b:2=three >a a:1=four >d d:1=five");
    last.say("six");
    assert_eq!(read(&mut stream, 1).await, "d:2=six");
}

#[tokio::test]
async fn a_viewer_that_only_ever_saw_the_channel_offline_resumes_with_nothing_lost() {
    let stage = Stage::new("").await;
    stage.follow("@ann").await;
    for (video, expected_id, expected) in [(A, "0", ">a a:1=one"), (B, "aaaaaaaaaaa:1", ">a >b b:1=one")] {
        stage.checked().await;
        let offline = stage.relay.api().stream("channel=@ann").await.expect("status").await;
        assert_eq!((offline.text("state"), offline.id.as_deref()), ("offline", Some(expected_id)));
        say_and_finish(&stage, &stage.ann.live(video), "one").await;
        let mut stream = stage.relay.api().header("last-event-id", expected_id).stream("channel=@ann").await;
        assert_eq!(read(&mut stream, expected.split(' ').count()).await, expected);
    }
}

#[tokio::test]
async fn what_is_stored_is_resumed_while_youtube_is_down() {
    let mut stage = Stage::new("").await;
    stage.follow("@ann").await;
    say_and_finish(&stage, &stage.ann.live(A), "one").await;
    stage.youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    stage.restart("").await;
    let mut stream = resume(&stage, A, 0).await;
    assert_eq!(read(&mut stream, 2).await, ">a a:1=one");
    assert_eq!(stream.state("retrying").await["code"], "UPSTREAM_BLOCKED");
    stage.youtube.clear_faults();
    stream.state("offline").await;
}

#[tokio::test]
async fn a_live_stream_beats_a_waiting_room_and_is_kept_to_its_end() {
    let stage = Stage::new("").await;
    let waiting = stage.ann.add(A, soon());
    waiting.say("early");
    let mut stream = stage.relay.api().stream("channel=@ann").await;
    assert_eq!(read(&mut stream, 2).await, ">a a:1=early");
    let live = stage.ann.live(B);
    live.say("one");
    assert_eq!(read(&mut stream, 2).await, ">b b:1=one");
    waiting.set_state(State::Live);
    waiting.say("meanwhile");
    waiting.wait_acknowledged().await;
    say_and_finish(&stage, &live, "two").await;
    assert_eq!(read(&mut stream, 3).await, "b:2=two >a a:2=meanwhile");
}

#[tokio::test]
async fn a_waiting_room_whose_stream_came_and_went_meanwhile_is_still_sent() {
    let stage = Stage::new("").await;
    stage.follow("@ann").await;
    let waiting = stage.ann.add(A, soon());
    stage.until_room(A, json!({"state": "upcoming"})).await;
    let live = stage.ann.live(B);
    stage.until_room(B, json!({"state": "live"})).await;
    let mut stream = stage.relay.api().stream("channel=@ann").await;
    say_and_finish(&stage, &waiting, "short").await;
    say_and_finish(&stage, &live, "long").await;
    assert_eq!(read(&mut stream, 4).await, ">b b:1=long >a a:1=short");
}

#[tokio::test]
async fn a_waiting_room_does_not_give_way_to_a_stream_that_has_no_chat() {
    let stage = Stage::new("").await;
    let waiting = stage.ann.add(A, soon());
    stage.ann.add(B, State::ChatDisabled);
    let mut stream = stage.relay.api().stream("channel=@ann").await;
    stage.checked().await;
    waiting.say("hello");
    assert_eq!(read(&mut stream, 2).await, ">a a:1=hello");
}

#[tokio::test]
async fn a_new_viewer_is_not_sent_streams_that_were_over_before_it_came() {
    let stage = Stage::new("").await;
    stage.follow("@ann").await;
    let waiting = stage.ann.add(A, soon());
    stage.until_room(A, json!({"state": "upcoming"})).await;
    say_and_finish(&stage, &stage.ann.live(B), "old").await;
    stage.checked().await;
    let mut stream = stage.relay.api().stream("channel=@ann").await;
    waiting.say("new");
    assert_eq!(read(&mut stream, 2).await, ">a a:1=new");
    waiting.finish();
    stage.ann.live(C).say("next");
    assert_eq!(read(&mut stream, 2).await, ">c c:1=next");
}

#[tokio::test]
async fn a_repair_does_not_hold_up_the_next_stream() {
    let stage = Stage::new("").await;
    let first = stage.ann.live(A);
    first.post_all(numbered(1..=100));
    stage.follow("@ann").await;
    first.wait_acknowledged().await;
    let repair = first.hold(Endpoint::Replay);
    first.finish();
    repair.wait_held(1).await;
    stage.ann.live(B).say("next");
    assert_eq!(read(&mut resume(&stage, A, 74).await, 4).await, ">a a:75=100 >b b:1=next");
}

#[tokio::test]
async fn a_position_in_no_stored_room_is_ignored_and_said_to_be() {
    let stage = Stage::new("").await;
    stage.ann.live(A);
    assert_has(&resume(&stage, B, 7).await.init().await, json!({"videoId": A, "reset": true}));
}
