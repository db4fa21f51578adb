//! Nothing is dated the day on which an old chat happened to be read.

use std::time::{Duration, UNIX_EPOCH};

use fake_youtube::{Action, State};
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn the_gap_of_an_old_room_is_dated_when_its_recording_stopped() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    video.post(Action::super_chat("$5.00", "last words").at(NOON));
    setup.watch(A, "").await.messages(1).await;
    setup.relay.stop().await;
    video.expire_tokens();
    video.set_state(State::ReplayOff);
    setup.restart("").await;
    setup.watch(A, "").await.rest().await;
    let activity = setup.get(&format!("/v1/rooms/{A}/activity")).await;
    let [bucket] = &activity["buckets"].as_array().unwrap()[..] else { panic!("{activity}") };
    assert_has(bucket, json!({"messages": 2, "gaps": 1}));
}

#[tokio::test]
async fn a_replay_has_no_event_on_the_day_of_its_download() {
    let setup = Setup::new("").await;
    let video = setup.ann.add(A, State::Replay);
    video.set(|video| {
        video.started = UNIX_EPOCH + Duration::from_micros(NOON);
        video.replay_page = 2;
    });
    let actions = [
        Action::mode_change("SLOW_MODE", "Slow mode is on", "60 s"),
        Action::text("hello"),
        Action::ban("@troll"),
        Action::delete("unseen"),
        Action::jewels("Rose", None),
    ];
    video.post_all(from_second(1, actions));
    setup.watch(A, "").await.rest().await;
    let times: Vec<Value> = setup.export(A, "").await.iter().map(|row| row["timestamp"].clone()).collect();
    assert_eq!(times, [1, 2, 3, 4, 5].map(|second| json!(format!("2026-02-17T12:00:0{second}.000Z"))));
}
