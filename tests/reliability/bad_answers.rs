//! Whatever YouTube answers, no other room is touched and nothing is lost.

use std::time::Duration;

use fake_youtube::{ALWAYS, Action, Endpoint, FakeYoutube, Fault, State};
use harness::{Relay, jump};

use crate::{OTHER, VIDEO};

#[tokio::test]
async fn a_bad_answer_is_retried_and_touches_no_other_room() {
    let youtube = FakeYoutube::start().await;
    let troubled = youtube.live(VIDEO);
    let healthy = youtube.live(OTHER);
    let relay = Relay::start(&youtube, "").await;
    let mut troubled_stream = relay.api().stream(&format!("videoId={VIDEO}")).await;
    let mut healthy_stream = relay.api().stream(&format!("videoId={OTHER}")).await;
    for (fault, code) in [
        (Fault::Hang, "UPSTREAM_TIMEOUT"),
        (Fault::Trickle { bytes: 1, every: Duration::from_millis(500) }, "UPSTREAM_TIMEOUT"),
        (Fault::CutShort, "UPSTREAM_ERROR"),
        (Fault::Reset, "UPSTREAM_ERROR"),
        (Fault::NotJson, "UPSTREAM_CHANGED"),
        (Fault::json(r#"{"continuationContents":{"liveChatContinuation":{"actions":[{"#), "UPSTREAM_CHANGED"),
        (Fault::GzipBomb(1024), "UPSTREAM_CHANGED"),
    ] {
        let text = format!("{fault:?}");
        let polls = troubled.count(Endpoint::LiveChat);
        troubled.fail(Endpoint::LiveChat, ALWAYS, fault);
        troubled.say(&text);
        troubled.wait_count(Endpoint::LiveChat, polls + 1).await;
        healthy.say(&text);
        assert_eq!(healthy_stream.texts(1).await, [&*text]);
        if code == "UPSTREAM_TIMEOUT" {
            jump(Duration::from_secs(8)).await;
        }
        assert_eq!(troubled_stream.state("retrying").await["code"], code, "{text}");
        troubled.clear_faults();
        jump(Duration::from_secs(8)).await;
        assert_eq!(troubled_stream.texts(1).await, [text]);
        troubled.wait_acknowledged().await;
    }
}

#[tokio::test]
async fn deep_nesting_overflows_no_stack_and_costs_no_message() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    let mut stream = relay.api().stream(&format!("videoId={VIDEO}&types=chat")).await;
    for depth in [100, 200_000] {
        video.say("before");
        assert_eq!(stream.texts(1).await, ["before"]);
        video.fail(Endpoint::LiveChat, 1, Fault::Nested(depth));
        video.say("next");
        assert_eq!(stream.texts(1).await, ["next"]);
    }
}

#[tokio::test]
async fn a_replay_page_that_repeats_for_ever_ends_the_room_with_a_gap() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::Replay);
    let relay = Relay::start(&youtube, "").await;
    video.set(|video| {
        video.replay_page = 2;
        video.replay_repeats_page = Some(1);
    });
    video.post_all(["a", "b", "c", "d", "e", "f"].map(Action::text));
    let mut stream = relay.api().stream(&format!("videoId={VIDEO}")).await;
    assert_eq!(stream.texts(5).await, ["a", "b", "c", "d", "<gap>"]);
    stream.expect("end").await;
    assert!(video.count(Endpoint::Replay) < 30);
}
