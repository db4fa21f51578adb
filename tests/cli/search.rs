//! `search`, and the commands that take its filters or mark messages as it does.

use std::fs;

use fake_youtube::{Action, Author};

use crate::{OTHER, VIDEO, support::Cli};

#[tokio::test]
async fn search_reads_every_page_and_export_takes_the_same_filters_until_the_room_is_deleted() {
    for cli in Cli::with_and_without_server().await {
        let video = cli.replay(VIDEO, 2100);
        cli.replay(OTHER, 1).post(Action::text("Ça va").by(Author::new("@ada")));
        cli.ok(&format!("fetch {VIDEO} {OTHER}")).await;

        assert_eq!(cli.texts(&format!("search MESSAGE --video {VIDEO} --json")).await, video.texts());
        assert_eq!(cli.texts("search message --types chat -n 1500 --json").await.len(), 1500);
        let found = cli.ok("search ça").await;
        assert!(found.starts_with(OTHER) && found.ends_with("@ada: Ça va\n"), "{found}");
        assert_eq!(cli.ok("search message --until 2020-01-01").await, "");
        cli.run("search message --since whenever").await.exits(2, "since");

        assert_eq!(cli.texts(&format!("export {OTHER} --author ada")).await, ["Ça va"]);
        assert!(cli.ok(&format!("export --format txt {OTHER} -q va")).await.ends_with("@ada: Ça va\n"));
        assert_eq!(cli.ok(&format!("export {OTHER} -o chat.csv")).await, "");
        assert!(fs::read_to_string(cli.path("chat.csv")).unwrap().starts_with("\u{feff}cursor,"));

        let rooms = cli.ok("rooms").await;
        let rooms: Vec<Vec<_>> = rooms.lines().map(|line| line.split('\t').take(2).collect()).collect();
        assert_eq!(rooms, [[OTHER, "complete"], [VIDEO, "complete"]]);

        cli.run(&format!("delete missingmiss {OTHER}")).await.exits(3, "messages deleted");
        cli.run(&format!("export {OTHER} -o chat.csv")).await.exits(3, "Nothing is stored");
        assert!(fs::read_to_string(cli.path("chat.csv")).unwrap().contains("Ça va"));
        assert_eq!(cli.files_in("."), ["chat.csv", "data"]);
    }
}

#[tokio::test]
async fn tail_and_search_mark_a_deleted_message() {
    let cli = Cli::new().await;
    let removed = Action::text("removed text").by(Author::new("@eve"));
    let actions = [Action::text("kept text").by(Author::new("@ada")), removed.clone(), Action::delete(removed.id())];
    fs::write(cli.path("chat.json"), actions.map(|action| action.to_json()[0].to_string()).join("\n")).unwrap();
    cli.ok(&format!("import {VIDEO} chat.json")).await;

    let mut tail = cli.start(&format!("tail {VIDEO} --types chat"));
    assert!(!tail.line().await.contains("deleted"));
    tail.expect("[deleted] @eve").await;
    tail.end().await;

    let mut search = cli.start("search text");
    assert!(!search.line().await.contains("deleted"));
    search.expect("[deleted] @eve: removed text").await;
}
