//! A room ends when its chat does, and only then.

use fake_youtube::{ALWAYS, Ending, Endpoint, Fault, State, Video};
use harness::wait_until;

use crate::support::*;

#[tokio::test]
async fn every_form_of_the_end_is_confirmed_by_a_lookup_and_gives_its_reason() {
    for (state, ending, reason) in [
        (State::Replay, Ending::Empty, FINISHED),
        (State::Replay, Ending::Disabled, FINISHED),
        (State::Replay, Ending::Unavailable, FINISHED),
        (State::Replay, Ending::NoContinuations, FINISHED),
        (State::Replay, Ending::BadRequest, FINISHED),
        (State::Replay, Ending::Never, FINISHED),
        (State::Processing, Ending::Empty, FINISHED),
        (State::ReplayOff, Ending::Empty, FINISHED),
        // The lookup says no more of this state than of a running stream whose chat is off.
        (State::NoRecording, Ending::Disabled, "chat disabled"),
        (State::ChatDisabled, Ending::Empty, "chat disabled"),
        (State::MembersOnly, Ending::Empty, "chat disabled"),
        (State::Removed, Ending::Empty, "video unavailable"),
        (State::Private, Ending::Empty, "video unavailable"),
    ] {
        let setup = Setup::new("--poll-interval 2ms").await;
        let mut stream = setup.watch("").await;
        setup.video.say("last words");
        setup.video.wait_fetched().await;
        setup.video.set(|video| video.ending = ending);
        setup.video.set_state(state);
        let (messages, told) = until_end(&mut stream).await;
        assert_eq!((messages.len(), told.as_str()), (1, reason), "{state:?} {ending:?}");
        assert!(setup.video.count(Endpoint::Next) >= 2, "{state:?} {ending:?}");
    }
}

#[tokio::test]
async fn empty_answers_and_error_bodies_do_not_end_a_chat_that_is_on() {
    let setup = Setup::new("--poll-interval 2ms").await;
    let mut stream = setup.watch("").await;
    let error = Fault::json(r#"{"error":{"code":400,"status":"INVALID_ARGUMENT"}}"#);
    setup.video.say("first");
    stream.texts(1).await;
    for (times, fault) in [(1, Fault::Hiccup), (5, Fault::Hiccup), (3, error), (2, Fault::Status(404))] {
        setup.video.fail(Endpoint::LiveChat, times, fault);
        setup.video.say("still on");
        assert_eq!(stream.texts(1).await, ["still on"]);
        setup.video.wait_faults_used().await;
    }
}

#[tokio::test]
async fn a_silent_chat_is_looked_up_again_and_goes_on_if_it_is_live() {
    let setup = Setup::new("--poll-interval 2ms").await;
    let mut stream = setup.watch("").await;
    setup.video.wait_count(Endpoint::Next, 3).await;
    let lookups = setup.video.requests(Endpoint::Next);
    assert!((lookups[2].at - lookups[0].at).as_millis() >= 2 * 120 * 2);
    setup.video.say("awake");
    assert_eq!(stream.texts(1).await, ["awake"]);
}

#[tokio::test]
async fn a_finished_room_is_served_from_the_store_with_no_request() {
    let mut setup = Setup::embedded("").await;
    setup.video.say("kept");
    let mut stream = setup.watch("").await;
    setup.video.finish();
    until_end(&mut stream).await;
    jump_seconds(60).await;
    let room = format!("/v1/rooms/{}", setup.video.id());
    let is_dated = async || setup.relay.api().get(&room).await.ok()["endedAt"].is_string();
    wait_until("the room to be dated", is_dated).await;
    let asked = setup.youtube.count(Endpoint::Any);
    for _ in 0..2 {
        jump_seconds(3600).await;
        assert_eq!(texts_until_end(&mut setup.watch("").await).await, ["kept"]);
        setup.restart().await;
    }
    assert_eq!(setup.youtube.count(Endpoint::Any), asked);
}

#[tokio::test]
async fn a_room_that_may_come_back_is_started_again_at_most_once_a_minute() {
    for (state, reason) in [(State::ChatDisabled, "chat disabled"), (State::Private, "video unavailable")] {
        // Dating the room would ask YouTube too, at this interval.
        let setup = Setup::embedded("--follow-interval 1h").await;
        setup.video.say("before");
        let mut stream = setup.watch("").await;
        setup.video.set_state(state);
        until_end(&mut stream).await;
        let requests = || setup.youtube.count(Endpoint::Any);
        for (seconds, is_asked) in [(0, false), (50, false), (11, true), (0, false)] {
            let asked = requests();
            jump_seconds(seconds).await;
            let (messages, told) = until_end(&mut setup.watch("").await).await;
            assert_eq!((messages.len(), told.as_str()), (1, reason));
            assert_eq!(requests() > asked, is_asked, "{state:?} after {seconds} s");
        }
        setup.video.set_state(State::Live);
        setup.video.say("after");
        jump_seconds(61).await;
        assert_eq!(setup.watch("").await.texts(2).await, ["before", "after"]);
    }
}

#[tokio::test]
async fn faults_end_in_an_error_once_patience_runs_out_and_the_next_viewer_starts_afresh() {
    let setup = Setup::new("--upstream-patience 200ms").await;
    setup.video.say("before");
    let mut stream = setup.watch("").await;
    stream.texts(1).await;
    let began = tokio::time::Instant::now();
    setup.video.fail(Endpoint::LiveChat, ALWAYS, Fault::Status(500));
    let events = stream.rest().await;
    assert!(began.elapsed().as_millis() >= 200);
    assert_eq!(events.iter().map(|event| event.event.as_str()).collect::<Vec<_>>(), ["status", "error"]);
    assert!(events[1].text("code") == "UPSTREAM_ERROR" && !events[1].text("message").is_empty() && !stream.was_cut);

    setup.video.clear_faults();
    setup.video.say("after");
    assert_eq!(setup.watch("after=1").await.texts(1).await, ["after"]);
}

/// No event marks the end of a poller's round, which may have one request or several.
async fn wait_for_requests_to_stop(video: &Video) {
    loop {
        let before = video.count(Endpoint::Any);
        tokio::time::sleep(std::time::Duration::from_millis(8)).await;
        if video.count(Endpoint::Any) == before {
            return;
        }
    }
}

#[tokio::test]
async fn a_finished_chat_that_answers_for_ever_ends_even_if_every_poll_is_late() {
    let setup = Setup::embedded("--poll-interval 11s --keepalive 1d").await;
    setup.video.say("last words");
    setup.video.set(|video| video.ending = Ending::Never);
    let mut stream = setup.watch("").await;
    stream.texts(1).await;
    setup.video.finish();
    for interval in 0.. {
        assert!(interval < 300, "no lookup in 300 intervals of silence");
        jump_seconds(11).await;
        // A jump would time a request out, so the poller gets to finish its round first.
        wait_for_requests_to_stop(&setup.video).await;
        if setup.video.count(Endpoint::Next) > 1 {
            break;
        }
    }
    assert_eq!(until_end(&mut stream).await.1, FINISHED);
}
