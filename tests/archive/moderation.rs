//! What a `delete` or a `ban` has removed is marked wherever it is read.

use fake_youtube::Action;
use serde_json::{Value, json};

use crate::support::*;

fn by_troll(mut message: Value) -> Value {
    message["authorId"] = json!("UCtroll");
    message
}

fn removal(second: u64, kind: &str, field: &str, target: &str) -> Value {
    let timestamp = &said(second, "")["timestamp"];
    json!({"type": kind, "id": format!("r{second}"), "timestamp": timestamp, "author": "", "message": "", field: target})
}

fn deleted(rows: &[Value]) -> Vec<String> {
    texts(&rows.iter().filter(|row| row["deleted"] == true).cloned().collect::<Vec<_>>())
}

#[tokio::test]
async fn history_search_and_export_mark_the_same_messages_before_and_after_sealing() {
    let mut setup = Setup::new("").await;
    setup.fill(A, [said(1, "x oops"), by_troll(said(2, "x rude")), said(3, "x fine")]).await;
    setup.fill(A, counted(4..=1500)).await;
    assert_eq!(deleted(&setup.export(A, "").await), [""; 0]);
    setup.fill(A, [removal(1501, "delete", "targetId", "m1")]).await;
    assert_eq!(deleted(&setup.export(A, "").await), ["x oops"]);
    let ban = removal(1503, "ban", "targetAuthorId", "UCtroll");
    setup.fill(A, [said(1502, "then"), ban, by_troll(said(1504, "x sorry"))]).await;

    for _ in 0..2 {
        let room = format!("videoId={A}");
        for query in
            [format!("{room}&after=0&limit=3"), format!("{room}&before=4"), format!("{room}&q=x"), "q=x".into()]
        {
            let page = setup.get(&format!("/v1/messages?{query}")).await;
            assert_eq!(deleted(page["messages"].as_array().unwrap()), ["x oops", "x rude"], "{query}");
        }
        assert_eq!(deleted(&setup.export(A, "").await), ["x oops", "x rude"]);
        setup.restart("").await;
    }
}

#[tokio::test]
async fn a_ban_removes_a_recovered_message_only_if_that_was_written_before_it() {
    let setup = Setup::new("").await;
    let recovered = |second, text| {
        let mut message = by_troll(said(second, text));
        message["recovered"] = json!(true);
        message
    };
    // The ban bears the time of its receipt.
    let ban = removal(9000, "ban", "targetAuthorId", "UCtroll");
    setup.fill(A, [said(10, "then"), ban, recovered(5, "earlier"), recovered(15, "later")]).await;
    let page = setup.get(&format!("/v1/messages?videoId={A}&after=2")).await;
    assert_eq!(deleted(page["messages"].as_array().unwrap()), ["earlier"]);
    assert_eq!(deleted(&setup.export(A, "after=2").await), ["earlier"]);
}

#[tokio::test]
async fn a_backfill_has_no_removed_text_and_does_not_count_it_but_a_resume_is_as_it_was() {
    let mut setup = Setup::new("").await;
    let video = setup.ann.live(A);
    let mut live = setup.watch(A, "").await;
    let oops = Action::text("oops");
    let rude = Action::text("rude").by("@troll");
    video.post_all([Action::text("old"), Action::text("first"), oops.clone(), rude, Action::text("second")]);
    video.post_all([Action::delete(oops.id()), Action::ban("@troll")]);
    let sent: Vec<_> = live.messages(7).await.into_iter().map(|frame| frame.data).collect();

    // From the window, and then from the store alone.
    for _ in 0..2 {
        let backfill = setup.watch(A, "backfill=4").await.messages(6).await;
        let shown: Vec<_> =
            backfill.iter().map(|frame| (frame.text("message"), frame.data["deleted"] == true)).collect();
        assert_eq!(shown[..4], [("first", false), ("", true), ("", true), ("second", false)]);
        let resumed = setup.watch(A, "after=0").await.messages(7).await;
        assert_eq!(resumed.into_iter().map(|frame| frame.data).collect::<Vec<_>>(), sent);
        setup.restart("").await;
    }
}

#[tokio::test]
async fn a_pin_is_deleted_with_the_message_that_it_shows() {
    let setup = Setup::new("").await;
    let pin = |second, target| with(said(second, "pinned"), json!({"type": "pin", "targetId": target}));
    let delete = with(said(3, "delete"), json!({"type": "delete", "targetId": "rude"}));
    setup.fill(A, [pin(1, "rude"), pin(2, "kind"), delete]).await;
    let pins = setup.get(&format!("/v1/messages?videoId={A}&types=pin")).await;
    assert_eq!([&pins["messages"][0]["deleted"], &pins["messages"][1]["deleted"]], [&json!(true), &Value::Null]);
}
