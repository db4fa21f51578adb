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
    let mut stage = Stage::new("").await;
    stage.fill(A, [said(1, "x oops"), by_troll(said(2, "x rude")), said(3, "x fine")]).await;
    stage.fill(A, counted(4..=1500)).await;
    assert_eq!(deleted(&stage.export(A, "").await), [""; 0]);
    stage.fill(A, [removal(1501, "delete", "targetId", "m1")]).await;
    assert_eq!(deleted(&stage.export(A, "").await), ["x oops"]);
    let ban = removal(1503, "ban", "targetAuthorId", "UCtroll");
    stage.fill(A, [said(1502, "then"), ban, by_troll(said(1504, "x sorry"))]).await;

    for _ in 0..2 {
        let room = format!("videoId={A}");
        for query in
            [format!("{room}&after=0&limit=3"), format!("{room}&before=4"), format!("{room}&q=x"), "q=x".into()]
        {
            let page = stage.get(&format!("/v1/messages?{query}")).await;
            assert_eq!(deleted(page["messages"].as_array().unwrap()), ["x oops", "x rude"], "{query}");
        }
        assert_eq!(deleted(&stage.export(A, "").await), ["x oops", "x rude"]);
        stage.restart("").await;
    }
}

#[tokio::test]
async fn a_ban_removes_a_recovered_message_only_if_that_was_written_before_it() {
    let stage = Stage::new("").await;
    let recovered = |second, text| {
        let mut message = by_troll(said(second, text));
        message["recovered"] = json!(true);
        message
    };
    // The ban bears the time of its receipt.
    let ban = removal(9000, "ban", "targetAuthorId", "UCtroll");
    stage.fill(A, [said(10, "then"), ban, recovered(5, "earlier"), recovered(15, "later")]).await;
    let page = stage.get(&format!("/v1/messages?videoId={A}&after=2")).await;
    assert_eq!(deleted(page["messages"].as_array().unwrap()), ["earlier"]);
    assert_eq!(deleted(&stage.export(A, "after=2").await), ["earlier"]);
}

#[tokio::test]
async fn a_backfill_has_no_removed_text_and_does_not_count_it_but_a_resume_is_as_it_was() {
    let mut stage = Stage::new("").await;
    let video = stage.ann.live(A);
    let mut live = stage.admin().stream(&format!("videoId={A}")).await;
    let oops = Action::text("oops");
    let rude = Action::text("rude").by("@troll");
    video.post_all([Action::text("old"), Action::text("first"), oops.clone(), rude, Action::text("second")]);
    video.post_all([Action::delete(oops.id()), Action::ban("@troll")]);
    let sent: Vec<_> = live.messages(7).await.into_iter().map(|frame| frame.data).collect();

    // From the window, and then from the store alone.
    for _ in 0..2 {
        let backfill = stage.admin().stream(&format!("videoId={A}&backfill=4")).await.messages(6).await;
        let shown: Vec<_> =
            backfill.iter().map(|frame| (frame.text("message"), frame.data["deleted"] == true)).collect();
        assert_eq!(shown[..4], [("first", false), ("", true), ("", true), ("second", false)]);
        let resumed = stage.admin().stream(&format!("videoId={A}&after=0")).await.messages(7).await;
        assert_eq!(resumed.into_iter().map(|frame| frame.data).collect::<Vec<_>>(), sent);
        stage.restart("").await;
    }
}
