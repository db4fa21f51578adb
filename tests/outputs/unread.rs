//! Streams whose chat cannot be read are announced like any other.

use fake_youtube::{DEFAULT_CHANNEL, Endpoint, FakeYoutube, State};
use harness::Relay;
use serde_json::json;

use crate::{receiver::Receiver, support::*};

const FLAGS: &str = "--limit read=off --follow-interval 100ms";

async fn start(youtube: &FakeYoutube, flags: &str, targets: &[&str]) -> (Relay, Receiver) {
    let relay = Relay::start(youtube, flags).await;
    let receiver = Receiver::start().await;
    let settings = json!({ "url": receiver.url(), "events": ["live", "ended", "chat"], "targets": targets });
    put(&relay.admin(), "hook", settings).await;
    (relay, receiver)
}

async fn assert_nothing_more(relay: &Relay, receiver: &Receiver) {
    listed_with(&relay.admin(), "behind", 0).await;
    assert!(receiver.has_nothing_more());
}

#[tokio::test]
async fn live_and_ended_come_once_across_restarts_and_no_room_is_made() {
    for state in [State::ChatDisabled, State::MembersOnly] {
        for target in [DEFAULT_CHANNEL, VIDEO] {
            let youtube = FakeYoutube::start().await;
            let video = youtube.add(VIDEO, state);
            let (mut relay, mut receiver) = start(&youtube, FLAGS, &[target]).await;
            let live = receiver.next().await.body;
            assert_eq!([&live["type"], &live["data"]["state"]], ["stream.live", "live"], "{state:?} {target}");
            assert_eq!(live["data"]["title"], format!("Stream {VIDEO}"));
            assert_eq!(live["data"]["channelId"], video.channel_id());

            relay.restart(FLAGS).await;
            youtube.wait_answers(Endpoint::Any, 4).await;
            assert_nothing_more(&relay, &receiver).await;
            assert_eq!(relay.admin().get("/v1/rooms").await.ok()["total"], 0);
            relay.api().get(&format!("/v1/rooms/{VIDEO}")).await.assert_error(404, "NOT_FOUND");

            video.set_state(State::ReplayOff);
            let ended = receiver.next().await.body;
            assert_eq!([&ended["type"], &ended["data"]["state"]], ["stream.ended", "ended"]);
            relay.restart(FLAGS).await;
            youtube.wait_answers(Endpoint::Any, 2).await;
            assert_nothing_more(&relay, &receiver).await;
        }
    }
}

#[tokio::test]
async fn one_that_ends_and_is_hidden_while_the_server_is_down_has_ended() {
    for state in [State::ChatDisabled, State::MembersOnly] {
        let youtube = FakeYoutube::start().await;
        let video = youtube.add(VIDEO, state);
        let (mut relay, mut receiver) = start(&youtube, FLAGS, &[DEFAULT_CHANNEL]).await;
        assert_eq!(receiver.events(1).await, ["stream.live"]);
        relay.stop().await;
        video.set_state(State::Private);
        relay.restart(FLAGS).await;
        assert_eq!(receiver.events(1).await, ["stream.ended"]);
    }
}

#[tokio::test]
async fn a_stream_neither_begins_nor_ends_when_its_chat_opens_or_closes() {
    for closed in [State::ChatDisabled, State::MembersOnly] {
        let youtube = FakeYoutube::start().await;
        let video = youtube.add(VIDEO, closed);
        let (relay, mut receiver) = start(&youtube, FLAGS, &[VIDEO]).await;
        assert_eq!(receiver.events(1).await, ["stream.live"]);
        video.set_state(State::Live);
        video.say("open to all");
        assert_eq!(receiver.events(1).await, ["open to all"]);

        let mut stranger = relay.api().stream(&format!("videoId={VIDEO}")).await;
        video.set_state(closed);
        stranger.rest().await;
        video.wait_answers(Endpoint::Next, 2).await;
        assert_nothing_more(&relay, &receiver).await;
        video.set_state(State::ReplayOff);
        assert_eq!(receiver.events(1).await, ["stream.ended"]);
    }
}

#[tokio::test]
async fn a_channels_stream_for_members_costs_no_request_and_stays_hidden_from_strangers() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::MembersOnly);
    let (relay, mut receiver) = start(&youtube, FLAGS, &[DEFAULT_CHANNEL]).await;
    let mut stranger = relay.api().stream(&format!("channel={DEFAULT_CHANNEL}")).await;
    assert_eq!(receiver.events(1).await, ["stream.live"]);
    video.set_state(State::ReplayOff);
    video.set(|video| video.members_only = true);
    assert_eq!(receiver.events(1).await, ["stream.ended"]);
    assert_eq!(video.count(Endpoint::Next), 0);

    youtube.live(OTHER);
    loop {
        let frame = stranger.event().await.unwrap();
        assert!(!frame.data.to_string().contains(VIDEO), "{frame:?}");
        if frame.event == "init" {
            break;
        }
    }
}

#[tokio::test]
async fn its_replay_is_read_though_it_was_announced_with_no_room() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::ChatDisabled);
    let (mut relay, mut receiver) = start(&youtube, FLAGS, &[DEFAULT_CHANNEL]).await;
    assert_eq!(receiver.events(1).await, ["stream.live"]);
    relay.stop().await;
    video.say("said while the server was down");
    video.finish();
    relay.restart(FLAGS).await;
    assert_eq!(receiver.events(1).await, ["stream.ended"]);
    video.wait_replay_read(1).await;
}

#[tokio::test]
async fn a_stream_that_finds_no_place_is_announced() {
    let youtube = FakeYoutube::start().await;
    let videos = [VIDEO, OTHER].map(|id| youtube.live(id));
    let (_relay, mut receiver) = start(&youtube, &format!("{FLAGS} --max-rooms 1"), &[VIDEO, OTHER]).await;
    assert_eq!(receiver.events(2).await, ["stream.live"; 2]);
    videos.iter().for_each(|video| video.finish());
    assert_eq!(receiver.events(2).await, ["stream.ended"; 2]);
}
