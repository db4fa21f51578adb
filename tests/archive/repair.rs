//! The replay fills what was missed, and `complete` is true only when it is.

use fake_youtube::{Action, Endpoint, State, Video};
use harness::wait_until;
use serde_json::json;

use crate::support::*;

/// A followed stream of 200 messages that was joined for the last 75, and whose replay is not there yet.
async fn joined_late(setup: &Setup, target: &str) -> Video {
    let video = setup.ann.live(A);
    video.post_all(numbered(1..=200));
    setup.follow(target).await;
    setup.until_room(A, json!({"messages": 75})).await;
    video
}

async fn end(setup: &Setup, video: &Video) {
    video.wait_acknowledged().await;
    video.set_state(State::Processing);
    setup.until_room(A, json!({"state": "ended", "complete": false})).await;
}

#[tokio::test]
async fn what_was_missed_is_added_once_whether_or_not_the_replay_has_other_ids() {
    for changes_ids in [false, true] {
        let setup = Setup::new("").await;
        let video = joined_late(&setup, A).await;
        video.set(|video| video.replay_changes_ids = changes_ids);
        let pinned = Action::text("rules");
        video.post_all([
            Action::super_chat("$5.00", "thanks"),
            Action::gift_purchase(5),
            Action::jewels("Rose", Some(10)),
            Action::delete(&video.ids()[199]),
            Action::ban("@troll"),
            Action::pin(pinned),
        ]);
        end(&setup, &video).await;
        let live = setup.export(A, "").await;
        video.finish();
        setup.until_room(A, json!({"complete": true, "paid": {"USD": 5_000_000}})).await;

        let all = setup.export(A, "").await;
        assert_eq!(texts(&all), [numbers(1..=125), texts(&live)].concat(), "{changes_ids}");
        assert!(all[..125].iter().all(|row| row["recovered"] == true && row["cursor"].as_u64() > Some(81)));
        assert_eq!(all[125..], live);
        setup.until_follow(json!({"state": "done"})).await;
    }
}

#[tokio::test]
async fn a_stream_that_was_recorded_whole_costs_no_replay() {
    let setup = Setup::new("").await;
    let video = setup.ann.live(A);
    setup.follow("@ann").await;
    video.say("hello");
    video.wait_acknowledged().await;
    video.finish();
    setup.until_room(A, json!({"complete": true, "messages": 1})).await;
    setup.until_follow(json!({"videos": []})).await;
    let is_dated = async || setup.room(A).await["endedAt"].is_string();
    wait_until("the room to be dated", is_dated).await;
    let asked = video.count(Endpoint::Any);
    setup.wait_for_channel_check().await;
    assert_eq!((video.count(Endpoint::Replay), video.count(Endpoint::Any)), (0, asked));
}

#[tokio::test]
async fn a_stream_that_ended_while_the_server_was_down_is_repaired() {
    let mut setup = Setup::new("").await;
    let video = joined_late(&setup, "@ann").await;
    setup.relay.stop().await;
    video.post_all(numbered(201..=300));
    video.expire_tokens();
    video.finish();
    setup.restart("").await;
    setup.until_room(A, json!({"complete": true})).await;
    assert_eq!(setup.chat(A).await, numbers(1..=300));
}

#[tokio::test]
async fn a_replay_that_cannot_be_read_to_its_end_leaves_the_room_incomplete() {
    let setup = Setup::new("").await;
    let video = joined_late(&setup, A).await;
    video.set(|video| video.replay_repeats_page = Some(1));
    video.finish();
    setup.until_follow(json!({"state": "done"})).await;
    assert_has(&setup.room(A).await, json!({"complete": false, "messages": 175}));

    video.set(|video| video.replay_repeats_page = None);
    setup.follow(A).await;
    setup.until_room(A, json!({"complete": true})).await;
    assert_eq!(setup.chat(A).await, numbers(1..=200));
}

#[tokio::test]
async fn the_replay_does_not_bring_back_a_room_that_was_deleted() {
    let setup = Setup::new("").await;
    let video = joined_late(&setup, "@ann").await;
    end(&setup, &video).await;
    setup.delete(&format!("/v1/rooms/{A}")).await.ok();
    video.finish();
    setup.until_follow(json!({"videos": []})).await;
    assert_eq!(setup.get("/v1/rooms").await["rooms"], json!([]));
}
