//! Members-only chat that comes in from a file is as private as that which is read with cookies.

use std::fs;

use fake_youtube::{FakeYoutube, State};
use harness::Relay;
use serde_json::{Value, json};

use crate::support::{Site, VIDEO, run, texts, until};

const ROOM_PATH: &str = "/v1/rooms/membersOnly";

#[tokio::test]
async fn the_export_of_a_private_room_makes_a_private_room() {
    let site = Site::start().await;
    site.members_video(State::Replay).say("for members");
    let first = site.relay(&format!("--follow {VIDEO}")).await;
    until(&first.admin(), ROOM_PATH, "/complete", true).await;
    let export = first.admin().get(&format!("{ROOM_PATH}/export")).await.body;

    let second = Relay::start(&site.youtube, "").await;
    second.admin().import(VIDEO, export).await.ok();
    assert_eq!(texts(&second.admin(), VIDEO).await, ["for members"]);
    second.api().get(&format!("{ROOM_PATH}/export")).await.assert_error(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_download_that_yt_dlp_calls_members_only_makes_its_room_private_also_if_it_adds_nothing() {
    let youtube = FakeYoutube::start().await;
    let downloads = tempfile::tempdir().unwrap();
    let time = "2026-02-17T12:00:00Z";
    let line = json!({ "type": "chat", "id": "one", "timestamp": time, "author": "@ann", "message": "hello" });
    fs::write(downloads.path().join("Tea.jsonl"), format!("{line}\n")).unwrap();

    let used = tempfile::tempdir().unwrap();
    let new = tempfile::tempdir().unwrap();
    for (store, availability) in [(&used, "public"), (&used, "subscriber_only"), (&new, "subscriber_only")] {
        let info = json!({ "id": VIDEO, "availability": availability });
        fs::write(downloads.path().join("Tea.info.json"), info.to_string()).unwrap();
        let import = run(&youtube, store.path(), &format!("import {}", downloads.path().display())).await;
        assert!(import.status.success(), "{import:?}");
        let room: Value = serde_json::from_slice(&run(&youtube, store.path(), "rooms --json").await.stdout).unwrap();
        assert_eq!(room["private"], availability != "public");
    }
    let export = run(&youtube, new.path(), &format!("export {VIDEO}")).await.stdout;
    assert_eq!(serde_json::from_slice::<Value>(&export).unwrap()["private"], true);
}
