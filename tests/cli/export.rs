//! The files and folders that `export` writes.

use std::{fs, io::read_to_string};

use fake_youtube::{Action, State};
use flate2::read::GzDecoder;

use crate::{OTHER, VIDEO, support::Cli};

fn read(cli: &Cli, name: &str) -> String {
    fs::read_to_string(cli.path(name)).unwrap()
}

#[tokio::test]
async fn the_name_of_a_file_gives_its_format_and_compression() {
    let mut cli = Cli::new().await;
    cli.serve("").await;
    cli.import_one(VIDEO, true).await;
    for (words, start) in [
        ("chat.ASS", "[Script Info]"),
        ("chat.srt --shift -4s", "1\n00:00:01,000 --> "),
        ("chat.en.vtt --shift=1m", "WEBVTT\n\n00:01:05.000 --> "),
        ("chat.ndjson", "{"),
        ("chat.2026-02-17", "{"),
        ("chat.json --format jsonl", "{"),
        ("chat.txt --format csv", "\u{feff}cursor"),
        ("chat.csv.tmp --format csv", "\u{feff}cursor"),
    ] {
        cli.ok(&format!("export {VIDEO} -o {words}")).await;
        assert!(read(&cli, words.split(' ').next().unwrap()).starts_with(start), "{words}");
    }

    cli.replay(OTHER, 2100);
    cli.ok(&format!("fetch {OTHER}")).await;
    cli.ok(&format!("export {OTHER} -o chat.jsonl.gz")).await;
    let unpacked = read_to_string(GzDecoder::new(fs::File::open(cli.path("chat.jsonl.gz")).unwrap())).unwrap();
    assert_eq!(unpacked, cli.ok(&format!("export {OTHER}")).await);
    cli.ok(&format!("export {VIDEO} -o chat.ass.zst")).await;
    let unpacked = zstd::decode_all(fs::File::open(cli.path("chat.ass.zst")).unwrap()).unwrap();
    assert_eq!(unpacked, read(&cli, "chat.ASS").as_bytes());
}

#[tokio::test]
async fn a_name_that_promises_something_else_is_refused_and_nothing_is_written() {
    let cli = Cli::new().await;
    cli.import_one(VIDEO, true).await;
    for (words, why) in [
        ("-o chat.xlsx", "no .xlsx files"),
        ("-o chat.XLS --format csv", "no .xls files"),
        ("-o chat.parquet.gz", "no .parquet files"),
        ("-o chat.jsonl.bz2", "no .bz2 files"),
        ("-o chat.tar.gz", "no .tar files"),
        ("-o video.mkv --format ass", "no .mkv files"),
        ("-o chat.json", "--format jsonl"),
        ("-o chat.json.gz", "--format jsonl"),
        ("-o chat.csv --json", "its name says csv"),
        ("-o chat.srt.gz --format vtt", "its name says srt"),
        ("-o chat.csv --compress gz", "for a folder"),
        ("-o chat.csv --shift -4s", "for subtitles"),
        ("-o chat.srt --shift -4", "such as -4s"),
        ("--all", "cannot be used with"),
        (OTHER, "Name a folder"),
        (&format!("{OTHER} -o both.jsonl"), "Name a folder"),
        (&format!("{OTHER} -o both --after 3"), "for one video"),
    ] {
        cli.run(&format!("export {VIDEO} {words}")).await.exits(2, why);
    }
    assert_eq!(cli.files_in("."), ["data"]);
}

#[tokio::test]
async fn an_export_of_a_partial_room_says_how_to_get_the_rest() {
    let cli = Cli::new().await;
    cli.import_one(VIDEO, true).await;
    let outcome = cli.run(&format!("export {VIDEO}")).await.exits(0, "is partial");
    assert_eq!(outcome.exits(0, &format!("`chatspool fetch {VIDEO}`")).out.lines().count(), 1);
    cli.replay(VIDEO, 3);
    cli.ok(&format!("fetch {VIDEO}")).await;
    assert_eq!(cli.run(&format!("export {VIDEO}")).await.exits(0, "").err, "");
}

#[tokio::test]
async fn every_room_gets_a_file_with_a_safe_name_and_keeps_it() {
    for cli in Cli::with_and_without_server().await {
        let video = cli.youtube.add(VIDEO, State::Replay);
        video.set(|video| {
            video.title = format!("../[ccccccccccc] a/b: \"c\"?\u{202e}\n{}", "語".repeat(80));
            video.started = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
        });
        video.post(Action::text("hi").at(1_700_000_005_000_000));
        cli.ok(&format!("fetch {VIDEO}")).await;
        cli.import_one(OTHER, true).await;

        cli.run("export --all -o chats/all").await.exits(0, "Wrote 2 chats").exits(0, &format!("{OTHER} is partial"));
        let names = [
            format!("2023-11-14 (ccccccccccc) a b c {} [{VIDEO}].chat.jsonl", "語".repeat(26)),
            format!("2026-02-17 [{OTHER}].chat.jsonl"),
        ];
        let files =
            names.iter().flat_map(|name| [name.replace(".jsonl", ".info.json"), name.clone()]).collect::<Vec<_>>();
        assert_eq!(cli.files_in("chats/all"), files);
        assert_eq!(read(&cli, &format!("chats/all/{}", names[0])), cli.ok(&format!("export {VIDEO}")).await);

        cli.replay(OTHER, 1).set(|video| video.title = "Now known".into());
        cli.ok(&format!("fetch {OTHER}")).await;
        cli.ok("export --all -o chats/all").await;
        assert_eq!(cli.files_in("chats/all"), files);
        assert!(read(&cli, &format!("chats/all/{}", names[1])).contains("message 0"));

        cli.ok(&format!("export {OTHER} -o one/ --format csv --compress zst")).await;
        assert!(cli.files_in("one")[0].ends_with(&format!("Now known [{OTHER}].chat.csv.zst")));
    }
}

#[tokio::test]
async fn a_room_that_cannot_be_exported_costs_only_itself() {
    let cli = Cli::new().await;
    cli.import_one(VIDEO, true).await;
    cli.import_one(OTHER, false).await;
    let outcome = cli.run(&format!("export {OTHER} missingmiss {VIDEO} {VIDEO} -o subtitles --format srt")).await;
    outcome
        .exits(2, &format!("{OTHER}: It is not known when"))
        .exits(2, "Nothing is stored")
        .exits(2, "Wrote 1 of 3 chats");
    assert_eq!(cli.files_in("subtitles"), [format!("2026-02-17 [{VIDEO}].chat.srt")]);
}

#[tokio::test]
async fn a_channels_export_holds_its_rooms_and_no_others() {
    let cli = Cli::new().await;
    cli.youtube.channel("@ada").add(VIDEO, State::Replay).post_all(["one", "two", "three"].map(Action::text));
    cli.youtube.channel("@quiet");
    cli.replay(OTHER, 1);
    cli.ok(&format!("fetch {VIDEO} {OTHER}")).await;

    cli.run("export --channel @ada -o ada -f txt -q one -q three").await.exits(0, "Wrote 1 chat to ada");
    let [name] = &cli.files_in("ada")[..] else { panic!("{:?}", cli.files_in("ada")) };
    let texts: Vec<_> = read(&cli, &format!("ada/{name}")).lines().map(|line| line[25..].to_owned()).collect();
    assert_eq!(texts, ["@viewer: one", "@viewer: three"]);
    cli.run("export --channel @quiet -o quiet").await.exits(3, "nothing is stored for @quiet");
    assert_eq!(cli.files_in("."), ["ada", "data"]);
}

#[tokio::test]
async fn a_folder_of_exports_is_imported_back_whole() {
    let cli = Cli::new().await;
    let videos = [cli.replay(VIDEO, 3), cli.replay(OTHER, 5)];
    cli.ok(&format!("fetch {VIDEO} {OTHER}")).await;
    cli.ok("export --all -o chats --compress zst").await;
    cli.ok("import chats --data-dir copy").await;
    for video in videos {
        assert_eq!(cli.texts(&format!("export {} --data-dir copy", video.id())).await, video.texts());
    }
    let described = async |flags: &str| {
        let rooms = cli.ok(&format!("rooms --json {flags}")).await;
        let fields = ["videoId", "title", "channel", "channelId", "startedAt", "endedAt", "private"];
        let room =
            |line| fields.map(|field| serde_json::from_str::<serde_json::Value>(line).unwrap()[field].to_string());
        rooms.lines().map(room).collect::<std::collections::BTreeSet<_>>()
    };
    let rooms = described("").await;
    assert!(rooms.len() == 2 && rooms.iter().all(|room| room[3] != "null"), "{rooms:?}");
    assert_eq!(described("--data-dir copy").await, rooms);
}
