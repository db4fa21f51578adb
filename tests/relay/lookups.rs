//! A video is found by any route that works, and one without a chat gets the right error.

use std::time::Duration;

use fake_youtube::{ALWAYS, Endpoint, Fault, Spelling, State};

use crate::support::*;

#[tokio::test]
async fn each_state_without_a_chat_has_its_error_by_either_route() {
    let soon = std::time::SystemTime::now() + Duration::from_secs(60);
    for by_page in [false, true] {
        let setup = Setup::new("").await;
        setup.youtube.fail(Endpoint::Next, if by_page { ALWAYS } else { 0 }, Fault::Status(400));
        let states = [
            (State::Removed, 404, "VIDEO_NOT_FOUND", "removed"),
            (State::Private, 404, "VIDEO_NOT_FOUND", "private"),
            (State::MembersOnly, 403, "MEMBERS_ONLY", "members"),
            (State::Upload, 404, "CHAT_UNAVAILABLE", "ordinary upload"),
            (State::ChatDisabled, 404, "CHAT_UNAVAILABLE", "switched off"),
            (State::UpcomingChatDisabled(soon), 404, "CHAT_UNAVAILABLE", "switched off"),
            (State::ReplayOff, 404, "CHAT_UNAVAILABLE", "replay is switched off"),
            (State::NoRecording, 404, "CHAT_UNAVAILABLE", "switched off"),
            (State::Processing, 404, "CHAT_UNAVAILABLE", "no chat replay yet"),
        ];
        for (number, (state, status, code, words)) in states.into_iter().enumerate() {
            let video = setup.youtube.add(&format!("video{number:06}"), state);
            let refusal = setup.api().refused(&format!("videoId={}", video.id())).await;
            assert!(refusal.assert_error(status, code).text().contains(words), "{state:?}: {}", refusal.text());
        }
    }
}

#[tokio::test]
async fn each_fault_of_a_lookup_has_its_error() {
    for (fault, status, code) in [
        (Fault::Status(400), 502, "UPSTREAM_ERROR"),
        (Fault::Blocked, 502, "UPSTREAM_BLOCKED"),
        (Fault::Captcha, 502, "UPSTREAM_BLOCKED"),
        (Fault::Consent, 502, "UPSTREAM_BLOCKED"),
        (Fault::NotJson, 502, "UPSTREAM_CHANGED"),
        (Fault::RetryAfter(40), 503, "UPSTREAM_RATE_LIMITED"),
    ] {
        let setup = Setup::new("").await;
        setup.video.fail(Endpoint::Any, ALWAYS, fault);
        setup.api().refused(ROOM).await.assert_error(status, code);
    }
}

#[tokio::test]
async fn a_lookup_that_hangs_times_out_within_its_deadline() {
    let setup = Setup::embedded("").await;
    setup.video.fail(Endpoint::Any, ALWAYS, Fault::Hang);
    let wait = async {
        setup.video.wait_count(Endpoint::Next, 1).await;
        jump_seconds(15).await;
    };
    let api = setup.api();
    tokio::join!(api.refused(ROOM), wait).0.assert_error(504, "UPSTREAM_TIMEOUT");
}

#[tokio::test]
async fn a_failed_lookup_is_remembered_for_ten_seconds() {
    let setup = Setup::embedded("").await;
    setup.video.set_state(State::Private);
    for seconds in [0, 0, 6] {
        jump_seconds(seconds).await;
        setup.api().refused(ROOM).await.assert_error(404, "VIDEO_NOT_FOUND");
        setup.video.set_state(State::Live);
    }
    assert_eq!(setup.youtube.count(Endpoint::Any), 1);
    jump_seconds(5).await;
    assert_eq!(setup.watch("").await.init().await["state"], "live");
}

#[tokio::test]
async fn pages_stand_in_for_the_lookup_in_every_spelling_despite_the_bot_check() {
    for spelling in [Spelling::Var, Spelling::Window, Spelling::JsonScript] {
        for (state, fault, page) in [
            (State::Live, Fault::Blocked, Endpoint::WatchPage),
            (State::Replay, Fault::NotJson, Endpoint::WatchPage),
            (State::Live, Fault::Status(400), Endpoint::PopoutPage),
        ] {
            let setup = Setup::new("").await;
            setup.youtube.set(|site| {
                site.spelling = Some(spelling);
                site.gzip = true;
            });
            setup.video.set(|video| video.bot_check = true);
            setup.video.say("tricky };</script>");
            setup.video.set_state(state);
            setup.video.fail(Endpoint::Next, ALWAYS, fault);
            setup.video.fail(Endpoint::WatchPage, u64::from(page != Endpoint::WatchPage), Fault::Captcha);
            assert_eq!(setup.watch("").await.texts(1).await, ["tricky };</script>"], "{spelling:?} {state:?}");
            assert!(setup.video.count(page) >= 1);
        }
    }
}

#[tokio::test]
async fn a_room_found_by_the_popout_page_can_still_fetch_a_backlog() {
    let setup = Setup::embedded("").await;
    setup.video.fail(Endpoint::Next, ALWAYS, Fault::Blocked);
    setup.video.fail(Endpoint::WatchPage, ALWAYS, Fault::Blocked);
    setup.video.set(|video| video.reach = 5);
    setup.video.say("0");
    let mut stream = setup.watch("").await;
    stream.texts(1).await;

    let gate = setup.video.hold(Endpoint::LiveChat);
    gate.wait_held(1).await;
    setup.video.post_all(numbered(1..=30));
    jump_seconds(11).await;
    gate.open();
    assert_eq!(stream.texts(1).await, ["1"]);
    assert_eq!(stream.texts(29).await, numbers(2..=30));
}
