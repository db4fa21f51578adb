//! After a restart or an outage a `gap` is stored exactly when continuity cannot be shown.

use std::time::Duration;

use chatspool::store::Change;
use fake_youtube::{ALWAYS, Action, Endpoint, FakeYoutube, Fault, State, Video};
use harness::{Events, Relay, jump};

use crate::{VIDEO, id};

/// A watched room that holds two messages, whose polls reach back 150 messages and whose backlog holds 75.
struct Scene {
    youtube: FakeYoutube,
    video: Video,
    relay: Relay,
    stream: Events,
}

impl Scene {
    async fn new() -> Self {
        let youtube = FakeYoutube::start().await;
        let video = youtube.live(VIDEO);
        let relay = Relay::start(&youtube, "").await;
        video.set(|video| video.reach = 150);
        video.say("first");
        let mut stream = relay.api().stream(&format!("videoId={VIDEO}")).await;
        video.say("second");
        assert_eq!(stream.texts(2).await, ["first", "second"]);
        Self { youtube, video, relay, stream }
    }

    fn say(&self, name: &str, count: usize) -> Vec<String> {
        let texts: Vec<_> = (0..count).map(|number| format!("{name} {number}")).collect();
        self.video.post_all(texts.iter().map(|text| Action::text(text)));
        texts
    }

    async fn restart(&mut self) {
        self.relay.restart("").await;
        self.stream = self.relay.api().stream(&format!("videoId={VIDEO}&backfill=0")).await;
    }

    async fn cut_off(&mut self) {
        self.youtube.fail(Endpoint::Any, ALWAYS, Fault::Status(503));
        self.stream.state("retrying").await;
    }

    /// These come next, and nothing else.
    async fn expect(&mut self, texts: &[String]) {
        assert_eq!(self.stream.texts(texts.len()).await, texts);
        self.video.say("live again");
        assert_eq!(self.stream.texts(1).await, ["live again"]);
    }

    /// The types of what is still sent, and whether the room then counts as complete.
    async fn ending(&mut self) -> (Vec<String>, bool) {
        let frames = self.stream.rest().await;
        assert_eq!(frames.last().unwrap().event, "end");
        let types = frames.iter().filter(|frame| frame.event == "message").map(|frame| frame.text("type").into());
        (types.collect(), self.relay.log().room(id(VIDEO)).await.unwrap().complete)
    }
}

/// A gap, and the last `count` of the texts.
fn gap_and_last(count: usize, texts: &[String]) -> Vec<String> {
    [&["<gap>".into()], &texts[texts.len() - count..]].concat()
}

#[tokio::test]
async fn a_restart_leaves_a_gap_only_if_neither_the_saved_token_nor_a_backlog_reaches_back() {
    for (missed, expired, kept) in
        [(0, false, 0), (149, false, 149), (200, false, 150), (0, true, 0), (74, true, 74), (100, true, 75)]
    {
        let mut scene = Scene::new().await;
        scene.relay.stop().await;
        let said = scene.say("missed", missed);
        if expired {
            scene.video.expire_tokens();
        }
        scene.restart().await;
        scene.expect(&if kept == missed { said } else { gap_and_last(kept, &said) }).await;
    }
}

#[tokio::test]
async fn an_outage_long_or_short_leaves_a_gap_only_if_more_was_said_than_a_poll_brings() {
    for (seconds, missed) in [(0, 100), (0, 400), (60, 100), (60, 400)] {
        let mut scene = Scene::new().await;
        scene.cut_off().await;
        let said = scene.say("missed", missed);
        jump(Duration::from_secs(seconds)).await;
        scene.youtube.clear_faults();
        scene.expect(&if missed < 150 { said } else { gap_and_last(150, &said) }).await;
    }
}

#[tokio::test]
async fn a_slow_poll_that_comes_back_full_leaves_a_gap_unless_it_is_shown_to_be_whole() {
    for reach in [150, usize::MAX] {
        let mut scene = Scene::new().await;
        scene.video.set(|video| video.reach = reach);
        let gate = scene.video.hold(Endpoint::LiveChat);
        gate.wait_held(1).await;
        let said = scene.say("burst", 200);
        jump(Duration::from_secs(5)).await;
        gate.open();
        scene.expect(&if reach == 150 { gap_and_last(150, &said) } else { said }).await;
    }
}

#[tokio::test]
async fn each_of_two_holes_gets_its_own_gap_that_says_when() {
    let mut scene = Scene::new().await;
    scene.relay.stop().await;
    let early = scene.say("early", 200);
    let gate = scene.video.hold(Endpoint::Next);
    scene.restart().await;
    gate.wait_held(1).await;
    let late = scene.say("late", 200);
    gate.open();
    scene.expect(&[gap_and_last(150, &early), gap_and_last(150, &late)].concat()).await;

    let all = scene.relay.api().stream(&format!("videoId={VIDEO}&after=0")).await.messages(155).await;
    for at in [2, 153] {
        assert_eq!(all[at].data["gap"]["from"], all[at - 1].data["timestamp"]);
        assert_eq!(all[at].data["gap"]["to"], all[at + 1].data["timestamp"]);
    }
}

#[tokio::test]
async fn a_known_room_opens_at_once_while_youtube_is_down_and_carries_on_by_itself() {
    let mut scene = Scene::new().await;
    scene.relay.restart("").await;
    let gate = scene.youtube.hold(Endpoint::Any);
    scene.youtube.fail(Endpoint::Any, ALWAYS, Fault::Reset);
    scene.stream = scene.relay.api().stream(&format!("videoId={VIDEO}")).await;
    assert_eq!(scene.stream.texts(2).await, ["first", "second"]);
    gate.open();
    assert_eq!(scene.stream.state("retrying").await["code"], "UPSTREAM_ERROR");
    let said = scene.say("missed", 3);
    scene.youtube.clear_faults();
    scene.expect(&said).await;
}

#[tokio::test]
async fn a_room_is_complete_only_if_its_end_was_seen() {
    let mut watched = Scene::new().await;
    watched.video.finish();
    assert_eq!(watched.ending().await, (vec![], true));

    for (expired, expected) in [(false, (vec!["chat".into()], true)), (true, (vec!["gap".into()], false))] {
        let mut scene = Scene::new().await;
        scene.relay.stop().await;
        scene.say("last words", 1);
        // With a replay, the viewer would have the room repaired.
        scene.video.set_state(State::Processing);
        if expired {
            scene.video.expire_tokens();
        }
        scene.restart().await;
        assert_eq!(scene.ending().await, expected);
    }
}

#[tokio::test]
async fn what_looked_like_the_end_and_could_not_be_confirmed_in_time_leaves_a_gap() {
    for (times, fault) in [(3, Fault::Hiccup), (1, Fault::Status(400))] {
        let mut scene = Scene::new().await;
        let gate = scene.video.hold(Endpoint::Next);
        scene.video.fail(Endpoint::LiveChat, times, fault);
        gate.wait_held(1).await;
        scene.say("missed", 5);
        jump(Duration::from_secs(60)).await;
        scene.video.finish();
        gate.open();
        assert_eq!(scene.ending().await, (vec!["gap".into()], false));
    }
}

#[tokio::test]
async fn removed_messages_do_not_come_back_and_an_old_timestamp_costs_no_new_one() {
    let mut scene = Scene::new().await;
    scene.relay.log().commit(Change::removing(id(VIDEO), 2)).await.unwrap();
    scene.relay.stop().await;
    scene.video.expire_tokens();
    let said = scene.say("missed", 1);
    scene.restart().await;
    scene.expect(&said).await;

    scene.video.post_all([Action::text("neighbour"), Action::text("stamped long ago").at(1_000_000_000_000_000)]);
    scene.expect(&["neighbour".into(), "stamped long ago".into()]).await;
}

#[tokio::test]
async fn a_saved_token_that_serves_two_restarts_brings_nothing_twice() {
    let mut scene = Scene::new().await;
    scene.video.set(|video| video.reach = usize::MAX);
    for count in [4000, 1, 1] {
        scene.relay.stop().await;
        let said = scene.say(&format!("one of {count}"), count);
        scene.restart().await;
        assert_eq!(scene.stream.texts(count).await, said);
    }
}

#[tokio::test]
async fn a_chat_that_only_ever_asks_for_a_reload_is_a_fault_that_is_backed_off_from() {
    let mut scene = Scene::new().await;
    scene.video.fail(Endpoint::LiveChat, ALWAYS, Fault::ReloadOnly);
    scene.stream.state("retrying").await;
    let said = scene.say("missed", 2);
    scene.video.clear_faults();
    scene.expect(&said).await;
}

#[tokio::test]
async fn a_restart_before_anyone_has_written_leaves_no_gap() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let mut relay = Relay::start(&youtube, "").await;
    video.post(Action::pin(Action::text("starting soon")));
    assert_eq!(relay.api().stream(&format!("videoId={VIDEO}")).await.texts(1).await, ["<pin>"]);
    relay.stop().await;
    video.say("first");
    relay.restart("").await;
    assert_eq!(relay.api().stream(&format!("videoId={VIDEO}&after=1")).await.texts(1).await, ["first"]);
}

#[tokio::test]
async fn a_large_import_does_not_make_a_live_room_forget_where_it_was() {
    let mut scene = Scene::new().await;
    scene.relay.restart("").await;
    let line =
        |id| format!(r#"{{"type":"chat","id":"{id}","timestamp":"2020-01-01T00:00:00Z","author":"","message":""}}"#);
    let file = (0..40_000).map(line).collect::<Vec<_>>().join("\n");
    let report = scene.relay.admin().send("POST", &format!("/v1/rooms/{VIDEO}/import"), file).await.ok();
    assert_eq!(report["added"], 40_000);
    scene.restart().await;
    scene.expect(&[]).await;
}
