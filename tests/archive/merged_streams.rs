//! Many chats on one connection: several videos, a channel's every stream, or all that is recorded.

use fake_youtube::{ALWAYS, Action, Author, Endpoint, Fault, State, Video};
use harness::Events;
use serde_json::json;

use crate::support::*;

/// The next messages: `a:2=x` is the message `x` with cursor 2 in the room `A`.
async fn read(stream: &mut Events, count: usize) -> String {
    let mut words = Vec::new();
    for frame in stream.messages(count).await {
        let id = frame.id.clone().unwrap();
        assert_eq!(id, format!("{}:{}", frame.text("videoId"), frame.data["cursor"]));
        words.push(format!("{}={}", &id[10..], frame.text("message")));
    }
    words.join(" ")
}

/// As an EventSource does.
async fn resume(setup: &Setup, query: &str, id: &str) -> Events {
    setup.relay.api().header("last-event-id", id).stream(query).await
}

async fn say(video: &Video, text: &str) {
    video.say(text);
    video.wait_acknowledged().await;
}

async fn say_and_finish(setup: &Setup, video: &Video, text: &str) {
    say(video, text).await;
    video.finish();
    setup.until_room(video.id(), json!({"complete": true})).await;
}

#[tokio::test]
async fn a_channel_crosses_streams_and_resumes_after_missing_a_whole_one() {
    let mut setup = Setup::new("").await;
    setup.follow("@ann").await;
    let mut stream = setup.relay.api().stream("channel=@ann").await;
    assert_eq!(stream.state("offline").await["channel"], "@ann");
    say_and_finish(&setup, &setup.ann.live(C), "one").await;
    assert_has(&stream.init().await, json!({"videoId": C, "channel": "@ann", "cursor": 0}));
    assert_eq!(read(&mut stream, 1).await, "c:1=one");
    stream.state("offline").await;
    let second = setup.ann.live(B);
    second.say("two");
    assert_eq!(read(&mut stream, 1).await, "b:1=two");
    drop(stream);

    say_and_finish(&setup, &second, "three").await;
    say_and_finish(&setup, &setup.ann.live(A), "four").await;
    setup.youtube.live("zzzzzzzzzzz").say("of another channel");
    setup.admin().stream("videoId=zzzzzzzzzzz").await.messages(1).await;
    let last = setup.ann.live("ddddddddddd");
    last.say("five");
    setup.restart("").await;
    let mut stream = resume(&setup, "channel=@ann", &format!("{B}:1")).await;
    assert_eq!(read(&mut stream, 3).await, "b:2=three a:1=four d:1=five");
    last.say("six");
    assert_eq!(read(&mut stream, 1).await, "d:2=six");
}

#[tokio::test]
async fn a_viewer_that_only_ever_saw_the_channel_offline_resumes_with_nothing_lost_or_repeated() {
    let setup = Setup::new("").await;
    setup.follow("@ann").await;
    for (video, expected) in [(A, "a:1=one"), (B, "b:1=one")] {
        setup.wait_for_channel_check().await;
        let offline = setup.relay.api().stream("channel=@ann").await.expect("status").await;
        assert_eq!(offline.text("state"), "offline");
        say_and_finish(&setup, &setup.ann.live(video), "one").await;
        assert_eq!(read(&mut resume(&setup, "channel=@ann", &offline.id.unwrap()).await, 1).await, expected);
    }
}

#[tokio::test]
async fn what_is_stored_is_resumed_while_youtube_is_down() {
    let mut setup = Setup::new("").await;
    setup.follow("@ann").await;
    say_and_finish(&setup, &setup.ann.live(A), "one").await;
    setup.youtube.fail(Endpoint::Any, ALWAYS, Fault::Blocked);
    setup.restart("").await;
    let mut stream = resume(&setup, "channel=@ann", &format!("{A}:0")).await;
    assert_eq!(read(&mut stream, 1).await, "a:1=one");
    assert_has(&stream.state("retrying").await, json!({"channel": "@ann", "code": "UPSTREAM_BLOCKED"}));
    setup.youtube.clear_faults();
    stream.state("offline").await;
}

#[tokio::test]
async fn a_channel_brings_its_simultaneous_streams_and_waiting_rooms_at_once() {
    let setup = Setup::new("").await;
    let waiting = setup.ann.add(A, soon());
    let landscape = setup.ann.live(B);
    setup.ann.add("ddddddddddd", State::ChatDisabled);
    let mut stream = setup.relay.api().stream("channel=@ann").await;
    let vertical = setup.ann.live(C);
    for (video, expected) in [(&vertical, "c:1"), (&waiting, "a:1"), (&landscape, "b:1"), (&vertical, "c:2")] {
        video.say("hi");
        assert_eq!(read(&mut stream, 1).await, format!("{expected}=hi"));
    }
    waiting.set_state(State::Live);
    assert_eq!(stream.state("live").await["videoId"], A);
}

#[tokio::test]
async fn a_new_viewer_gets_a_backfill_of_each_room_that_is_on_and_none_of_those_that_are_over() {
    let setup = Setup::new("").await;
    setup.follow("@ann").await;
    let rooms = [setup.ann.live(A), setup.ann.live(B)];
    let mut first = setup.relay.api().stream("channel=@ann").await;
    for (room, text) in [(0, "1"), (0, "2"), (1, "3"), (1, "4"), (1, "5"), (0, "6"), (1, "7")] {
        rooms[room].say(text);
        first.messages(1).await;
    }
    say_and_finish(&setup, &setup.ann.live(C), "over").await;
    let mut stream = setup.relay.api().stream("channel=@ann&backfill=2").await;
    assert_eq!(read(&mut stream, 4).await, "a:2=2 b:3=5 a:3=6 b:4=7");
    let mut bare = setup.relay.api().stream("channel=@ann&backfill=0").await;
    assert_has(&bare.init().await, json!({"videoId": A, "cursor": 3, "state": "live"}));
    rooms[1].say("new");
    assert_eq!([read(&mut stream, 1).await, read(&mut bare, 1).await], ["b:5=new"; 2]);
}

#[tokio::test]
async fn a_channel_brings_nothing_that_is_recovered_or_read_from_a_replay() {
    let setup = Setup::new("").await;
    let first = setup.ann.live(A);
    first.post_all(numbered(1..=100));
    setup.follow("@ann").await;
    first.wait_acknowledged().await;
    first.finish();
    setup.until_room(A, json!({"complete": true})).await;
    setup.read_replay(C, numbered(1..=3)).await;
    setup.ann.live(B).say("next");
    let mut stream = resume(&setup, "channel=@ann", &format!("{A}:74")).await;
    assert_eq!(read(&mut stream, 2).await, "a:75=100 b:1=next");
}

#[tokio::test]
async fn an_id_that_the_store_never_gave_out_is_ignored_and_said_to_be() {
    let setup = Setup::new("").await;
    setup.ann.live(A);
    for id in [&format!("{B}:7"), "at:99999"] {
        assert_has(&resume(&setup, "channel=@ann", id).await.init().await, json!({"videoId": A, "reset": true}));
    }
}

#[tokio::test]
async fn a_stream_of_videos_ends_when_all_have_and_one_that_fails_holds_up_no_other() {
    let setup = Setup::new("").await;
    let live = setup.youtube.live(A);
    setup.ann.add(B, State::Replay).post_all(numbered(1..=2));
    let mut stream = setup.relay.api().stream(&format!("videoId={A},{C}&videoId=https://youtu.be/{B}")).await;
    setup.until_room(B, json!({"complete": true})).await;
    say_and_finish(&setup, &live, "last").await;

    let events = stream.rest().await;
    let of = |event: &str| events.iter().filter(|frame| frame.event == event).map(|it| &it.data).collect::<Vec<_>>();
    assert_eq!(of("message").iter().map(|it| &it["message"]).collect::<Vec<_>>(), ["1", "2", "last"]);
    assert_eq!(of("status").iter().filter(|it| it["videoId"] == C && it["code"] == "VIDEO_NOT_FOUND").count(), 1);
    assert_has(of("status").last().unwrap(), json!({"videoId": A, "state": "ended"}));
    assert_eq!(events.last().unwrap().data, json!({"reason": "no more continuations"}));
}

#[tokio::test]
async fn if_every_target_fails_the_answer_is_the_first_ones_error() {
    let setup = Setup::new("").await;
    setup.ann.add(A, State::ChatDisabled);
    for (query, code) in [
        (format!("videoId={A},{B}"), "CHAT_UNAVAILABLE"),
        (format!("videoId={B},{A}&channel=@nobody"), "VIDEO_NOT_FOUND"),
        (format!("channel=@nobody&videoId={A}"), "CHANNEL_NOT_FOUND"),
    ] {
        let answer = setup.relay.api().get(&format!("/v1/stream?{query}")).await;
        assert_eq!((answer.status, &answer.json()["code"]), (404, &json!(code)), "{query}");
    }
    let many: Vec<_> = (0..101).map(|number| format!("{number:011}")).collect();
    assert_eq!(setup.relay.api().get(&format!("/v1/stream?videoId={}", many.join(","))).await.status, 400);
}

#[tokio::test]
async fn a_target_that_meets_a_limit_is_tried_again_and_the_stream_counts_as_one() {
    let youtube = fake_youtube::FakeYoutube::start().await;
    let videos = [youtube.live(A), youtube.live(B)];
    let flags = "--max-rooms 1 --max-client-streams 1 --follow-interval 40ms --limit start=1000/1s";
    let relay = harness::Relay::start(&youtube, flags).await;
    let mut stream = relay.api().stream(&format!("videoId={A},{B}")).await;
    let refused = stream.state("retrying").await;
    assert_eq!(refused["code"], "SERVER_BUSY");
    let (waiting, placed): (Vec<_>, Vec<_>) = videos.iter().partition(|video| refused["videoId"] == video.id());
    waiting[0].say("at last");
    placed[0].finish();
    assert_eq!(stream.texts(1).await, ["at last"]);
}

#[tokio::test]
async fn all_needs_a_bearer_token_brings_every_live_chat_and_starts_none() {
    let setup = Setup::new("").await;
    assert_eq!(setup.relay.api().get("/v1/stream?all=true").await.status, 401);
    let mut all = setup.admin().stream("all=true").await;
    let start = all.frame().await.unwrap().id.unwrap();
    setup.youtube.live(C).say("nobody asked for this one");
    setup.fill(B, counted(1..=3)).await;
    let video = setup.youtube.live(A);
    video.say("one");
    let _viewer = setup.relay.api().stream(&format!("videoId={A}")).await;
    assert_eq!(read(&mut all, 1).await, "a:1=one");
    assert_eq!(setup.relay.viewers(A), 1);
    video.finish();
    assert_eq!(all.state("ended").await["videoId"], A);
    assert_eq!(read(&mut setup.admin().stream(&format!("all=true&after={start}")).await, 1).await, "a:1=one");
}

#[tokio::test]
async fn every_stream_takes_the_filters_of_a_search_in_its_backfill_live_and_on_a_resume() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    let round = || {
        let ada = Action::text("hello").by(Author::new("@ada"));
        let removal = Action::delete(ada.id());
        [Action::text("CAFÉ"), ada, Action::text("rules").by(Author::new("@mo").moderator()), removal]
    };
    video.post_all(round().into_iter().take(3));
    for target in [format!("videoId={A}"), "channel=@ann".into()] {
        let mut witness = setup.relay.api().stream(&format!("{target}&backfill=0")).await;
        let cases: [(_, &[_]); 4] = [
            ("q=cafe&q=rules", &["CAFÉ", "rules"]),
            ("author=ADA", &["hello"]),
            ("roles=owner,moderator", &["rules"]),
            ("q=cafe&removals=true", &["CAFÉ", "<delete>"]),
        ];
        let mut streams = Vec::new();
        for (filter, _) in cases {
            let mut stream = setup.relay.api().stream(&format!("{target}&{filter}&backfill=0")).await;
            let start = stream.expect("init").await.id.unwrap();
            streams.push((stream, start));
        }
        let mut backfill = setup.relay.api().stream(&format!("{target}&q=cafe&backfill=1")).await;
        assert_eq!(backfill.texts(1).await, ["CAFÉ"]);
        video.post_all(round());
        witness.messages(4).await;
        for ((filter, expected), (mut live, start)) in cases.into_iter().zip(streams) {
            assert_eq!(live.texts(expected.len()).await, expected, "{target}&{filter}");
            let mut resumed = resume(&setup, &format!("{target}&{filter}"), &start).await;
            assert_eq!(resumed.texts(expected.len()).await, expected, "{target}&{filter}");
        }
    }
}
