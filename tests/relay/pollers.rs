//! One poller for each video, for as long as it is wanted, at a pace that suits the chat.

use std::{collections::HashSet, time::Duration};

use fake_youtube::{Action, Continuation, Endpoint, Fault, Purpose, State, Token};
use futures_util::future::join_all;

use crate::support::*;

#[tokio::test]
async fn two_hundred_first_viewers_cause_one_lookup_and_one_poller() {
    let setup = Setup::new("").await;
    setup.video.post_all(numbered(1..=3));
    let gate = setup.video.hold(Endpoint::Next);
    let api = setup.api();
    let all_have_come = async {
        setup.relay.wait_for_viewers(ID, 200).await;
        gate.open();
    };
    let (streams, ()) = tokio::join!(join_all((0..200).map(|_| api.stream(ROOM))), all_have_come);
    setup.video.say("4");
    for mut stream in streams {
        assert_eq!(stream.texts(4).await, numbers(1..=4));
    }
    let polls = setup.video.requests(Endpoint::LiveChat);
    let purposes = polls.iter().map(|poll| Token::decode(poll.token.as_deref().unwrap()).unwrap().purpose);
    let chains = purposes.filter(|purpose| !matches!(purpose, Purpose::After(_))).count();
    assert_eq!((setup.youtube.count(Endpoint::Next), chains), (1, 1));
}

#[tokio::test]
async fn a_poller_outlives_its_last_viewer_by_the_grace_period() {
    let setup = Setup::embedded("--poll-interval 1h").await;
    let state = async || setup.api().get(&format!("/v1/rooms/{ID}")).await.ok()["state"].clone();
    drop(setup.watch("").await);
    setup.relay.wait_for_viewers(ID, 0).await;
    jump_seconds(80).await;
    assert_ne!(state().await, "idle");
    jump_seconds(11).await;
    assert_eq!(state().await, "idle");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_viewer_who_arrives_as_the_grace_period_ends_is_served() {
    let setup = Setup::new("--grace 4ms --poll-interval 2ms").await;
    // Arrivals sweep across the moment at which the poller retires.
    for round in 0..60 {
        let mut stream = setup.watch(&format!("after={round}")).await;
        setup.video.say(&round.to_string());
        assert_eq!(stream.texts(1).await, [round.to_string()]);
        drop(stream);
        tokio::time::sleep(Duration::from_millis(round % 10)).await;
    }
    assert!(setup.video.count(Endpoint::Next) > 1, "the poller never retired");
}

#[tokio::test]
async fn a_stored_room_opens_at_once_while_youtube_hangs() {
    let mut setup = Setup::new("").await;
    setup.video.say("kept");
    setup.watch("").await;
    setup.restart().await;
    let gate = setup.youtube.hold(Endpoint::Any);
    let mut stream = setup.watch("").await;
    assert_eq!(stream.init().await["state"], "connecting");
    assert_eq!(stream.texts(1).await, ["kept"]);
    gate.open();
    assert_eq!(stream.expect("status").await.data, serde_json::json!({"state": "live"}));
}

#[tokio::test]
async fn every_kind_of_continuation_is_followed_without_waiting_for_its_timeout() {
    let setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    stream.init().await;
    for kind in [Continuation::Timed(600_000), Continuation::Invalidation] {
        setup.video.set(|video| video.continuation = kind);
        for fault in [Fault::Actions(vec![]), Fault::ReloadOnly, Fault::Hiccup] {
            setup.video.fail(Endpoint::LiveChat, 1, fault);
            setup.video.wait_faults_used().await;
            let id = setup.video.say("next");
            assert_eq!(stream.event().await.unwrap().data["id"], id);
        }
    }
}

#[tokio::test]
async fn polling_eases_to_five_intervals_on_a_quiet_chat_and_picks_up_again() {
    let setup = Setup::embedded("--poll-interval 1s").await;
    let mut stream = setup.watch("").await;
    // The clock moves in steps of an interval, each followed by a round trip that lets a poll through.
    let polls_in = async |seconds, is_busy: bool| {
        let before = setup.video.count(Endpoint::LiveChat);
        for _ in 0..seconds {
            if is_busy {
                setup.video.say("busy");
            }
            jump_seconds(1).await;
            for _ in 0..4 {
                setup.api().get("/healthz").await;
            }
        }
        setup.video.count(Endpoint::LiveChat) - before
    };
    polls_in(60, false).await;
    let quiet = polls_in(40, false).await;
    let busy = polls_in(40, true).await;
    assert!((6..=12).contains(&quiet) && busy > 2 * quiet, "{quiet} quiet polls, {busy} busy ones");
    assert_eq!(stream.texts(1).await, ["busy"]);
}

#[tokio::test]
async fn a_waiting_room_goes_live_on_the_same_stream() {
    let setup = Setup::new("--poll-interval 2ms").await;
    setup.video.set_state(State::upcoming_in(Duration::from_secs(3600)));
    setup.video.say("early");
    let mut stream = setup.watch("").await;
    assert_eq!(stream.init().await["state"], "upcoming");
    assert_eq!(stream.texts(1).await, ["early"]);
    setup.video.set_state(State::Live);
    assert_eq!(stream.event().await.unwrap().data["state"], "live");
    setup.video.say("on air");
    assert_eq!(stream.event().await.unwrap().data["message"], "on air");
}

#[tokio::test]
async fn polls_echo_the_visitor_and_ask_for_english() {
    let setup = Setup::new("").await;
    let _stream = setup.watch("").await;
    setup.video.wait_polls(2).await;
    let polls = setup.video.requests(Endpoint::LiveChat);
    let clients = polls.iter().map(|poll| &poll.body["context"]["client"]);
    let sent: HashSet<_> = clients.map(|client| (client["hl"].as_str(), client["visitorData"].as_str())).collect();
    assert_eq!(sent, [(Some("en"), Some(fake_youtube::VISITOR_DATA))].into());
}

#[tokio::test]
async fn a_token_that_answers_with_nothing_for_ever_is_replaced() {
    let setup = Setup::new("").await;
    let mut stream = setup.watch("").await;
    setup.video.say("heard");
    assert_eq!(stream.texts(1).await, ["heard"]);
    setup.video.deafen_tokens();
    setup.video.post_all(["one", "two"].map(Action::text));
    assert_eq!(stream.texts(2).await, ["one", "two"]);
    setup.video.say("three");
    assert_eq!(stream.texts(1).await, ["three"]);
}
