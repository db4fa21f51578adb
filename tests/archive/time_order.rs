//! Reading a room by time, and finding messages by all of several words or by a part of a name.

use serde_json::{Value, json};

use crate::support::*;

fn with(mut message: Value, fields: Value) -> Value {
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    message
}

#[tokio::test]
async fn pages_by_time_hold_each_message_once_and_in_order_whatever_the_stored_order() {
    let stage = Stage::new("").await;
    // The start and a hole in the middle are stored last, as a repair stores them.
    stage.fill(A, [300..=499, 700..=900, 1..=299, 500..=699].into_iter().flat_map(counted)).await;
    stage.fill(B, [5010..=5020, 5000..=5009].into_iter().flat_map(counted)).await;

    for limit in [11, 100, 900] {
        let query = format!("videoId={A}&order=time&limit={limit}");
        let forward = stage.pages(&format!("{query}&after=0")).await;
        assert_eq!(forward.len(), 900usize.div_ceil(limit));
        assert_eq!(forward.concat(), numbers(1..=900));
        let mut backward = stage.pages(&query).await;
        backward.reverse();
        assert_eq!(backward.concat(), numbers(1..=900));
    }
    // The cursor 1 is the message of second 300.
    assert_eq!(stage.find(&format!("videoId={A}&order=time&before=1&limit=2")).await, ["298", "299"]);
    assert_eq!(stage.pages(&format!("videoId={A}&order=time&q=00&limit=8")).await[1], ["100"]);

    let both = [numbers(1..=900), numbers(5000..=5020)].concat();
    assert_eq!(stage.pages("order=time&after=0&limit=300").await.concat(), both);
    let mut backward = stage.pages("order=time&limit=21").await;
    backward.reverse();
    assert_eq!(backward.concat(), both);
}

#[tokio::test]
async fn a_search_takes_all_of_several_words_and_a_part_of_a_name() {
    let stage = Stage::new("").await;
    let chat = [("@José_fan", "fund the GLUE"), ("@bob", "glue"), ("@joseph", "the glue fund"), ("@bob", "jose")];
    stage
        .fill(A, chat.iter().zip(1..).map(|((by, text), second)| with(said(second, text), json!({"author": by}))))
        .await;
    let cases: [(&str, &[&str]); 4] = [
        ("has=glue&has=fund", &["fund the GLUE", "the glue fund"]),
        ("has=glue&q=fund+the&q=jose", &["fund the GLUE"]),
        ("authorHas=@jose", &["fund the GLUE", "the glue fund"]),
        ("authorHas=FAN&has=glue", &["fund the GLUE"]),
    ];
    for (query, expected) in cases {
        assert_eq!(stage.find(&format!("videoId={A}&{query}")).await, expected, "{query}");
        assert_eq!(stage.find(&format!("videoId={A}&order=time&{query}")).await, expected, "{query}");
        assert_eq!(stage.get(&format!("/v1/stats?videoId={A}&{query}")).await["messages"], expected.len(), "{query}");
    }
    for query in ["author=a&authorHas=b", "order=size", "order=time&after=1&before=3"] {
        assert_eq!(stage.admin().get(&format!("/v1/messages?videoId={A}&{query}")).await.status, 400, "{query}");
    }
}

#[tokio::test]
async fn a_pin_is_deleted_with_the_message_that_it_shows() {
    let stage = Stage::new("").await;
    let pin = |second, target| with(said(second, "pinned"), json!({"type": "pin", "targetId": target}));
    let delete = with(said(3, "delete"), json!({"type": "delete", "targetId": "rude"}));
    stage.fill(A, [pin(1, "rude"), pin(2, "kind"), delete]).await;
    let pins = stage.get(&format!("/v1/messages?videoId={A}&types=pin")).await;
    assert_eq!([&pins["messages"][0]["deleted"], &pins["messages"][1]["deleted"]], [&json!(true), &Value::Null]);
}
