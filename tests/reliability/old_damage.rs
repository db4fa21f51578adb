//! The rows of format 1 have no checksums of their own. A damaged one is never served all the same.

use std::sync::Arc;

use chatspool::store::{self, Change, Order, Store, StoreError};
use fastrand::Rng;
use harness::eventually;
use redb::{ReadableDatabase, ReadableTable, StorageBackend};

use crate::{
    disk::TestDisk,
    setting,
    store_file::{ACTIVITY, closed_format_1, flipped, places, with_database},
    stores::{Contents, Messages, is_damage, log, missing, open, read_room, room, written_by},
};

/// A page holds fewer.
const MOST_LOST: usize = 100;

async fn sound_messages() -> Messages {
    Contents::on(&TestDisk::holding(closed_format_1()), "sound").await.0.rooms.remove(&room(0)).unwrap().1
}

/// The cursors that are not served. None is served altered, and a gap marks each loss.
async fn unserved(store: &Store, sound: &Messages, when: &str) -> Vec<u64> {
    let forwards = missing(sound, &read_room(store, room(0), Order::OldestFirst).await.unwrap(), when);
    let backwards = missing(sound, &read_room(store, room(0), Order::NewestFirst).await.unwrap(), when);
    assert_eq!(forwards, backwards, "{when}");
    forwards
}

/// Nothing can then be converted, or noted in the store.
fn open_without_writes(disk: Arc<TestDisk>) -> Store {
    disk.fail(0, u64::MAX);
    open(disk)
}

#[tokio::test]
async fn a_damaged_message_costs_its_page_even_after_a_removal_has_given_that_a_new_checksum() {
    let mut sound = sound_messages().await;
    let disk = flipped(closed_format_1(), b"said 4321", 0);
    let store = open(disk.clone());
    let mut lost = unserved(&store, &sound, "at the start").await;
    assert!(lost.contains(&4321) && lost[0] < 4321 && lost.len() < MOST_LOST, "{lost:?}");

    assert!(is_damage(store.verify().await));
    log(&store).commit(Change::removing(room(0), lost[0])).await.unwrap();
    store.close().await;
    sound = sound.split_off(&(lost.remove(0) + 1));
    assert_eq!(unserved(&open(disk.synced()), &sound, "after the removal").await, lost);

    let (_, salvaged) = written_by(|file| store::salvage(disk.synced(), file, |_| {})).unwrap();
    assert_eq!(unserved(&open(salvaged), &sound, "salvaged").await, lost);
}

#[tokio::test]
async fn damage_that_comes_after_the_store_was_verified_is_not_served() {
    let bytes = closed_format_1();
    let disk = TestDisk::holding(bytes.clone());
    let store = open_without_writes(disk.clone());
    store.verify().await.unwrap();
    disk.fail(0, 0);
    places(&bytes, b"said 21").into_iter().for_each(|at| disk.write(at as u64, b"p").unwrap());
    disk.fail(0, u64::MAX);
    let served = read_room(&store, room(0), Order::OldestFirst).await.unwrap();
    assert!(missing(&sound_messages().await, &served, "verified").contains(&21));
}

#[tokio::test]
async fn the_conversion_stops_at_damage_that_came_after_the_store_was_verified() {
    let bytes = closed_format_1();
    let sound = sound_messages().await;
    let damaged_bytes = places(&bytes, b"said 4321");
    let disk = TestDisk::holding(bytes);
    let store = open_without_writes(disk.clone());
    store.verify().await.unwrap();
    disk.fail(0, 0);
    damaged_bytes.into_iter().for_each(|at| disk.write(at as u64, b"p").unwrap());
    eventually("the damage", async || log(&store).health().borrow().is_damaged.then_some(())).await;
    assert!(is_damage(store.verify().await));
    let lost = unserved(&store, &sound, "after the conversion stopped").await;
    assert!(lost.contains(&4321) && lost.len() < MOST_LOST, "{lost:?}");
    assert!(log(&store).room(room(0)).await.unwrap().bytes > 4000 * 32, "the rows before the damage were sealed");
    store.close().await;

    let (_, salvaged) = written_by(|file| store::salvage(disk.synced(), file, |_| {})).unwrap();
    assert_eq!(unserved(&open(salvaged), &sound, "salvaged").await, lost);
}

#[tokio::test]
async fn with_any_one_bit_of_an_old_page_flipped_nothing_altered_is_served() {
    let bytes = closed_format_1();
    let sound = sound_messages().await;
    let rows = places(&bytes, b"said ");
    let mut random = Rng::with_seed(setting("SEED", 1));
    let mut with_loss = 0;
    for _ in 0..setting("FLIPS", 6) {
        let at = rows[random.usize(..rows.len())] / 4096 * 4096 + random.usize(..2048);
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << random.u8(..8);
        let lost = unserved(&open_without_writes(TestDisk::holding(damaged)), &sound, &format!("byte {at}")).await;
        assert!(lost.len() < MOST_LOST, "byte {at}: {lost:?}");
        with_loss += u64::from(!lost.is_empty());
    }
    assert!(with_loss > 0, "no flip has hit a message");
}

#[tokio::test]
async fn a_damaged_minute_of_activity_is_not_served() {
    let (minute, bytes) = with_database(&closed_format_1(), |database| {
        let activity = database.begin_read().unwrap().open_table(ACTIVITY).unwrap();
        activity.first().unwrap().unwrap().1.value().to_vec()
    });
    let minutes = async |disk| -> Result<_, StoreError> { open(disk).minutes(room(0), 0..=u64::MAX, 1000).await };
    assert!(!minutes(TestDisk::holding(bytes.clone())).await.unwrap().is_empty());
    // After its version, a minute starts with its count of messages.
    assert!(is_damage(minutes(flipped(bytes, &minute, 1)).await));
}
