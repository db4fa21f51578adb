//! `stats`.

use std::fs;

use fake_youtube::{Action, Author, State};
use serde_json::json;

use crate::{OTHER, VIDEO, support::Cli};

#[tokio::test]
async fn a_channel_that_was_fetched_by_its_videos_is_counted_searched_and_listed_by_its_handle() {
    for cli in Cli::with_and_without_server().await {
        let ann = cli.youtube.channel("@ann");
        let actions = [Action::text("Café").by("@ada"), Action::text("ｗｗｗ").by(Author::new("@mod").moderator())];
        let paid = [Action::super_chat("$2.50", "").by("@ada"), Action::super_chat("¥500", "").by("@ada")];
        ann.add(VIDEO, State::Replay).post_all(actions.into_iter().chain(paid));
        cli.replay(OTHER, 1).say("cafe");
        cli.ok(&format!("fetch {VIDEO} {OTHER}")).await;

        let report = cli.run("stats @ann --types chat,superchat").await.exits(0, "");
        let totals = "4 messages by 2 authors in 1 chat\n2 payments by 1 supporter: JPY 500, USD 2.50\n";
        assert!(report.out.starts_with(totals) && report.err.is_empty(), "{report:?}");
        assert!(report.out.ends_with(&format!("2\tJPY 500, USD 2.50\t{}\t@ada\n", Author::new("@ada").channel_id)));
        assert_eq!(cli.json(&format!("stats {VIDEO} {OTHER} -q cafe --json")).await[0]["messages"], 2);

        assert_eq!(cli.texts("search cafe www --channel @ann --json").await, ["Café", "ｗｗｗ"]);
        assert_eq!(cli.texts("search --roles moderator --json").await, ["ｗｗｗ"]);
        assert_eq!(cli.json("rooms --channel @ann -q stream --json").await.len(), 1);
        cli.run("stats missingmiss").await.exits(3, "Nothing is stored");
        cli.run("search --roles boss").await.exits(2, "not a role");
    }
}

#[tokio::test]
async fn a_search_or_count_of_a_partial_room_says_how_to_get_the_rest() {
    let cli = Cli::new().await;
    cli.replay(OTHER, 1);
    cli.ok(&format!("fetch {OTHER}")).await;
    let line = json!({ "replayChatItemAction": { "actions": Action::text("hello").to_json() } });
    fs::write(cli.path("chat.json"), format!("{line}\n")).unwrap();
    cli.ok(&format!("import {VIDEO} chat.json")).await;
    for command in ["search hello", &format!("search absent --video {VIDEO}"), &format!("stats {VIDEO} {OTHER}")] {
        cli.run(command).await.exits(0, "partial").exits(0, &format!("chatspool fetch {VIDEO}"));
    }
    assert_eq!(cli.run(&format!("search message --video {OTHER}")).await.err, "");
}
