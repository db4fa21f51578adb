use fake_youtube::{Action, Author};

use crate::{VIDEO, support::Desk};

#[tokio::test]
async fn tail_and_search_mark_a_deleted_message() {
    let desk = Desk::new().await;
    let removed = Action::text("removed text").by(Author::new("@eve"));
    let actions = [Action::text("kept text").by(Author::new("@ada")), removed.clone(), Action::delete(removed.id())];
    std::fs::write(desk.path("chat.json"), actions.map(|action| action.to_json()[0].to_string()).join("\n")).unwrap();
    desk.ok(&format!("import {VIDEO} chat.json")).await;

    let mut tail = desk.start(&format!("tail {VIDEO} --types chat"));
    assert!(!tail.line().await.contains("deleted"));
    tail.expect("[deleted] @eve").await;
    tail.end().await;

    let mut search = desk.start("search text");
    assert!(!search.line().await.contains("deleted"));
    search.expect("[deleted] @eve: removed text").await;
}
