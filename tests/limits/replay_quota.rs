//! Replay messages per day: a client without a token may have only so many stored.

use fake_youtube::{Action, FakeYoutube, State};
use harness::{Api, Relay};
use serde_json::json;

use crate::support::*;

const FLAGS: &str = "--replay-quota 250";

/// Three replays of 400 messages each.
async fn serve_replays() -> (FakeYoutube, Relay) {
    let (youtube, _, relay) = serve(0, FLAGS).await;
    for number in 0..3 {
        youtube.add(&id(number), State::Replay).post_all((0..400).map(|nth| Action::text(&nth.to_string())));
    }
    (youtube, relay)
}

/// How many messages the stream sends, and the `code` or `reason` that ends it.
async fn read(api: &Api, number: usize) -> (usize, String) {
    let frames = api.stream(&room(number)).await.rest().await;
    let last = frames.last().unwrap();
    let why = last.text(if last.event == "error" { "code" } else { "reason" });
    (frames.iter().filter(|frame| frame.event == "message").count(), why.into())
}

#[tokio::test]
async fn a_replay_stops_at_the_quota_for_the_rest_of_the_day_and_another_client_carries_it_on() {
    let (_youtube, mut relay) = serve_replays().await;
    let (stored, why) = read(&relay.api(), 0).await;
    assert!((150..=250).contains(&stored) && why == "QUOTA_EXCEEDED", "{stored}, {why}");

    relay.restart(FLAGS).await;
    let refusal = relay.api().refused(&room(1)).await;
    assert_says(refusal.assert_error(429, "QUOTA_EXCEEDED"), "replay");
    assert!(header_number(&refusal, "retry-after") <= 86_400);
    assert_eq!(read(&relay.api().from_host(2), 0).await.0, 400);
    assert_eq!(read(&relay.api(), 0).await.0, 400, "what is stored costs nothing");
}

#[tokio::test]
async fn a_client_with_a_token_has_no_replay_quota() {
    let (_youtube, relay) = serve_replays().await;
    let key = relay.admin().new_key(json!({"name": "bot"})).await;
    assert_eq!(read(&relay.admin(), 0).await.0, 400);
    assert_eq!(read(&relay.api().bearer(&key), 1).await.0, 400);
}
