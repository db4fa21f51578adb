//! `chatspool check` finds each kind of damage, and changes nothing. A server finds it on reading, and goes on.

use std::{fs, path::Path};

use chatspool::store::FILE_NAME;
use fake_youtube::{Action, FakeYoutube};
use fastrand::Rng;
use harness::Relay;
use redb::{ReadableTable, WriteTransaction};
use serde_json::json;

use crate::{
    BINARY, VIDEO, run,
    store_file::{ACTIVITY, BLOCKS, CATALOG, LINGERING, META, OLD_ROWS, REMOVALS, ROOMS, RoomTable, STATE, TAIL, edit},
    stores::{fixture, messages},
};

type Damage = fn(&WriteTransaction) -> Result<(), redb::Error>;

const ROOM: [u8; 11] = *b"aaaaaaaaaaa";
const NO_ROOM: [u8; 11] = *b"zzzzzzzzzzz";

async fn assert_found(folder: &Path, words: &str) {
    let before = fs::read(folder.join(FILE_NAME)).unwrap();
    let output = run("check", folder).await;
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(1) && said.contains(words), "no {words:?} in: {said}");
    assert!(fs::read(folder.join(FILE_NAME)).unwrap() == before, "the check changed the store");
}

async fn assert_each_found(sound: &[u8], damages: &[(&str, Damage)]) {
    let folder = tempfile::tempdir().unwrap();
    for (words, damage) in damages {
        fs::write(folder.path().join(FILE_NAME), sound).unwrap();
        edit(&folder.path().join(FILE_NAME), damage);
        assert_found(folder.path(), words).await;
    }
}

fn copy_entry(store: &WriteTransaction, table: RoomTable, from: u64, to: ([u8; 11], u64)) -> Result<(), redb::Error> {
    let mut table = store.open_table(table)?;
    let value = table.get((ROOM, from))?.unwrap().value().to_vec();
    Ok(table.insert(to, &*value).map(drop)?)
}

#[tokio::test]
async fn check_finds_damage_to_any_table() {
    let youtube = FakeYoutube::start().await;
    let first = Action::text("hello");
    let actions = [first.clone(), Action::super_chat("$5.00", "thanks"), Action::delete(first.id())];
    let minutes = (30_000_000..).map(|minute: u64| minute * 60_000_000);
    youtube.live(VIDEO).post_all(actions.into_iter().zip(minutes).map(|(action, usec)| action.at(usec)));
    let mut relay = Relay::start(&youtube, "").await;
    relay.api().stream(&format!("videoId={VIDEO}&after=0")).await.messages(3).await;
    relay.stop().await;
    let output = run("check", relay.folder()).await;
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("3 messages"), "{output:?}");

    let damages: [(&str, Damage); 12] = [
        ("aaaaaaaaaaa: messages 1 to 3 are unreadable", |store| Ok(store.open_table(TAIL)?.retain(|_, _| false)?)),
        ("to 3 are unreadable", |store| Ok(store.open_table(TAIL)?.insert((ROOM, 3), &[1, 99][..]).map(drop)?)),
        ("belong to no room", |store| copy_entry(store, TAIL, 3, (NO_ROOM, 3))),
        ("not indexed", |store| Ok(store.open_table(LINGERING)?.retain(|_, _| false)?)),
        ("index of payments", |store| Ok(store.open_table(LINGERING)?.insert((ROOM, 1, "x"), 9).map(drop)?)),
        ("missing from the index of removals", |store| Ok(store.open_table(REMOVALS)?.retain(|_, _| false)?)),
        ("index of removals has too many", |store| copy_entry(store, REMOVALS, 3, (NO_ROOM, 3))),
        ("activity figures are wrong", |store| Ok(store.open_table(ACTIVITY)?.retain(|_, _| false)?)),
        ("figures belong to no room", |store| copy_entry(store, ACTIVITY, 30_000_000, (NO_ROOM, 1))),
        ("key rows", |store| Ok(store.open_table(CATALOG)?.insert(("key", "k"), &[9][..]).map(drop)?)),
        ("room aaaaaaaaaaa is unreadable", |store| Ok(store.open_table(ROOMS)?.insert(ROOM, &[1][..]).map(drop)?)),
        ("state is missing", |store| Ok(store.open_table(STATE)?.remove(()).map(drop)?)),
    ];
    assert_each_found(&fs::read(relay.folder().join(FILE_NAME)).unwrap(), &damages).await;
}

/// Its values have no checksums of their own, so they can be made to contradict each other.
#[tokio::test]
async fn check_finds_damage_to_a_store_of_format_1() {
    /// A room's row starts with its version, head, last removed cursor, whether it is deleted, and its serial number.
    fn set_room_byte(store: &WriteTransaction, at: usize, byte: u8) -> Result<(), redb::Error> {
        let mut rooms = store.open_table(ROOMS)?;
        let mut row = rooms.get(ROOM)?.unwrap().value().to_vec();
        row[at] = byte;
        Ok(rooms.insert(ROOM, &*row).map(drop)?)
    }
    let damages: [(&str, Damage); 8] = [
        ("messages 2 to 2 are unreadable", |store| Ok(store.open_table(OLD_ROWS)?.remove((ROOM, 2)).map(drop)?)),
        ("messages 21 to 25 are unreadable", |store| set_room_byte(store, 1, 25)),
        ("stored twice", |store| {
            (2..=5).try_for_each(|cursor| copy_entry(store, OLD_ROWS, cursor, (ROOM, cursor + 10)))
        }),
        ("belong to no room", |store| copy_entry(store, OLD_ROWS, 1, (NO_ROOM, 1))),
        ("totals are wrong", |store| set_room_byte(store, 1, 19)),
        ("deleted, yet has messages", |store| set_room_byte(store, 3, 1)),
        ("a commit that has not happened", |store| set_room_byte(store, 4, 99)),
        ("epoch is missing", |store| Ok(store.open_table(META)?.remove("epoch").map(drop)?)),
    ];
    assert_each_found(&fixture("1"), &damages).await;

    let folder = tempfile::tempdir().unwrap();
    let mut bytes = fixture("1");
    for at in memchr::memmem::find_iter(&bytes.clone(), b"Tea time") {
        bytes[at] ^= 2;
    }
    fs::write(folder.path().join(FILE_NAME), bytes).unwrap();
    assert_found(folder.path(), "pages").await;
}

#[tokio::test]
async fn a_damaged_block_is_served_as_a_gap_shows_in_health_stops_backups_and_is_all_that_salvage_loses() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, "").await;
    let mut random = Rng::with_seed(1);
    let lines = messages(&mut random, 8500).iter().map(|message| format!("{}\n", json!(message))).collect::<String>();
    relay.admin().import(VIDEO, lines).await.ok();
    relay.stop().await;
    // Otherwise salvage might find an earlier copy of the messages in a free page.
    assert!(run("compact", relay.folder()).await.status.success());
    let mut bytes = fs::read(relay.folder().join(FILE_NAME)).unwrap();
    let mut lost = 0;
    edit(&relay.folder().join(FILE_NAME), |store| {
        let blocks = store.open_table(BLOCKS)?;
        let (key, piece) = blocks.iter()?.nth(3).unwrap()?;
        lost = key.value().1;
        let places: Vec<_> = memchr::memmem::find_iter(&bytes, piece.value()).collect();
        places.into_iter().for_each(|at| bytes[at + 1000] ^= 1);
        Ok(())
    });
    fs::write(relay.folder().join(FILE_NAME), bytes).unwrap();
    assert_found(relay.folder(), &format!("{VIDEO}: messages 1 to {lost} are unreadable")).await;

    let assert_gap_and_rest = async |relay: &Relay| {
        let rows = relay.admin().export(VIDEO, "").await;
        assert!(rows[0]["type"] == "gap" && rows.iter().map(|row| row["cursor"].as_u64().unwrap()).eq(lost..=8500));
        let mut stream = relay.api().stream(&format!("videoId={VIDEO}&after=0")).await;
        let first = stream.messages(2).await;
        assert_eq!((first[0].text("type"), first[1].cursor()), ("gap", lost + 1));
    };
    relay.restart("").await;
    assert_eq!(relay.api().get("/healthz").await.ok()["status"], "ok");
    assert_gap_and_rest(&relay).await;
    assert_eq!(relay.api().get("/healthz").await.ok()["problems"], json!(["storage_damaged"]));
    let backup = relay.admin().get("/v1/backup").await;
    assert!(backup.status == 500 && backup.text().contains("salvage"), "{}", backup.text());
    relay.stop().await;

    let new = relay.folder().join("new.redb");
    let mut salvage = tokio::process::Command::new(BINARY);
    salvage.arg("salvage").arg(relay.folder().join(FILE_NAME)).arg(&new);
    let output = salvage.output().await.unwrap();
    let said =
        format!("{VIDEO}: lost the messages from cursor 1 to {lost}\nSaved 1 room and {} messages.\n", 8500 - lost);
    assert!(output.status.success() && output.stdout == said.as_bytes(), "{output:?}");
    assert_eq!(salvage.output().await.unwrap().status.code(), Some(2));
    assert!(run(&format!("restore {}", new.display()), relay.folder()).await.status.success());
    relay.restart("").await;
    assert_gap_and_rest(&relay).await;
    assert_eq!(relay.api().get("/healthz").await.ok()["status"], "ok");

    // Deleting the room is the other way out.
    relay.stop().await;
    fs::rename(relay.folder().join("chatspool.redb.replaced"), relay.folder().join(FILE_NAME)).unwrap();
    relay.restart("").await;
    assert_gap_and_rest(&relay).await;
    relay.admin().send("DELETE", &format!("/v1/rooms/{VIDEO}"), "").await.ok();
    assert_eq!(relay.api().get("/healthz").await.ok()["status"], "ok");
    assert_eq!(relay.admin().get("/v1/backup").await.status, 200);
}
