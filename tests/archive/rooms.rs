//! A room's figures and activity.

use fake_youtube::Action;
use serde_json::{Value, json};

use crate::support::*;

fn evening() -> impl Iterator<Item = Action> {
    let actions = [
        (0, Action::text("hello")),
        (59, Action::super_chat("$5.00", "thanks")),
        (60, Action::sticker("$2.50", "a cat")),
        (400, Action::super_chat("¥1,000", "")),
    ];
    actions.into_iter().map(|(second, action)| action.at(NOON + second * SECOND))
}

/// The start and the end are learnt in the background.
fn undated(mut room: Value) -> Value {
    for field in ["startedAt", "endedAt"] {
        assert!(room.as_object_mut().unwrap().remove(field).is_some(), "{field} is missing");
    }
    room
}

#[tokio::test]
async fn a_room_shows_its_figures_while_live_and_after_a_restart() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    let mut stream = setup.watch(A, "").await;
    video.post_all(evening());
    stream.messages(4).await;
    let expected = json!({
        "videoId": A, "title": format!("Stream {A}"), "channel": "ann", "channelId": setup.ann.id(), "state": "live",
        "cursor": 4, "messages": 4, "viewers": 1, "messagesPerMinute": 4, "lastMessageAt": "2026-02-17T12:06:40.000Z",
        "gaps": 0, "complete": false, "coverage": "partial", "paid": {"USD": 7_500_000, "JPY": 1_000_000_000},
        "error": null, "private": false, "endReason": null,
    });
    // The room's task may hear of the commit after its viewer.
    setup.until_room(A, json!({"messagesPerMinute": 4})).await;
    assert_eq!(undated(setup.relay.api().get(&format!("/v1/rooms/{A}")).await.ok()), expected);

    video.finish();
    stream.expect("end").await;
    setup.restart("").await;
    let ended = json!({
        "state": "ended", "complete": true, "coverage": "live", "viewers": 0, "messagesPerMinute": 0,
        "endReason": "no more continuations",
    });
    let list = setup.get("/v1/rooms").await;
    assert_eq!((undated(list["rooms"][0].clone()), &list["total"]), (with(expected, ended), &json!(1)));
}

#[tokio::test]
async fn rooms_are_paged_newest_first() {
    let setup = Setup::new("").await;
    for video in [B, A, C] {
        setup.fill(video, counted(1..=1)).await;
    }
    let first = setup.get("/v1/rooms?limit=2").await;
    assert_eq!([&first["rooms"][0]["videoId"], &first["rooms"][1]["videoId"]], [C, A]);
    let second = setup.get(first["next"].as_str().unwrap()).await;
    assert_eq!((&second["rooms"][0]["videoId"], &second["next"]), (&json!(B), &json!(null)));
}

#[tokio::test]
async fn activity_counts_messages_and_payments_in_each_bucket() {
    let setup = Setup::new("").await;
    setup.read_replay(A, evening()).await;
    let buckets = async |query: &str| {
        let activity = setup.get(&format!("/v1/rooms/{A}/activity?{query}")).await;
        let buckets = activity["buckets"].as_array().unwrap().iter();
        let row =
            |it: &Value| json!([it["start"].as_str().unwrap()[11..16], it["messages"], it["payments"], it["paid"]]);
        buckets.map(row).collect::<Value>()
    };
    let yen = json!({"JPY": 1_000_000_000});
    assert_eq!(
        buckets("").await,
        json!([["12:00", 2, 1, {"USD": 5_000_000}], ["12:01", 1, 1, {"USD": 2_500_000}], ["12:06", 1, 1, yen]])
    );
    assert_eq!(buckets("bucket=5m").await, json!([["12:00", 3, 2, {"USD": 7_500_000}], ["12:05", 1, 1, yen]]));
    assert_eq!(
        buckets("since=2026-02-17T12:01:00Z&until=2026-02-17T12:06:00Z").await,
        json!([["12:01", 1, 1, {"USD": 2_500_000}]])
    );
    setup.admin().get(&format!("/v1/rooms/{A}/activity?bucket=4s")).await.assert_error(400, "INVALID_REQUEST");
}
