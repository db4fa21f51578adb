//! Every release opens a store of every earlier format. `formats/N.redb.gz` was written by the release that
//! introduced format N, from the messages in `formats/N.jsonl`, and is never written again.

use std::{collections::HashSet, fs, fs::File, io, path::PathBuf};

use chatspool::{
    model::{ChannelId, Ending, Message, MessageType, Timestamp},
    store::{Append, FILE_NAME, FileDisk, FollowRow, HandleRow, KeyRow, QuotaRow, RoomRecord, Store, Urgency},
};
use fake_youtube::FakeYoutube;
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use harness::Relay;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{VIDEO, id, run, setting, witness::PACING};

const FORMATS: [u64; 1] = [1];
const TOKEN: &str = "the-key-of-the-stored-fixture";
const QUOTA: &str = "0020501 192.0.2.1";

fn path(format: u64, ending: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("tests/reliability/formats/{format}.{ending}"))
}

fn messages<T: serde::de::DeserializeOwned>(format: u64) -> Vec<T> {
    fs::read_to_string(path(format, "jsonl")).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn channel() -> ChannelId {
    ChannelId::exact("UCfixturefixturefixture0").unwrap()
}

fn rows() -> (KeyRow, QuotaRow, FollowRow, HandleRow) {
    let (created, token_sha256) = (Timestamp::from_millis(1_771_329_600_000).unwrap(), Sha256::digest(TOKEN).into());
    let limits = [("stream".into(), "7/1m".into())].into();
    let key = KeyRow { token_sha256, created, limits, room_quota: Some(5), max_streams: Some(2) };
    (key, QuotaRow(3), FollowRow { created }, HandleRow(channel()))
}

/// Sets every field that the store does not keep by itself.
fn describe(room: &mut RoomRecord) {
    (room.title, room.channel, room.channel_id) = (Some("Tea time".into()), Some("Fixture".into()), Some(channel()));
    (room.ending, room.token, room.token_after, room.offset_ms) = (Some(Ending::Finished), Some("next".into()), 18, 9);
    (room.replay, room.unbroken, room.complete, room.ever_followed, room.beyond_repair) =
        (false, true, false, true, true);
}

#[tokio::test]
async fn a_store_of_every_format_is_checked_and_served_exactly_as_it_was_written() {
    for format in FORMATS {
        let youtube = FakeYoutube::start().await;
        let mut relay = Relay::stopped(&youtube);
        let mut packed = GzDecoder::new(File::open(path(format, "redb.gz")).unwrap());
        io::copy(&mut packed, &mut File::create(relay.folder().join(FILE_NAME)).unwrap()).unwrap();
        assert!(run("check", relay.folder()).await.status.success());

        relay.restart("--private").await;
        let mut stream = relay.api().bearer(TOKEN).stream(&format!("videoId={VIDEO}&after=0")).await;
        assert_eq!(stream.headers()["x-ratelimit-limit"], "7");
        assert_eq!(stream.init().await["title"], "Tea time");
        let mut expected: Vec<Value> = messages(format);
        expected.push(json!({ "reason": "no more continuations" }));
        assert_eq!(stream.rest().await.into_iter().map(|frame| frame.data).collect::<Vec<_>>(), expected);

        let read = relay.server().services().store.read(|store| {
            let (key, quota) = (store.row("bot")?.unwrap(), store.row(QUOTA)?.unwrap());
            let rows = (key, quota, store.row(VIDEO)?.unwrap(), store.row("@fixture")?.unwrap());
            Ok((rows, store.room(id(VIDEO))?.unwrap()))
        });
        let (stored_rows, room) = read.await.unwrap();
        let mut described = room.clone();
        describe(&mut described);
        assert_eq!((stored_rows, room), (rows(), described));
        relay.stop().await;
        assert!(run("check", relay.folder()).await.status.success());
    }
}

#[test]
fn the_newest_fixture_has_every_type_of_message() {
    let messages: Vec<Message> = messages(FORMATS[FORMATS.len() - 1]);
    let types: HashSet<_> = messages.iter().map(|message| message.r#type.name()).collect();
    assert_eq!(types.len(), MessageType::NAMED.len());
}

#[tokio::test]
#[ignore = "run once for each new format"]
async fn write_fixture() {
    let (format, folder) = (setting("FORMAT", FORMATS[FORMATS.len() - 1]), tempfile::tempdir().unwrap());
    let append = Append::new(id(VIDEO), messages(format), describe).with(|transaction| {
        let (key, quota, follow, handle) = rows();
        transaction.put("bot", &key)?;
        transaction.put(QUOTA, &quota)?;
        transaction.put(VIDEO, &follow)?;
        transaction.put("@fixture", &handle)
    });
    let store = Store::open(FileDisk::open_or_create(folder.path()).unwrap(), PACING).unwrap();
    store.append(append, Urgency::Now, drop);
    store.close().await;

    let file = File::create_new(path(format, "redb.gz")).expect("a fixture is never replaced");
    let mut packed = GzEncoder::new(file, Compression::best());
    io::copy(&mut File::open(folder.path().join(FILE_NAME)).unwrap(), &mut packed).unwrap();
    packed.finish().unwrap();
}
