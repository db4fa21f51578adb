//! After a restore, a client that resumes from the lost history skips nothing.

use std::fs;

use chatspool::store::FILE_NAME;
use fake_youtube::{FakeYoutube, Video};
use harness::{Events, Relay};

use crate::{EXEMPT, OTHER, VIDEO, run};

fn say(video: &Video, what: &str, count: usize) -> Vec<String> {
    let texts: Vec<_> = (0..count).map(|number| format!("{what} {number}")).collect();
    texts.iter().for_each(|text| drop(video.say(text)));
    texts
}

async fn watch(relay: &Relay, video: &Video) -> Events {
    relay.api().stream(&format!("videoId={}&after=0", video.id())).await
}

/// Reads up to this text, and gives each message's id, type and text.
async fn read_until(stream: &mut Events, last: &str) -> Vec<(u64, String, String)> {
    let mut read: Vec<(u64, String, String)> = Vec::new();
    while read.last().is_none_or(|(.., text)| text != last) {
        let frame = stream.expect("message").await;
        read.push((frame.cursor(), frame.text("type").into(), frame.text("message").into()));
    }
    read
}

/// Records `count` more messages, resumes as an EventSource would, and gives the last id.
async fn assert_nothing_is_skipped(relay: &Relay, video: &Video, last_id: u64, what: &str, count: usize) -> u64 {
    let mut recording = watch(relay, video).await;
    let texts = say(video, what, count);
    let stored = read_until(&mut recording, &texts[count - 1]).await;
    assert!(stored.is_sorted_by(|one, next| one.0 < next.0) && stored[stored.len() - 1].0 < 1 << 53);

    let api = relay.api().header("last-event-id", &last_id.to_string());
    let resumed = read_until(&mut api.stream(&format!("videoId={}", video.id())).await, &texts[count - 1]).await;
    assert_eq!(resumed[0].1, "gap");
    assert!(resumed.is_sorted_by(|one, next| one.0 + 1 == next.0), "cursors leap more than once");
    assert!(stored.ends_with(&resumed));
    assert!(resumed.iter().map(|(.., text)| text).filter(|text| text.starts_with(what)).eq(&texts));
    resumed[resumed.len() - 1].0
}

#[tokio::test]
async fn each_restore_has_its_own_epoch_and_an_id_from_any_lost_history_skips_nothing() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let unknown_to_backup = youtube.live(OTHER);
    let mut relay = Relay::start(&youtube, EXEMPT).await;
    let mut stream = watch(&relay, &video).await;
    let mut epochs = vec![stream.init().await["epoch"].clone()];
    say(&video, "kept", 10);
    stream.messages(10).await;
    let backups = tempfile::tempdir().unwrap();
    let backup = backups.path().join("backup.redb");
    fs::write(&backup, relay.admin().get("/v1/backup").await.body).unwrap();

    say(&video, "lost", 20);
    say(&unknown_to_backup, "lost", 20);
    let mut last_ids = [
        stream.messages(20).await[19].cursor(),
        watch(&relay, &unknown_to_backup).await.messages(20).await[19].cursor(),
    ];
    for way in ["copying", "command", "copying again"] {
        relay.stop().await;
        if way == "command" {
            let output = run(&format!("restore {}", backup.display()), relay.folder()).await;
            assert!(output.status.success(), "{output:?}");
            assert!(relay.folder().join("chatspool.redb.replaced").exists());
        } else {
            fs::copy(&backup, relay.folder().join(FILE_NAME)).unwrap();
        }
        relay.restart(EXEMPT).await;
        for (video, last_id) in [&video, &unknown_to_backup].into_iter().zip(&mut last_ids) {
            *last_id = assert_nothing_is_skipped(&relay, video, *last_id, way, 50).await;
        }
        let epoch = watch(&relay, &video).await.init().await["epoch"].clone();
        assert!(!epochs.contains(&epoch), "{way}");
        epochs.push(epoch);
    }

    // A restart is no restore.
    relay.restart(EXEMPT).await;
    let mut stream = relay.api().stream(&format!("videoId={VIDEO}&after={}", last_ids[0])).await;
    assert_eq!(stream.init().await["epoch"], epochs[3]);
    video.say("next");
    assert_eq!(stream.messages(1).await[0].cursor(), last_ids[0] + 1);
    relay.stop().await;
    assert!(run("check", relay.folder()).await.status.success());
}

#[tokio::test]
async fn after_a_restore_new_chats_start_at_1_and_figures_leave_out_the_leap() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, EXEMPT).await;
    let import = async |relay: &Relay, video: &str, id: &str| {
        let line =
            format!(r#"{{"type":"chat","id":"{id}","timestamp":"2026-02-17T12:00:00Z","author":"","message":"{id}"}}"#);
        relay.admin().import(video, line).await.ok()["added"].clone()
    };
    import(&relay, VIDEO, "kept").await;
    let backup = relay.admin().get("/v1/backup").await.body;
    relay.stop().await;
    fs::write(relay.folder().join(FILE_NAME), backup).unwrap();
    relay.restart(EXEMPT).await;

    assert_eq!(import(&relay, VIDEO, "added").await, 1);
    for direction in ["", "&after=0"] {
        let page = relay.api().get(&format!("/v1/messages?videoId={VIDEO}{direction}")).await.ok();
        let texts: Vec<_> = page["messages"].as_array().unwrap().iter().map(|row| &row["message"]).collect();
        assert_eq!(texts, ["kept", "", "added"]);
    }
    assert_eq!(relay.admin().get(&format!("/v1/rooms/{VIDEO}/export")).await.text().lines().count(), 3);
    assert_eq!(relay.admin().send("DELETE", &format!("/v1/rooms/{VIDEO}"), "").await.ok()["removed"], 3);

    let video = youtube.live("ccccccccccc");
    let mut stream = watch(&relay, &video).await;
    for cursor in 1..=2 {
        video.say("new");
        assert_eq!(stream.messages(1).await[0].cursor(), cursor);
    }
}

#[tokio::test]
async fn restore_refuses_a_running_server_and_a_file_that_is_no_sound_backup() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, "").await;
    let backup = relay.folder().join("backup.redb");
    let bytes = relay.admin().get("/v1/backup").await.body;
    let assert_refused = async |relay: &Relay, bytes: &[u8], words: &str| {
        fs::write(&backup, bytes).unwrap();
        let output = run(&format!("restore {}", backup.display()), relay.folder()).await;
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    };
    assert_refused(&relay, &bytes, "needs the server stopped").await;
    relay.stop().await;
    let before = fs::read(relay.folder().join(FILE_NAME)).unwrap();
    assert_refused(&relay, &bytes[..bytes.len() / 2], "damaged or cut short").await;
    assert!(fs::read(relay.folder().join(FILE_NAME)).unwrap() == before);
}

#[tokio::test]
async fn a_compressed_backup_is_called_compressed_and_not_damaged() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, "").await;
    let backup = relay.admin().get("/v1/backup").await.body;
    relay.stop().await;
    let packed = relay.folder().join("backup");
    fs::write(&packed, zstd::encode_all(&backup[..], 1).unwrap()).unwrap();
    let packed = packed.display();
    for command in [format!("restore {packed}"), format!("check {packed}"), format!("salvage {packed} {packed}.new")] {
        let output = run(&command, relay.folder()).await;
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains("it is compressed; unpack it first"), "{command}: {said}");
    }
}

#[tokio::test]
async fn a_backlog_that_reaches_back_over_the_leap_is_not_stored_again() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let mut relay = Relay::start(&youtube, EXEMPT).await;
    let mut texts = say(&video, "before", 10);
    watch(&relay, &video).await.messages(10).await;
    let backup = relay.admin().get("/v1/backup").await.body;
    relay.stop().await;
    fs::write(relay.folder().join(FILE_NAME), backup).unwrap();

    for round in ["first", "second", "third"] {
        relay.restart(EXEMPT).await;
        video.expire_tokens();
        let mut stream = watch(&relay, &video).await;
        let mut stored = Vec::new();
        for batch in ["one", "two"] {
            texts.extend(say(&video, &format!("{round} {batch}"), 1));
            stored.extend(read_until(&mut stream, &texts[texts.len() - 1]).await);
        }
        assert!(stored.iter().filter(|(_, kind, _)| kind == "chat").map(|(.., text)| text).eq(&texts), "{round}");
    }
}
