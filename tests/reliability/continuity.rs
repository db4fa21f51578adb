//! After a restart or an outage a `gap` is stored exactly when continuity cannot be shown.

use std::time::Duration;

use chatspool::store::Change;
use fake_youtube::{ALWAYS, Action, Endpoint, FakeYoutube, Fault, State, Video};
use harness::{Events, Relay, jump};

use crate::{VIDEO, id};

/// A watched room that holds two messages, whose polls reach back 150 messages and whose backlog holds 75.
struct Setup {
    youtube: FakeYoutube,
    video: Video,
    relay: Relay,
    stream: Events,
}

impl Setup {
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
        let mut setup = Setup::new().await;
        setup.relay.stop().await;
        let said = setup.say("missed", missed);
        if expired {
            setup.video.expire_tokens();
        }
        setup.restart().await;
        setup.expect(&if kept == missed { said } else { gap_and_last(kept, &said) }).await;
    }
}

#[tokio::test]
async fn an_outage_long_or_short_leaves_a_gap_only_if_more_was_said_than_a_poll_brings() {
    for (seconds, missed) in [(0, 100), (0, 400), (60, 100), (60, 400)] {
        let mut setup = Setup::new().await;
        setup.cut_off().await;
        let said = setup.say("missed", missed);
        jump(Duration::from_secs(seconds)).await;
        setup.youtube.clear_faults();
        setup.expect(&if missed < 150 { said } else { gap_and_last(150, &said) }).await;
    }
}

#[tokio::test]
async fn a_slow_poll_that_comes_back_full_leaves_a_gap_unless_it_is_shown_to_be_whole() {
    for reach in [150, usize::MAX] {
        let mut setup = Setup::new().await;
        setup.video.set(|video| video.reach = reach);
        let gate = setup.video.hold(Endpoint::LiveChat);
        gate.wait_held(1).await;
        let said = setup.say("burst", 200);
        jump(Duration::from_secs(5)).await;
        gate.open();
        setup.expect(&if reach == 150 { gap_and_last(150, &said) } else { said }).await;
    }
}

#[tokio::test]
async fn each_of_two_holes_gets_its_own_gap_that_says_when() {
    let mut setup = Setup::new().await;
    setup.relay.stop().await;
    let early = setup.say("early", 200);
    let gate = setup.video.hold(Endpoint::Next);
    setup.restart().await;
    gate.wait_held(1).await;
    let late = setup.say("late", 200);
    gate.open();
    setup.expect(&[gap_and_last(150, &early), gap_and_last(150, &late)].concat()).await;

    let all = setup.relay.api().stream(&format!("videoId={VIDEO}&after=0")).await.messages(155).await;
    for at in [2, 153] {
        assert_eq!(all[at].data["gap"]["from"], all[at - 1].data["timestamp"]);
        assert_eq!(all[at].data["gap"]["to"], all[at + 1].data["timestamp"]);
    }
}

#[tokio::test]
async fn a_known_room_opens_at_once_while_youtube_is_down_and_carries_on_by_itself() {
    let mut setup = Setup::new().await;
    setup.relay.restart("").await;
    let gate = setup.youtube.hold(Endpoint::Any);
    setup.youtube.fail(Endpoint::Any, ALWAYS, Fault::Reset);
    setup.stream = setup.relay.api().stream(&format!("videoId={VIDEO}")).await;
    assert_eq!(setup.stream.texts(2).await, ["first", "second"]);
    gate.open();
    assert_eq!(setup.stream.state("retrying").await["code"], "UPSTREAM_ERROR");
    let said = setup.say("missed", 3);
    setup.youtube.clear_faults();
    setup.expect(&said).await;
}

#[tokio::test]
async fn a_room_is_complete_only_if_its_end_was_seen() {
    let mut watched = Setup::new().await;
    watched.video.finish();
    assert_eq!(watched.ending().await, (vec![], true));

    for (expired, expected) in [(false, (vec!["chat".into()], true)), (true, (vec!["gap".into()], false))] {
        let mut setup = Setup::new().await;
        setup.relay.stop().await;
        setup.say("last words", 1);
        // With a replay, the viewer would have the room repaired.
        setup.video.set_state(State::Processing);
        if expired {
            setup.video.expire_tokens();
        }
        setup.restart().await;
        assert_eq!(setup.ending().await, expected);
    }
}

#[tokio::test]
async fn what_looked_like_the_end_and_could_not_be_confirmed_in_time_leaves_a_gap() {
    for (times, fault) in [(3, Fault::Hiccup), (1, Fault::Status(400))] {
        let mut setup = Setup::new().await;
        let gate = setup.video.hold(Endpoint::Next);
        setup.video.fail(Endpoint::LiveChat, times, fault);
        gate.wait_held(1).await;
        setup.say("missed", 5);
        jump(Duration::from_secs(60)).await;
        setup.video.finish();
        gate.open();
        assert_eq!(setup.ending().await, (vec!["gap".into()], false));
    }
}

#[tokio::test]
async fn removed_messages_do_not_come_back_and_an_old_timestamp_costs_no_new_one() {
    let mut setup = Setup::new().await;
    setup.relay.log().commit(Change::removing(id(VIDEO), 2)).await.unwrap();
    setup.relay.stop().await;
    setup.video.expire_tokens();
    let said = setup.say("missed", 1);
    setup.restart().await;
    setup.expect(&said).await;

    setup.video.post_all([Action::text("neighbour"), Action::text("stamped long ago").at(1_000_000_000_000_000)]);
    setup.expect(&["neighbour".into(), "stamped long ago".into()]).await;
}

#[tokio::test]
async fn a_saved_token_that_serves_two_restarts_brings_nothing_twice() {
    let mut setup = Setup::new().await;
    setup.video.set(|video| video.reach = usize::MAX);
    for count in [4000, 1, 1] {
        setup.relay.stop().await;
        let said = setup.say(&format!("one of {count}"), count);
        setup.restart().await;
        assert_eq!(setup.stream.texts(count).await, said);
    }
}

#[tokio::test]
async fn a_chat_that_only_ever_asks_for_a_reload_is_a_fault_that_is_backed_off_from() {
    let mut setup = Setup::new().await;
    setup.video.fail(Endpoint::LiveChat, ALWAYS, Fault::ReloadOnly);
    setup.stream.state("retrying").await;
    let said = setup.say("missed", 2);
    setup.video.clear_faults();
    setup.expect(&said).await;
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
    let mut setup = Setup::new().await;
    setup.relay.restart("").await;
    let line =
        |id| format!(r#"{{"type":"chat","id":"{id}","timestamp":"2020-01-01T00:00:00Z","author":"","message":""}}"#);
    let file = (0..40_000).map(line).collect::<Vec<_>>().join("\n");
    let report = setup.relay.admin().import(VIDEO, file).await.ok();
    assert_eq!(report["added"], 40_000);
    setup.restart().await;
    setup.expect(&[]).await;
}
