//! A room's activity, by which its busiest moments are found.

use chatspool::store::Edit;
use serde_json::{Value, json};

use crate::support::*;

async fn buckets(setup: &Setup, query: &str, fields: &[&str]) -> Value {
    let activity = setup.get(&format!("/v1/rooms/{A}/activity?{query}")).await;
    let pick = |bucket: &Value| fields.iter().map(|field| bucket[field].clone()).collect::<Value>();
    activity["buckets"].as_array().unwrap().iter().map(pick).collect()
}

#[tokio::test]
async fn activity_counts_what_the_filters_find_in_buckets_of_seconds() {
    let setup = Setup::new("").await;
    let mut gap = said(13, "");
    gap["type"] = "gap".into();
    gap["gap"] = json!({"from": gap["timestamp"], "to": gap["timestamp"]});
    setup.fill(A, [said(1, "hello"), said(6, "ｗｗｗ"), said(9, "LOL"), gap, said(71, "www")]).await;

    let fields = ["messages", "gaps", "cursor"];
    assert_eq!(buckets(&setup, "bucket=5s", &fields).await, json!([[1, 0, 1], [2, 0, 2], [1, 1, 4], [1, 0, 5]]));
    assert_eq!(buckets(&setup, "bucket=5s&q=www&q=lol", &fields).await, json!([[2, 0, 2], [0, 1, 4], [1, 0, 5]]));
    assert_eq!(buckets(&setup, "q=www", &fields).await, json!([[1, 1, 2], [1, 0, 5]]));
    let query = "bucket=10&since=2026-02-17T12:00:07Z&until=2026-02-17T12:00:12Z";
    assert_eq!(buckets(&setup, query, &["start", "messages"]).await, json!([["2026-02-17T12:00:00.000Z", 1]]));
    for bad in ["4s", "0", "5500ms"] {
        setup.admin().get(&format!("/v1/rooms/{A}/activity?bucket={bad}")).await.assert_error(400, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn blocks_and_the_figures_of_minutes_give_the_same_activity() {
    let setup = Setup::new("").await;
    let paid = |mut message: Value| {
        message["type"] = "superchat".into();
        message["amount"] = json!({"text": "$2.00", "micros": 2_000_000, "currency": "USD"});
        message
    };
    // Over 720 minutes, so that the buckets are widened on the way.
    let messages = (0..9000).map(|number| (number, said(number * 7, "hi")));
    setup.fill(A, messages.map(|(number, message)| if number % 50 == 0 { paid(message) } else { message })).await;
    let from_minutes = setup.get(&format!("/v1/rooms/{A}/activity")).await;
    assert_eq!(from_minutes["bucketSeconds"], 300);
    assert_eq!(setup.get(&format!("/v1/rooms/{A}/activity?q=hi")).await, from_minutes);
}

#[tokio::test]
async fn a_bucket_says_where_it_lies_in_the_video_once_that_is_known() {
    let setup = Setup::new("").await;
    setup.fill(A, [said(10, "early"), said(100, "later")]).await;
    assert_eq!(buckets(&setup, "", &["offsetMs"]).await, json!([[null], [null]]));
    setup.edit(A, Edit::Dated { started_at: "2026-02-17T12:00:30Z".parse().ok(), ended_at: None }).await;
    assert_eq!(buckets(&setup, "", &["offsetMs"]).await, json!([[0], [30_000]]));
    assert_eq!(buckets(&setup, "bucket=5s", &["offsetMs"]).await, json!([[0], [70_000]]));
}

#[tokio::test]
async fn the_offsets_of_a_replay_place_each_bucket_also_after_a_cut_in_the_video() {
    let setup = Setup::new("").await;
    let placed = |(second, offset): (u64, u64)| {
        let mut message = said(second, "hi");
        message["offsetMs"] = offset.into();
        message
    };
    setup.fill(A, [(62, 2000), (601, 241_000)].map(placed)).await;
    assert_eq!(buckets(&setup, "bucket=5s", &["offsetMs"]).await, json!([[0], [240_000]]));
}
