//! `import` of files and folders.

use std::{fs, io::Write};

use fake_youtube::Action;
use flate2::{Compression, write::GzEncoder};
use harness::json_lines;
use serde_json::{Value, json};

use crate::{OTHER, VIDEO, support::Cli};

const YT_DLP: &str = include_str!("../archive/files/yt-dlp.json");
const ARRAY: &str = include_str!("../archive/files/chat-downloader.json");
const LINES: &str = include_str!("../archive/files/chat-downloader.jsonl");
const CHANNEL: &str = "UCaaaaaaaaaaaaaaaaaaaaaa";

fn write(cli: &Cli, name: &str, content: impl AsRef<[u8]>) {
    let path = cli.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = fs::File::create(path).unwrap();
    match name.rsplit_once('.').map(|(_, ending)| ending) {
        Some("gz") => GzEncoder::new(file, Compression::fast()).write_all(content.as_ref()),
        Some("zst") => zstd::stream::copy_encode(content.as_ref(), file, 1),
        _ => file.write_all(content.as_ref()),
    }
    .unwrap();
}

fn exported(video: &str, text: &str) -> String {
    let message = json!({"videoId": video, "cursor": 1, "type": "chat", "id": text, "timestamp": "2026-02-17T12:00:00Z",
        "author": "@al", "message": text});
    format!("{message}\n")
}

fn info(video: &str) -> String {
    let info = json!({"id": video, "title": "Tea 2026-02-17 12:00", "fulltitle": "Tea", "channel": "Ann", "channel_id": CHANNEL,
        "timestamp": 1_700_000_000, "release_timestamp": 1_771_329_602, "duration": 3598, "live_status": "was_live"});
    info.to_string()
}

async fn room(cli: &Cli, video: &str) -> Value {
    cli.json(&format!("rooms {video} --json")).await.remove(0)
}

#[tokio::test]
async fn a_folder_of_five_hundred_mixed_files_imports_in_one_command_and_again_with_nothing_added() {
    let mut cli = Cli::new().await;
    let id = |number: usize| format!("zQ9x{number:03}K7pA");
    for round in 0..50 {
        let ids: [String; 6] = std::array::from_fn(|kind| id(round * 6 + kind));
        let folder = format!("old_streams/{}", round % 7);
        let files = [
            (format!("Day {round} [{}].live_chat.json", ids[0]), YT_DLP.into()),
            (format!("Day {round} [{}].mp4", ids[0]), "\0\0\0 ftypisom".into()),
            (format!("day {round}.live_chat.json.gz"), YT_DLP.into()),
            (format!("day {round}.info.json"), info(&ids[1])),
            (format!("{}.json", ids[2]), ARRAY.into()),
            (format!("Talk-{}.jsonl.zst", ids[3]), LINES.into()),
            (format!("{}/chat.json.gz", ids[4]), ARRAY.into()),
            (format!("export {round}.jsonl"), exported(&ids[5], "ours")),
            (format!("settings {round}.json"), json!({"volume": 3}).to_string()),
            (format!("notes {round}.txt"), "about \"addChatItemAction\"".into()),
        ];
        files.iter().for_each(|(name, content)| write(&cli, &format!("{folder}/{name}"), content));
    }
    // Its own server first, and then a named one whose rates would stop any other client at once.
    let outcome =
        cli.run("import old_streams").await.exits(0, "Imported 300 files into 300 rooms: 3,800 messages added.");
    outcome.exits(0, "Passed over 200 other files: 50 .info.json, 50 .json, 50 .mp4, 50 .txt.");
    cli.serve("--limit heavy=1/1h,read=1/1h").await;
    let server = format!("--server {} --data-dir elsewhere", cli.server.as_ref().unwrap().api().address());
    let token = fs::read_to_string(cli.path("data/admin-token")).unwrap();
    let again = cli.run(&format!("import old_streams {server} --token {token}")).await;
    assert_eq!(again.exits(0, "0 messages added, 3,800 already stored").err.lines().count(), 2);

    let titles = [json!("Day 0"), json!("Tea"), Value::Null, json!("Talk"), Value::Null, Value::Null];
    for (number, title) in titles.iter().enumerate() {
        assert_eq!(room(&cli, &id(number)).await["title"], *title, "{number}");
    }
    let described = room(&cli, &id(1)).await;
    let fields = ["channel", "channelId", "startedAt", "endedAt"].map(|field| described[field].as_str().unwrap());
    assert_eq!(fields, ["Ann", CHANNEL, "2026-02-17T12:00:02.000Z", "2026-02-17T13:00:00.000Z"]);
}

#[tokio::test]
async fn one_bad_file_costs_only_itself() {
    let cli = Cli::new().await;
    write(&cli, "in/a [ccccccccccc].live_chat.json", "<html>Too many requests</html>");
    write(&cli, "in/chat_export.json", ARRAY);
    write(&cli, &format!("in/d [{VIDEO}].live_chat.json"), YT_DLP);
    write(&cli, &format!("in/d [{VIDEO}].info.json"), "{\"id\":");
    write(&cli, "in/e [eeeeeeeeeee].jsonl", LINES.replace('\n', "\r"));
    write(&cli, &format!("z[{OTHER}].json"), ARRAY);
    std::os::unix::fs::symlink(".", cli.path("in/again")).unwrap();

    let outcome = cli.run(&format!("import in absent z[{OTHER}].json --json")).await;
    let added: Vec<_> = json_lines(&outcome.out).iter().map(|result| result["added"].as_u64()).collect();
    assert_eq!(added, [None, None, Some(15), None, None, Some(15)], "{outcome:?}");
    let said =
        ["HTML", "which video", "info.json cannot be read", "CR alone", "absent: cannot read", "4 files could not"];
    said.iter().fold(outcome, |outcome, words| outcome.exits(4, words));
    assert_eq!(cli.json("rooms --json").await.len(), 2);
}

#[tokio::test]
async fn an_export_of_several_videos_goes_into_the_room_of_each_unless_a_video_is_named() {
    let cli = Cli::new().await;
    write(&cli, "found.jsonl.gz", [exported(VIDEO, "one"), exported(OTHER, "two"), exported(VIDEO, "three")].concat());
    cli.ok("import found.jsonl.gz").await;
    assert_eq!(cli.texts(&format!("export {VIDEO}")).await, ["one", "three"]);
    assert_eq!(cli.texts(&format!("export {OTHER}")).await, ["two"]);
    cli.run("import ccccccccccc found.jsonl.gz").await.exits(0, "3 messages added");
}

#[tokio::test]
async fn a_start_in_another_unit_is_named_and_not_passed_over() {
    let cli = Cli::new().await;
    write(&cli, &format!("in/a [{VIDEO}].json"), ARRAY);
    write(&cli, &format!("in/a [{VIDEO}].info.json"), info(VIDEO).replace("1771329602", "1771329602000"));
    cli.run("import in").await.exits(4, "`release_timestamp`").exits(4, "15 messages added");
}

#[tokio::test]
async fn a_folder_with_no_chat_makes_no_store() {
    let cli = Cli::new().await;
    write(&cli, "in/a.mp4", "\0");
    cli.run("import in").await.exits(2, "no file of chat").exits(2, "1 .mp4");
    cli.run("import -").await.exits(2, "VIDEO -");
    cli.run("import aaaaaaaaaa in/a.mp4").await.exits(2, "not a YouTube video");
    cli.run(&format!("import in/a.mp4 {VIDEO}")).await.exits(2, "A video comes first");
    cli.run("import a.json b.json").await.exits(1, "b.json: cannot read");
    assert_eq!(cli.files_in("."), ["in"]);
}

#[tokio::test]
async fn import_takes_the_id_from_the_name_and_numbers_bad_lines() {
    for cli in Cli::with_and_without_server().await {
        let line = |text| json!({ "replayChatItemAction": { "actions": Action::text(text).to_json() } });
        let name = format!("[Live]Show[{OTHER}].live_chat.json");
        fs::write(cli.path(&name), format!("{}\nnonsense\n{}\n", line("one"), line("two"))).unwrap();
        cli.run(&format!("import {name}")).await.exits(4, "Line 2 ").exits(4, "2 messages added");
        cli.run(&format!("import {OTHER} {name}")).await.exits(4, "0 messages added");
        assert_eq!(cli.texts(&format!("export {OTHER}")).await, ["one", "two"]);

        fs::write(cli.path("table.csv"), "a,b,c\n".repeat(4_000_000)).unwrap();
        cli.run("import table.csv").await.exits(2, "VIDEO FILE");
        cli.run(&format!("import {VIDEO} table.csv")).await.exits(2, "CSV");
        cli.run(&format!("import {VIDEO} absent")).await.exits(1, "cannot read absent");
    }
}

#[tokio::test]
async fn an_import_that_retain_is_about_to_remove_is_no_plain_success() {
    let mut cli = Cli::new().await;
    cli.serve("--retain 30d").await;
    fs::write(cli.path("old.json"), Action::text("old").at(1_700_000_000_000_000).to_json()[0].to_string()).unwrap();
    cli.run(&format!("import {VIDEO} old.json")).await.exits(4, "older than --retain");
}
