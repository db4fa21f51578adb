//! `chatspool check` finds each kind of damage, and changes nothing.

use std::{fs, path::Path};

use chatspool::store::{Append, FILE_NAME, FileDisk, RoomRecord, Store, Urgency};
use fake_youtube::{Action, FakeYoutube};
use harness::Relay;
use redb::{Database, ReadableTable, TableDefinition, WriteTransaction};

use crate::{VIDEO, id, run, witness::PACING};

const META: TableDefinition<&str, u64> = TableDefinition::new("meta");
const MESSAGES: TableDefinition<([u8; 11], u64), &[u8]> = TableDefinition::new("messages");
const LINGERING: TableDefinition<([u8; 11], u8, &str), u64> = TableDefinition::new("lingering");
const ACTIVITY: TableDefinition<([u8; 11], u64), &[u8]> = TableDefinition::new("activity");
const CATALOG: TableDefinition<(&str, &str), &[u8]> = TableDefinition::new("catalog");
const ROOMS: TableDefinition<[u8; 11], &[u8]> = TableDefinition::new("rooms");
const ROOM: [u8; 11] = *b"aaaaaaaaaaa";
const NO_ROOM: [u8; 11] = *b"zzzzzzzzzzz";

/// A stopped server whose store holds three messages, a minute apart. The second is a payment.
async fn sound_store() -> (Relay, Vec<u8>) {
    let youtube = FakeYoutube::start().await;
    let actions = [Action::text("a needle"), Action::super_chat("$5.00", "thanks"), Action::text("bye")];
    let minutes = (30_000_000..).map(|minute: u64| minute * 60_000_000);
    youtube.live(VIDEO).post_all(actions.into_iter().zip(minutes).map(|(action, usec)| action.at(usec)));
    let mut relay = Relay::start(&youtube, "").await;
    relay.api().stream(&format!("videoId={VIDEO}")).await.messages(3).await;
    relay.stop().await;
    let output = run("check", relay.folder()).await;
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("3 messages"), "{output:?}");
    let bytes = fs::read(relay.folder().join(FILE_NAME)).unwrap();
    (relay, bytes)
}

async fn assert_found(folder: &Path, words: &str) {
    let before = fs::read(folder.join(FILE_NAME)).unwrap();
    let output = run("check", folder).await;
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(1) && said.contains(words), "no {words:?} in: {said}");
    assert!(fs::read(folder.join(FILE_NAME)).unwrap() == before, "the check changed the store");
}

fn copy_message(store: &WriteTransaction, from: u64, to: ([u8; 11], u64)) {
    let mut messages = store.open_table(MESSAGES).unwrap();
    let record = messages.get((ROOM, from)).unwrap().unwrap().value().to_vec();
    messages.insert(to, &*record).unwrap();
}

#[tokio::test]
async fn check_finds_damage_to_any_table() {
    type Damage = fn(&WriteTransaction) -> Result<(), redb::Error>;
    #[expect(clippy::unit_arg, reason = "it keeps each kind of damage to one line")]
    let damages: [(&str, Damage); 12] = [
        ("cursor 3 follows 1", |store| Ok(store.open_table(MESSAGES)?.remove((ROOM, 2)).map(drop)?)),
        ("the head is 3", |store| Ok(store.open_table(MESSAGES)?.remove((ROOM, 3)).map(drop)?)),
        ("unreadable", |store| Ok(store.open_table(MESSAGES)?.insert((ROOM, 2), &[1, 99][..]).map(drop)?)),
        ("stored twice", |store| Ok(copy_message(store, 2, (ROOM, 3)))),
        ("belong to no room", |store| Ok(copy_message(store, 1, (NO_ROOM, 1)))),
        ("not indexed", |store| Ok(store.open_table(LINGERING)?.retain(|_, _| false)?)),
        ("index of payments", |store| Ok(store.open_table(LINGERING)?.insert((ROOM, 1, "x"), 9).map(drop)?)),
        ("activity figures are wrong", |store| Ok(store.open_table(ACTIVITY)?.retain(|_, _| false)?)),
        ("figures belong to no room", |store| {
            Ok(store.open_table(ACTIVITY)?.insert((NO_ROOM, 1), &[][..]).map(drop)?)
        }),
        ("unknown version", |store| Ok(store.open_table(CATALOG)?.insert(("key", "k"), &[9][..]).map(drop)?)),
        ("unreadable record", |store| Ok(store.open_table(ROOMS)?.insert(ROOM, &[1][..]).map(drop)?)),
        ("epoch is missing", |store| Ok(store.open_table(META)?.remove("epoch").map(drop)?)),
    ];
    let (relay, sound) = sound_store().await;
    let file = relay.folder().join(FILE_NAME);
    for (words, damage) in damages {
        fs::write(&file, &sound).unwrap();
        let database = Database::open(&file).unwrap();
        let transaction = database.begin_write().unwrap();
        damage(&transaction).unwrap();
        transaction.commit().unwrap();
        drop(database);
        assert_found(relay.folder(), words).await;
    }
}

#[tokio::test]
async fn check_finds_a_room_that_contradicts_itself() {
    type Damage = fn(&mut RoomRecord);
    let damages: [(&str, Damage); 5] = [
        ("totals are wrong", |room| room.totals.paid.clear()),
        ("totals are wrong", |room| room.bytes += 1),
        ("deleted, yet has messages", |room| room.deleted = true),
        ("complete, yet has not ended", |room| room.complete = true),
        ("a commit that has not happened", |room| room.serial = 99),
    ];
    let (relay, sound) = sound_store().await;
    for (words, damage) in damages {
        fs::write(relay.folder().join(FILE_NAME), &sound).unwrap();
        let store = Store::open(FileDisk::open_or_create(relay.folder()).unwrap(), PACING).unwrap();
        store.append(Append::new(id(VIDEO), Vec::new(), damage), Urgency::Now, drop);
        store.close().await;
        assert_found(relay.folder(), words).await;
    }
}

#[tokio::test]
async fn check_finds_one_flipped_bit_in_a_message() {
    let (relay, mut bytes) = sound_store().await;
    let at = memchr::memmem::find(&bytes, b"a needle").unwrap();
    bytes[at] ^= 2;
    fs::write(relay.folder().join(FILE_NAME), bytes).unwrap();
    assert_found(relay.folder(), "damaged").await;
}
