//! Every release opens a store of every earlier format. `formats/N.redb.gz` was written by the release that
//! introduced format N, from the messages in `formats/N.jsonl`, and is never written again.

use std::{collections::HashSet, fs, fs::File, io::Write, sync::Arc};

use chatspool::{
    model::{ChannelId, Ending, Message, MessageType, Timestamp},
    store::{
        Change, Edit, FILE_NAME, FollowRow, HandleRow, KeyRow, Log, QuotaRow, RoomRecord, RowChange, Store,
        journal_path,
    },
};
use fake_youtube::FakeYoutube;
use flate2::{Compression, write::GzEncoder};
use harness::Relay;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    VIDEO,
    disk::TestDisk,
    id, run,
    stores::{fixture, fixture_path, log, open, unpack},
};

const FORMATS: [u64; 2] = [1, 2];
const NEWEST: u64 = FORMATS[FORMATS.len() - 1];
const TOKEN: &str = "the-key-of-the-stored-fixture";
const QUOTA: &str = "0020501 192.0.2.1";
/// From format 2 on, the last two messages are in the tail, and the very last is only in the journal.
const UNSEALED: usize = 2;

fn messages<T: serde::de::DeserializeOwned>(format: u64) -> Vec<T> {
    let lines = fs::read_to_string(fixture_path(&format!("{format}.jsonl"))).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn channel() -> ChannelId {
    ChannelId::exact("UCfixturefixturefixture0").unwrap()
}

fn rows() -> (KeyRow, QuotaRow, FollowRow, HandleRow) {
    let created = Timestamp::from_millis(1_771_329_600_000).unwrap();
    let token_sha256 = Sha256::digest(TOKEN).into();
    let limits = [("stream".into(), "7/1m".into())].into();
    let key = KeyRow { token_sha256, created, limits, room_quota: Some(5), max_streams: Some(2) };
    (key, QuotaRow(3), FollowRow { created }, HandleRow(channel()))
}

fn assert_described(room: &RoomRecord) {
    assert_eq!((room.title.as_deref(), room.channel.as_deref()), (Some("Tea time"), Some("Fixture")));
    assert_eq!((room.channel_id, room.ending), (Some(channel()), Some(Ending::Finished)));
    assert_eq!((room.token.as_deref(), room.token_after, room.offset_ms), (Some("next"), 18, 9));
    assert!(room.unbroken && room.ever_followed && room.beyond_repair && !room.replay && !room.complete);
}

#[tokio::test]
async fn a_store_of_every_format_is_checked_and_served_exactly_as_it_was_written() {
    for format in FORMATS {
        let youtube = FakeYoutube::start().await;
        let mut relay = Relay::stopped(&youtube);
        let file = relay.folder().join(FILE_NAME);
        fs::write(&file, fixture(&format.to_string())).unwrap();
        if format > 1 {
            fs::write(journal_path(&file), unpack(&format!("{format}.journal.gz"))).unwrap();
        }
        assert!(run("check", relay.folder()).await.status.success());

        relay.restart("--private").await;
        let mut stream = relay.api().bearer(TOKEN).stream(&format!("videoId={VIDEO}&after=0")).await;
        assert_eq!(stream.headers()["x-ratelimit-limit"], "7");
        assert_eq!(stream.init().await["title"], "Tea time");
        let mut expected: Vec<Value> = messages(format);
        expected.push(json!({ "reason": "no more continuations" }));
        assert_eq!(stream.rest().await.into_iter().map(|frame| frame.data).collect::<Vec<_>>(), expected);

        let log = log(&relay.server().services().store);
        let (key, quota, follow, handle) = rows();
        assert_eq!(log.row("bot").await.unwrap(), Some(key));
        assert_eq!(log.row(QUOTA).await.unwrap(), Some(quota));
        assert_eq!(log.row(VIDEO).await.unwrap(), Some(follow));
        assert_eq!(log.row("@fixture").await.unwrap(), Some(handle));
        assert_described(&log.room(id(VIDEO)).await.unwrap());
        // The median of its messages' times less their offsets.
        let start = if format == 1 { "2026-02-17T11:59:58.623Z" } else { "2026-02-17T12:00:00.010Z" };
        let started_at = async || log.room(id(VIDEO)).await.unwrap().started_at;
        assert_eq!(harness::eventually("the start", started_at).await.to_string(), start);
        relay.stop().await;
        assert!(run("check", relay.folder()).await.status.success());
    }
}

#[test]
fn the_newest_fixture_has_every_type_of_message() {
    let messages: Vec<Message> = messages(NEWEST);
    let types: HashSet<_> = messages.iter().map(|message| message.r#type.name()).collect();
    assert_eq!(types.len(), MessageType::NAMED.len());
}

#[tokio::test]
#[ignore = "run once for each new format"]
async fn write_fixture() {
    let append = async |disk: &Arc<TestDisk>, messages: &[Message], edits: Vec<Edit>| -> Store {
        let store = open(disk.clone());
        log(&store).commit(Change::appending(id(VIDEO), messages.into(), edits)).await.unwrap();
        store
    };
    let messages: Vec<Message> = messages(NEWEST);
    let (sealed, unsealed) = messages.split_at(messages.len() - UNSEALED);
    let ended = || Edit::LiveEnded { ending: Ending::Finished, saw_the_end: false };
    let described = Edit::Described {
        title: Some("Tea time".into()),
        channel: Some("Fixture".into()),
        channel_id: Some(channel()),
    };
    let paged = Edit::Paged { token: Some("next".into()), offset_ms: 9 };

    // Closing seals a room that has ended.
    let disk = TestDisk::formatted();
    let edits = vec![described, Edit::Followed, Edit::BeganLive { from_start: true }, paged];
    append(&disk, &sealed[..18], edits).await.close().await;
    append(&disk, &sealed[18..], vec![ended()]).await.close().await;
    append(&disk, &unsealed[..1], vec![Edit::Polled { token: None }]).await.close().await;
    let store = append(&disk, &unsealed[1..], vec![ended(), Edit::BeyondRepair]).await;
    let (key, quota, follow, handle) = rows();
    let rows = [
        RowChange::put("bot", &key),
        RowChange::put(QUOTA, &quota),
        RowChange::put(VIDEO, &follow),
        RowChange::put("@fixture", &handle),
    ];
    store.change_rows(rows.into()).await.unwrap();

    let (file, journal) = disk.contents();
    for (ending, bytes) in [("redb", file), ("journal", journal)] {
        let file =
            File::create_new(fixture_path(&format!("{NEWEST}.{ending}.gz"))).expect("a fixture is never replaced");
        let mut packed = GzEncoder::new(file, Compression::best());
        packed.write_all(&bytes).unwrap();
        packed.finish().unwrap();
    }
}
