use std::{fs, process::Stdio};

use fake_youtube::{Action, Author};
use harness::wait_until;
use serde_json::json;

use crate::{
    OTHER, VIDEO,
    support::{Desk, Running},
};

#[tokio::test]
async fn search_reads_every_page_and_export_takes_the_same_filters() {
    for desk in Desk::with_and_without_server().await {
        let video = desk.replay(VIDEO, 2100);
        desk.replay(OTHER, 1).post(Action::text("Ça va").by(Author::new("@ada")));
        desk.ok(&format!("fetch {VIDEO} {OTHER}")).await;

        assert_eq!(desk.texts(&format!("search MESSAGE --video {VIDEO} --json")).await, video.texts());
        assert_eq!(desk.texts("search message --types chat -n 1500 --json").await.len(), 1500);
        let found = desk.ok("search ça").await;
        assert!(found.starts_with(OTHER) && found.ends_with("@ada: Ça va\n"), "{found}");
        assert_eq!(desk.ok("search message --until 2020-01-01").await, "");
        desk.run("search message --since whenever").await.exits(2, "since");

        assert_eq!(desk.texts(&format!("export {OTHER} --author ada")).await, ["Ça va"]);
        assert!(desk.ok(&format!("export --format txt {OTHER} -q va")).await.ends_with("@ada: Ça va\n"));
        assert_eq!(desk.ok(&format!("export {OTHER} -o chat.csv")).await, "");
        assert!(fs::read_to_string(desk.path("chat.csv")).unwrap().starts_with("\u{feff}cursor,"));

        let rooms = desk.ok("rooms").await;
        let rooms: Vec<Vec<_>> = rooms.lines().map(|line| line.split('\t').take(2).collect()).collect();
        assert_eq!(rooms, [[OTHER, "complete"], [VIDEO, "complete"]]);

        desk.run(&format!("delete missingmiss {OTHER}")).await.exits(3, "messages deleted");
        desk.run(&format!("export {OTHER} -o chat.csv")).await.exits(3, "Nothing is stored");
        assert!(fs::read_to_string(desk.path("chat.csv")).unwrap().contains("Ça va"));
        assert_eq!(desk.files_in("."), ["chat.csv", "data"]);
    }
}

#[tokio::test]
async fn import_takes_the_id_from_the_name_and_numbers_bad_lines() {
    for desk in Desk::with_and_without_server().await {
        let line = |text| json!({ "replayChatItemAction": { "actions": Action::text(text).to_json() } });
        let name = format!("[Live]Show[{OTHER}].live_chat.json");
        fs::write(desk.path(&name), format!("{}\nnonsense\n{}\n", line("one"), line("two"))).unwrap();
        desk.run(&format!("import {name}")).await.exits(4, "Line 2 ").exits(4, "2 messages added");
        desk.run(&format!("import {OTHER} {name}")).await.exits(4, "0 messages added");
        assert_eq!(desk.texts(&format!("export {OTHER}")).await, ["one", "two"]);

        fs::write(desk.path("table.csv"), "a,b,c\n".repeat(4_000_000)).unwrap();
        desk.run("import table.csv").await.exits(2, "VIDEO FILE");
        desk.run(&format!("import {VIDEO} table.csv")).await.exits(2, "CSV");
        desk.run(&format!("import {VIDEO} absent")).await.exits(1, "cannot read absent");
    }
}

#[tokio::test]
async fn an_import_that_retain_is_about_to_remove_is_no_plain_success() {
    let mut desk = Desk::new().await;
    desk.serve("--retain 30d").await;
    fs::write(desk.path("old.json"), Action::text("old").at(1_700_000_000_000_000).to_json()[0].to_string()).unwrap();
    desk.run(&format!("import {VIDEO} old.json")).await.exits(4, "older than --retain");
}

#[tokio::test]
async fn export_can_be_piped_into_import_with_no_server() {
    let desk = Desk::new().await;
    let video = desk.replay(VIDEO, 2100);
    desk.ok(&format!("fetch {VIDEO}")).await;
    let mut export = desk.command(&format!("export {VIDEO}")).spawn().unwrap();
    // So that the export is the one with the server, and has to wait for the import.
    wait_until("the export's server", async || desk.path("data/server-address").exists()).await;
    let pipe: Stdio = export.stdout.take().unwrap().try_into().unwrap();
    Running::new(desk.command(&format!("import {OTHER} -")).stdin(pipe)).end().await.exits(0, "added");
    assert!(export.wait().await.unwrap().success());
    assert_eq!(desk.texts(&format!("export {OTHER}")).await, video.texts());
}

#[tokio::test]
async fn a_closed_pipe_ends_every_command_quietly() {
    let desk = Desk::new().await;
    desk.replay(VIDEO, 700);
    desk.ok(&format!("fetch {VIDEO}")).await;
    let export = format!("export {VIDEO}");
    let tail = format!("tail {VIDEO}");
    for words in [&export, &tail, "search message", "rooms", "backup -", "check", "completions bash", "keys add k"] {
        let mut command = desk.start(words);
        command.close_output();
        assert_eq!(command.end().await.exits(0, "").err, "", "{words}");
    }
}

#[tokio::test]
async fn a_stream_between_a_follow_and_the_servers_start_is_read_from_its_replay() {
    let mut desk = Desk::new().await;
    let channel = desk.youtube.channel("@ada");
    desk.ok("follow @ada").await;
    let video = channel.add(VIDEO, fake_youtube::State::Replay);
    video.say("one");
    desk.serve("").await;
    wait_until("the replay", async || desk.texts("search one --json").await == ["one"]).await;
}

#[tokio::test]
async fn follows_are_kept_for_the_server_to_record() {
    let mut desk = Desk::new().await;
    let channel = desk.youtube.channel("@ada");
    desk.run("follow @nobody youtube.com/@Ada").await.exits(3, "Following @ada").exits(3, "No server is running");
    assert!(desk.ok("follow").await.starts_with("@ada\tidle"));

    let video = channel.live(VIDEO);
    video.say("one");
    desk.serve("").await;
    video.wait_acknowledged().await;
    assert!(desk.ok("follow").await.starts_with(&format!("@ada\trecording\t{VIDEO}")));
    desk.ok("unfollow @ada").await;
    desk.run("unfollow @ada").await.exits(3, "not followed");
}
