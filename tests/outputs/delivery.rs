//! What is sent, and what is not.

use std::time::Duration;

use chatspool::{
    demand::Demand,
    model::RoomState,
    store::{QuotaRow, RowChange},
};
use fake_youtube::{Action, Author, DEFAULT_CHANNEL, Endpoint, FakeYoutube, State};
use harness::{Relay, wait_until};
use serde_json::json;

use crate::{
    receiver::{Receiver, Reply},
    support::*,
};

#[tokio::test]
async fn a_stream_is_announced_once_it_is_on_air_and_by_default_only_payments_follow() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.add(VIDEO, State::upcoming_in(Duration::from_secs(60)));
    let relay = Relay::start(&youtube, "--follow-interval 1s").await;
    let mut receiver = Receiver::start().await;
    put(&relay.admin(), "hook", json!({ "url": receiver.url(), "targets": [DEFAULT_CHANNEL] })).await;

    video.post_all([Action::text("first!"), Action::super_chat("$5.00", "early")]);
    let paid = receiver.next().await;
    assert_eq!(paid.body["type"], "chat.messages");
    assert_eq!(paid.events(), ["early"]);
    let message = &paid.body["data"]["messages"][0];
    assert_eq!((&message["videoId"], &message["cursor"]), (&json!(VIDEO), &json!(2)));
    assert_eq!(message["amount"]["micros"], 5_000_000);
    assert_eq!(paid.target, "/hunter2?key=hunter2");
    assert_eq!(paid.headers["authorization"], "Basic dXNlcjpodW50ZXIy");

    video.set_state(State::Live);
    let live = receiver.next().await.body;
    assert_eq!((&live["type"], &live["data"]["videoId"]), (&json!("stream.live"), &json!(VIDEO)));
    assert_eq!(live["data"]["channelId"], video.channel_id());
    video.finish();
    assert_eq!(receiver.events(1).await, ["stream.ended"]);
}

#[tokio::test]
async fn an_output_starts_when_it_is_made() {
    let youtube = FakeYoutube::start().await;
    let [recorded, new] = [VIDEO, OTHER].map(|id| youtube.live(id));
    let relay = Relay::start(&youtube, "").await;
    let mut receiver = Receiver::start().await;
    new.say("in the backlog");
    relay.admin().follow(VIDEO).await;
    recorded.say("stored already");
    recorded.wait_acknowledged().await;

    let settings = json!({ "url": receiver.url(), "events": "live,chat", "targets": [VIDEO, OTHER] });
    put(&relay.admin(), "hook", settings).await;
    assert_eq!(receiver.next().await.body["data"]["videoId"], OTHER);
    recorded.say("one");
    assert_eq!(receiver.events(1).await, ["one"]);
    new.say("two");
    assert_eq!(receiver.events(1).await, ["two"]);
}

#[tokio::test]
async fn a_clean_restart_repeats_nothing_even_with_a_delivery_under_way() {
    let Setup { video, mut relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    for round in 0..3 {
        receiver.set(Reply::Silent);
        video.say(&format!("before {round}"));
        assert_eq!(receiver.next().await.events(), [format!("before {round}")]);
        // The stop has begun by the time that the answer is let go.
        tokio::join!(biased; relay.stop(), async { receiver.set(Reply::Status(200)) });
        video.say(&format!("while down {round}"));
        relay.restart("").await;
        assert_eq!(receiver.events(1).await, [format!("while down {round}")]);
    }
    video.finish();
    assert_eq!(receiver.events(1).await, ["stream.ended"]);
    listed_with(&relay.admin(), "behind", 0).await;
    relay.restart("").await;
    relay.admin().send("POST", "/v1/outputs/hook/test", "").await.ok();
    assert_eq!(receiver.events(1).await, ["output.test"]);
    assert_eq!(listed_with(&relay.admin(), "state", "ok").await["behind"], 0);
    assert!(receiver.has_nothing_more());
}

#[tokio::test]
async fn without_targets_it_sends_the_owners_live_chat_and_no_strangers_replay_or_import() {
    let youtube = FakeYoutube::start().await;
    let [owners, strangers] = [VIDEO, OTHER].map(|id| youtube.live(id));
    let relay = Relay::start(&youtube, "").await;
    let mut receiver = Receiver::start().await;
    put(&relay.admin(), "hook", json!({ "url": receiver.url(), "events": ["live", "ended", "chat"] })).await;

    let mut stream = relay.api().stream(&format!("videoId={OTHER}")).await;
    strangers.say("a stranger's");
    stream.texts(1).await;
    youtube.add("ccccccccccc", State::Replay).say("replayed");
    relay.admin().stream("videoId=ccccccccccc").await.texts(1).await;
    let export = relay.admin().get("/v1/rooms/ccccccccccc/export").await;
    relay.admin().import("ddddddddddd", export.text().replace("ccccccccccc", "ddddddddddd")).await.ok();

    let _stream = relay.admin().stream(&format!("videoId={VIDEO}")).await;
    owners.say("the owner's");
    assert_eq!(receiver.events(2).await, ["stream.live", "the owner's"]);
}

#[tokio::test]
async fn filters_choose_messages_and_leave_announcements_alone() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    let mut settings = chat_of_video(&receiver);
    settings["q"] = json!(["!roll", "!so"]);
    settings["roles"] = json!(["moderator"]);
    put(&relay.admin(), "hook", settings).await;
    let by_moderator = |text| Action::text(text).by(Author::new("@mod").moderator());
    video.post_all([Action::text("!roll"), by_moderator("hello"), by_moderator("!ROLL 6"), by_moderator("!so @x")]);
    video.wait_acknowledged().await;
    video.finish();
    assert_eq!(receiver.events(3).await, ["!ROLL 6", "!so @x", "stream.ended"]);
}

#[tokio::test]
async fn targets_are_recorded_like_follows_but_are_none() {
    let Setup { video, relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    let admin = relay.admin();
    let follow = format!("/v1/follows/{VIDEO}");
    assert_eq!(admin.get("/v1/follows").await.ok()["follows"], json!([]));
    admin.send("DELETE", &follow, "").await.assert_error(404, "NOT_FOUND");
    admin.send("PUT", &follow, "").await.ok();
    admin.send("DELETE", &follow, "").await.ok();
    video.say("still recorded");
    assert_eq!(receiver.events(1).await, ["still recorded"]);

    admin.send("DELETE", "/v1/outputs/hook", "").await.ok();
    let is_idle = async || admin.get(&format!("/v1/rooms/{VIDEO}")).await.ok()["state"] == "idle";
    wait_until("recording to stop", is_idle).await;
}

#[tokio::test]
async fn a_deleted_room_that_comes_back_is_not_announced_again_and_one_that_has_ended_stays_deleted() {
    let Setup { video, mut relay, mut receiver, youtube: _youtube } = Setup::new("").await;
    let room = format!("/v1/rooms/{VIDEO}");
    video.say("once");
    assert_eq!(receiver.events(1).await, ["once"]);
    relay.admin().send("DELETE", &room, "").await.ok();
    video.say("back");
    assert_eq!(receiver.events(1).await, ["back"]);
    video.finish();
    assert_eq!(receiver.events(1).await, ["stream.ended"]);

    relay.admin().send("DELETE", &room, "").await.ok();
    relay.stop().await;
    let looked_up = video.wait_answers(Endpoint::Any, 1);
    relay.restart("").await;
    looked_up.await;
    let recorder = &relay.server().services().recorder;
    let activity = || recorder.activity(VIDEO.parse().unwrap()).unwrap_or_default();
    wait_until("the room to rest", async || activity().status.state == RoomState::Idle).await;
    relay.admin().get(&room).await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_deferred_row_causes_no_commit_and_is_stored_with_the_next_or_at_a_stop() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, "").await;
    let commits = relay.server().services().store.stats().commits.clone();
    let before = commits.get();
    let stored = async |relay: &Relay| relay.log().row::<QuotaRow>("9999-01-01 x").await.unwrap();
    for count in 1..=3 {
        relay.log().defer_row(RowChange::put("9999-01-01 x", &QuotaRow(count)));
    }
    // The writer takes its commands in order.
    relay.server().services().store.verify().await.unwrap();
    assert_eq!(stored(&relay).await, None);
    relay.log().change_rows(vec![RowChange::put("9999-01-01 y", &QuotaRow(1))]).await.unwrap();
    assert_eq!((stored(&relay).await, commits.get()), (Some(QuotaRow(3)), before + 1));

    relay.log().defer_row(RowChange::put("9999-01-01 x", &QuotaRow(4)));
    relay.restart("").await;
    assert_eq!(stored(&relay).await, Some(QuotaRow(4)));
}

#[tokio::test]
async fn a_followed_channels_stream_is_announced_though_a_stranger_opens_it_before_the_follow_finds_it() {
    let youtube = FakeYoutube::start().await;
    let channel = youtube.channel("@ann");
    let relay = Relay::start(&youtube, "--follow @ann --follow-interval 1h").await;
    let state = async || relay.admin().get("/v1/follows").await.ok()["follows"][0]["state"].take();
    wait_until("the first check", async || state().await == "waiting").await;
    let mut receiver = Receiver::start().await;
    put(&relay.admin(), "hook", json!({ "url": receiver.url(), "events": ["live", "chat"] })).await;

    youtube.live(OTHER).say("of a channel that nobody follows");
    relay.api().stream(&format!("videoId={OTHER}")).await.messages(1).await;
    let video = channel.live(VIDEO);
    let _stranger = relay.api().stream(&format!("videoId={VIDEO}")).await;
    video.say("first");
    assert_eq!(receiver.events(2).await, ["stream.live", "first"]);
}
