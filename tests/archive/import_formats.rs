//! chat-downloader's files, compressed files, and what comes with a file. `files/write.py` made the fixtures.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use harness::Answer;
use serde_json::{Value, json};

use crate::support::*;

const YT_DLP: &str = include_str!("files/yt-dlp.json");
const ARRAY: &str = include_str!("files/chat-downloader.json");
const LINES: &str = include_str!("files/chat-downloader.jsonl");
const MESSAGES: usize = 15;

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

async fn import_with(setup: &Setup, video: &str, query: &str, file: &str) -> Answer {
    setup.admin().send("POST", &format!("/v1/rooms/{video}/import?{query}"), file.to_owned()).await
}

/// Without the ids that a banner has only in yt-dlp's file, and those that are made from them.
async fn comparable(setup: &Setup, video: &str) -> Vec<Value> {
    let mut messages = setup.export(video, "").await;
    for message in &mut messages {
        message["videoId"].take();
        match message["type"].as_str().unwrap() {
            "pin" => drop([message["id"].take(), message["offsetMs"].take()]),
            "unpin" => drop([message["id"].take(), message["targetId"].take()]),
            _ => {}
        }
    }
    messages
}

#[tokio::test]
async fn a_chat_is_the_same_whichever_program_wrote_it_and_however_it_is_packed() {
    let setup = Setup::new("").await;
    setup.import(A, YT_DLP).await.ok();
    let wanted = comparable(&setup, A).await;
    assert_eq!(wanted.len(), MESSAGES);
    assert_has(&wanted[1], json!({"message": "hi 👋:_cat:", "roles": ["moderator", "member"], "offsetMs": 1000}));

    let (first_half, second_half) = LINES.split_at(LINES.len() / 2);
    let one_line: Value = serde_json::from_str(ARRAY).unwrap();
    let files = [
        ARRAY.into(),
        LINES.into(),
        one_line.to_string().into(),
        format!("\u{feff}{}", ARRAY.replace('\n', "\r\n")).into(),
        gzip(ARRAY),
        zstd(YT_DLP),
        [gzip(first_half), gzip(second_half)].concat(),
        [zstd(first_half), zstd(second_half)].concat(),
    ];
    for (index, file) in files.into_iter().enumerate() {
        let video = format!("{index:011}");
        assert_has(&setup.import(&video, file.clone()).await.ok(), json!({"added": MESSAGES, "unreadable": 0}));
        assert_eq!(comparable(&setup, &video).await, wanted, "{index}");
        assert_eq!(setup.import(&video, file).await.ok()["added"], 0);
    }
    assert_eq!(setup.import(A, ARRAY).await.ok()["added"], 0);
}

#[tokio::test]
async fn a_bad_item_of_an_array_costs_only_itself() {
    let setup = Setup::new("").await;
    let damaged = ARRAY.replacen("\"thanks\"", "\"thanks", 1).replace("1771329614000000", "1771329614000");
    let report = setup.import(A, damaged).await.ok();
    let reasons: Vec<_> =
        report["errors"].as_array().unwrap().iter().map(|error| error["message"].to_string()).collect();
    assert!(reasons.len() == 2 && reasons[0].contains("Item 5 ") && reasons[1].contains("`timestamp`"), "{report}");
    // The payment's ticker makes up for it.
    assert_eq!(report["added"], MESSAGES - 1);
}

#[tokio::test]
async fn a_file_that_is_cut_off_keeps_its_start_and_says_so() {
    let setup = Setup::new("").await;
    let own = lines(counted(1..=20_000));
    let unclosed = ARRAY.trim_end_matches(']').as_bytes().to_vec();
    let without_checksum = gzip(&own).split_last_chunk::<4>().unwrap().0.to_vec();
    let halves = [ARRAY.into(), gzip(&own), zstd(&own)].map(|file| file[..file.len() / 2].to_vec());
    for (index, file) in halves.into_iter().chain([unclosed, without_checksum]).enumerate() {
        let report = setup.import(&format!("{index:011}"), file).await.ok();
        assert!(report["added"].as_u64() > Some(0) && report["unreadable"] == 1, "{index}: {report}");
        assert!(report["errors"][0]["message"].as_str().unwrap().contains("cut off"), "{index}: {report}");
    }
}

#[tokio::test]
async fn a_file_that_is_damaged_unpacks_too_far_or_is_another_sites_is_refused() {
    let setup = Setup::new("").await;
    let mut damaged = gzip(LINES);
    let checksum = damaged.len() - 6;
    damaged[checksum] ^= 1;
    assert!(setup.import(A, damaged).await.assert_error(400, "INVALID_REQUEST").text().contains("unpacked"));
    setup.import(A, zstd(vec![b' '; 80 << 20])).await.assert_error(413, "TOO_LARGE");
    assert!(setup.import(A, format!("[INFO] Retrieving\n{ARRAY}")).await.text().contains("text before it"));
    let other = json!([{"action_type": "text_message", "message_type": "text_message", "message_id": "1"}]);
    assert!(
        setup.import(A, other.to_string()).await.assert_error(400, "INVALID_REQUEST").text().contains("another site")
    );
    assert_eq!(setup.get("/v1/rooms").await["rooms"], json!([]));
}

#[tokio::test]
async fn what_comes_with_a_file_fills_in_the_room_and_replaces_nothing_of_youtubes() {
    let setup = Setup::new("").await;
    import_with(&setup, A, "title=From+the+name", YT_DLP).await.ok();
    let by_offsets = json!({"startedAt": "2026-02-17T12:00:00.000Z", "endedAt": "2026-02-17T12:00:14.000Z"});
    assert_has(&setup.room(A).await, by_offsets);

    let id = setup.ann.id();
    let info =
        format!("title=Tea&channelName=Ann&channelId={id}&startedAt=2026-02-17T12:00:02Z&endedAt=2026-02-17T13:00:00Z");
    assert_eq!(import_with(&setup, A, &info, YT_DLP).await.ok()["added"], 0);
    import_with(&setup, A, "title=From+the+name", YT_DLP).await.ok();
    assert_has(&setup.room(A).await, json!({"title": "Tea", "channel": "Ann", "channelId": id}));
    assert_has(
        &setup.room(A).await,
        json!({"startedAt": "2026-02-17T12:00:02.000Z", "endedAt": "2026-02-17T13:00:00.000Z"}),
    );

    setup.read_replay(B, numbered(1..=2)).await;
    import_with(&setup, B, &info, YT_DLP).await.ok();
    assert_has(&setup.room(B).await, json!({"title": format!("Stream {B}"), "channel": "ann"}));
    for wrong in ["channelId=ann", "startedAt=noon", "onlyThisVideo=2"] {
        import_with(&setup, C, wrong, YT_DLP).await.assert_error(400, "INVALID_REQUEST");
    }
}

#[tokio::test]
async fn an_export_with_erased_messages_and_offsets_of_its_own_adds_nothing_to_its_room() {
    let setup = Setup::new("").await;
    let timestamps_only = YT_DLP.replace("videoOffsetTimeMsec", "unknown");
    import_with(&setup, A, "startedAt=2026-02-17T12:00:00Z", &timestamps_only).await.ok();
    for author in ["UCal00000000000000000000", "UCdi00000000000000000000"] {
        setup.delete(&format!("/v1/authors/{author}")).await.ok();
    }
    let exported = setup.export(A, "").await;
    assert_has(&exported[1], json!({"type": "erased", "offsetMs": 1000}));
    assert_eq!(exported[MESSAGES - 1]["type"], "erased");
    assert_has(&setup.import(A, lines(exported.clone())).await.ok(), json!({"added": 0, "skipped": MESSAGES}));
    assert_eq!(setup.import(A, ARRAY).await.ok()["added"], 0);
    assert_eq!(setup.export(A, "").await, exported);
}

#[tokio::test]
async fn a_file_does_not_wait_for_the_commit_that_watched_rooms_share() {
    let setup = Setup::new("--poll-interval 10m").await;
    import_with(&setup, A, "title=Tea", YT_DLP).await.ok();
    assert_eq!(setup.room(A).await["title"], "Tea");
}
