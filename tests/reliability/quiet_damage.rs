//! Damage that no read of a message meets: in keys, in indexes, and in the pages of format 1.

use std::{fs, sync::Arc, time::Duration};

use chatspool::{
    model::{Message, MessageType, Timestamp},
    record::retention::{Settings, keep_within_limits},
    store::{self, Change, Log, Order, Store},
};
use fastrand::Rng;
use harness::wait_until;
use redb::{ReadableDatabase, ReadableTable, WriteTransaction};

use crate::{
    disk::TestDisk,
    store_file::{self, ACTIVITY, BLOCKS, CATALOG, ROOMS, closed_format_1, flipped, places, with_database},
    stores::{Contents, PACING, fixture, is_damage, log, messages, open, read_room, room},
};

/// The file of a closed store, with a room for each list of messages.
async fn store_of(rooms: Vec<Vec<Message>>) -> Vec<u8> {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    for (number, messages) in rooms.into_iter().enumerate() {
        log(&store).commit(Change::appending(room(number), messages, Vec::new())).await.unwrap();
    }
    store.close().await;
    disk.contents().0
}

fn edited(bytes: &[u8], edit: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>) -> Arc<TestDisk> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    store_file::edit(file.path(), edit);
    TestDisk::holding(fs::read(&file).unwrap())
}

async fn is_backup_refused(store: &Store) -> bool {
    is_damage(store.back_up(vec![std::env::temp_dir()], 0).await)
}

/// Old ones, and one that `--retain` keeps.
fn old_and_new(seed: u64) -> Vec<Message> {
    let mut messages = messages(&mut Rng::with_seed(seed), 300);
    messages.push(Message { id: "new".into(), timestamp: Timestamp::now(), ..Message::default() });
    messages
}

/// How the first room's first payment starts in the index of payments.
fn payment_key(messages: &[Message]) -> Vec<u8> {
    let payment = messages.iter().find(|message| message.r#type == MessageType::Superchat).unwrap();
    [&room(0).bytes()[..], &[1], payment.id.as_bytes()].concat()
}

async fn retain_until_expired(store: &Store, number: usize) {
    let retain = Some(Duration::from_secs(3600));
    let settings = Settings { retain, max_store_size: None, poll_interval: PACING.poll_interval };
    let is_expired = async || store.room(room(number)).await.unwrap().removed == 300;
    tokio::select! {
        () = keep_within_limits(store.clone(), settings) => panic!("retention has ended"),
        () = wait_until("the removal", is_expired) => {}
    }
}

#[tokio::test]
async fn a_room_whose_record_cannot_be_found_is_damaged_and_reuses_no_cursor() {
    let disk = TestDisk::holding(store_of(vec![old_and_new(1), old_and_new(2)]).await);
    let store = open(disk.clone());
    store.delete_room(room(1)).await.unwrap();
    store.close().await;
    let bytes = disk.contents().0;
    let keys = [room(0).bytes(), room(1).bytes()].concat();
    let without_record = edited(&bytes, |store| Ok(store.open_table(ROOMS)?.remove(room(0).bytes()).map(drop)?));

    for (disk, number) in [(flipped(bytes.clone(), &keys, 10), 0), (flipped(bytes, &keys, 21), 1), (without_record, 0)]
    {
        let store = open(disk);
        let append = |number| Change::appending(room(number), old_and_new(3), Vec::new());
        assert!(is_damage(log(&store).commit(append(number)).await), "room {number}");
        assert!(is_damage(store.room(room(number)).await) && store.health().borrow().is_damaged);
        assert_eq!(log(&store).commit(append(9)).await.unwrap().head, 301);
    }
}

#[tokio::test]
async fn a_damaged_minute_stops_neither_recording_nor_retention() {
    let disk = edited(&store_of(vec![old_and_new(1), old_and_new(2)]).await, |store| {
        let mut activity = store.open_table(ACTIVITY)?;
        let first = activity.first()?.unwrap().0.value();
        Ok(activity.insert(first, &[2, 3][..]).map(drop)?)
    });
    let store = open(disk.clone());
    let late = Change::appending(room(0), messages(&mut Rng::with_seed(3), 50), Vec::new());
    log(&store).commit(late).await.unwrap();
    retain_until_expired(&store, 1).await;
    assert_eq!(store.room(room(0)).await.unwrap().totals.messages, 51);
    store.close().await;
    Contents::on(&disk, "after retention").await;
}

#[tokio::test]
async fn retention_goes_on_past_a_room_that_it_cannot_remove_from() {
    let key = payment_key(&old_and_new(1));
    let mut unpaid = old_and_new(2);
    unpaid.iter_mut().for_each(|message| message.r#type = MessageType::Chat);
    let mut bytes = store_of(vec![old_and_new(1), unpaid]).await;
    // The first byte of a page says what kind it is.
    places(&bytes, &key).into_iter().for_each(|at| bytes[at - at % 4096] ^= 4);
    let store = open(TestDisk::holding(bytes));
    retain_until_expired(&store, 1).await;
    assert_eq!(store.room(room(0)).await.unwrap().removed, 0);
}

#[tokio::test]
async fn removing_a_damaged_block_leaves_a_store_that_passes_the_check() {
    let disk = TestDisk::holding(store_of(vec![messages(&mut Rng::with_seed(1), 8192)]).await);
    let store = open(disk.clone());
    log(&store).commit(Change::appending(room(0), old_and_new(2), Vec::new())).await.unwrap();
    store.close().await;
    let disk = edited(&disk.contents().0, |store| {
        let mut blocks = store.open_table(BLOCKS)?;
        let key = (room(0).bytes(), 8192, 1);
        let mut piece = blocks.get(key)?.unwrap().value().to_vec();
        piece[1000] ^= 1;
        Ok(blocks.insert(key, &*piece).map(drop)?)
    });
    let store = open(disk.clone());
    assert_eq!(log(&store).commit(Change::removing(room(0), 8200)).await.unwrap().totals.messages, 293);
    store.close().await;
    assert_eq!(Contents::on(&disk, "after the removal").await.0.rooms[&room(0)].1.len(), 293);
}

#[tokio::test]
async fn a_damaged_index_of_payments_is_not_backed_up() {
    let disk = flipped(store_of(vec![old_and_new(1)]).await, &payment_key(&old_and_new(1)), 20);
    assert!(is_damage(store::back_up(disk.synced(), tempfile::tempfile().unwrap())));
    assert!(is_backup_refused(&open(disk)).await);
}

#[tokio::test]
async fn damage_to_messages_of_format_1_shows_and_is_never_sealed_compacted_or_backed_up() {
    let disk = flipped(closed_format_1(), b"said 4321", 0);
    let before = disk.contents();
    assert!(is_damage(store::compact(disk.clone())) && disk.contents() == before);

    // The second time, the removal has given the damaged page a new checksum.
    for _ in 0..2 {
        let store = open(disk.clone());
        assert!(read_room(&store, room(0), Order::OldestFirst).await.unwrap().contains_key(&8500));
        wait_until("the damage", async || store.health().borrow().is_damaged).await;
        assert!(is_backup_refused(&store).await);
        let left = log(&store).commit(Change::removing(room(0), 4320)).await.unwrap();
        assert!(left.bytes > 4000 * 32, "the rows were sealed");
        store.close().await;

        assert!(is_damage(store::compact(disk.synced())));
        assert!(is_damage(store::back_up(disk.synced(), tempfile::tempfile().unwrap())));
        assert!(!store::check(disk.synced(), |_, _| {}).unwrap().problems.is_empty());
    }
}

#[test]
fn a_store_of_format_1_with_a_damaged_key_is_not_upgraded() {
    assert!(is_damage(store::try_opening(flipped(closed_format_1(), b"keybot", 5))));
}

#[test]
fn the_migration_leaves_no_room_key_or_minute_without_a_checksum() {
    let disk = TestDisk::holding(fixture("1"));
    store::compact(disk.clone()).unwrap();
    with_database(&disk.contents().0, |database| {
        let store = database.begin_read().unwrap();
        for first_bytes in [
            first_bytes(&store.open_table(ROOMS).unwrap()),
            first_bytes(&store.open_table(CATALOG).unwrap()),
            first_bytes(&store.open_table(ACTIVITY).unwrap()),
        ] {
            // An envelope starts with 2, and a bare row with 1.
            assert!(!first_bytes.is_empty() && first_bytes.iter().all(|byte| *byte == 2), "{first_bytes:?}");
        }
    });
}

fn first_bytes<K: redb::Key + 'static>(table: &impl ReadableTable<K, &'static [u8]>) -> Vec<u8> {
    table.iter().unwrap().map(|entry| entry.unwrap().1.value()[0]).collect()
}
