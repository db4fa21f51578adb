//! A room knows when its broadcast began and ended.

use std::time::{Duration, UNIX_EPOCH};

use chatspool::{
    model::{Message, Timestamp},
    store::{Change, Edit, RowAction, RowChange, UpgradedRow},
};
use fake_youtube::{Action, Endpoint, State, Video};
use serde_json::json;

use crate::support::*;

const AT_NOON: &str = "2026-02-17T12:00:00.000Z";

fn begun_at_noon(setup: &Setup, id: &str, state: State) -> Video {
    let video = setup.ann.add(id, state);
    video.set(|video| video.started = UNIX_EPOCH + Duration::from_micros(NOON));
    video
}

#[tokio::test]
async fn a_replay_is_dated_by_its_offsets_past_the_chat_from_before_its_start() {
    let setup = Setup::new("").await;
    let video = begun_at_noon(&setup, A, State::Replay);
    video.post_all((0..120).map(|number| Action::text("early").at(NOON - (200 - number) * SECOND)));
    video.post_all(numbered(1..=70));
    setup.follow(A).await;
    let room = setup.until_room(A, json!({"complete": true})).await;
    assert_has(&room, json!({"startedAt": AT_NOON, "endedAt": "2026-02-17T12:01:10.000Z"}));
}

#[tokio::test]
async fn a_live_room_is_dated_by_the_player_and_a_waiting_room_is_not() {
    let setup = Setup::new("").await;
    setup.ann.add(B, soon());
    setup.follow(B).await;
    let video = begun_at_noon(&setup, A, State::Live);
    setup.follow(A).await;
    setup.until_room(A, json!({"startedAt": AT_NOON, "endedAt": null})).await;

    video.set_state(State::ReplayOff);
    let ended = async || setup.room(A).await["endedAt"].as_str().map(String::from);
    let ended: jiff::Timestamp = harness::eventually("the end", ended).await.parse().unwrap();
    assert!(jiff::Timestamp::now().duration_since(ended).as_secs() < 60, "{ended}");
    assert_has(&setup.room(B).await, json!({"startedAt": null, "endedAt": null}));
}

#[tokio::test]
async fn under_the_bot_check_a_complete_live_room_is_dated_once_its_replay_appears_even_after_a_restart() {
    let mut setup = Setup::new("").await;
    let video = begun_at_noon(&setup, A, State::Live);
    video.set(|video| video.bot_check = true);
    let mut stream = setup.watch(A, "").await;
    video.say("hello");
    stream.texts(1).await;
    video.set_state(State::Processing);
    stream.rest().await;
    let room = setup.until_room(A, json!({"coverage": "live", "startedAt": null})).await;

    setup.restart("").await;
    video.finish();
    let dated = setup.until_room(A, json!({"endedAt": room["lastMessageAt"]})).await;
    assert_has(&dated, json!({"startedAt": AT_NOON, "coverage": "live", "messages": room["messages"]}));
    assert_eq!(video.count(Endpoint::Replay), 1);
}

#[tokio::test]
async fn a_live_capture_that_format_1_holds_is_not_dated_by_the_start_of_its_download() {
    let mut setup = Setup::new("").await;
    let said = |number: u64, offset_ms| Message {
        id: number.to_string(),
        timestamp: Timestamp::from_millis(NOON / 1000 + number * 1000).unwrap(),
        offset_ms: Some(offset_ms),
        ..Message::default()
    };
    let capture = || (601..900).map(|number| said(number, (number - 600) * 1000));
    let replay = || (1..=41).map(|number| said(number, number * 1000 + number - 21));
    let rooms = [(A, capture().collect()), (B, replay().collect()), (C, capture().chain(replay()).collect())];
    let log = setup.relay.log();
    harness::eventually("the first upgrade", async || log.row::<UpgradedRow>("airtime").await.unwrap()).await;
    for (video, messages) in rooms {
        log.commit(Change::appending(video.parse().unwrap(), messages, vec![Edit::Imported])).await.unwrap();
    }
    log.change_rows(vec![RowChange::new::<UpgradedRow>("airtime", RowAction::Delete)]).await.unwrap();

    setup.restart("").await;
    for video in [B, C] {
        setup.until_room(video, json!({"startedAt": AT_NOON})).await;
    }
    assert_has(&setup.room(A).await, json!({"startedAt": null}));
}
