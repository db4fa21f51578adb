//! Damage is never served or backed up as sound, costs only its block, and salvage keeps the rest.

use std::sync::Arc;

use chatspool::{
    model::{Cursor, VideoId},
    store::{self, Change, Edit, KeyRow, Log, Loss, Order, QuotaRow, RowAction, RowChange, Salvaged, Store},
};
use fastrand::Rng;

use crate::{
    disk::TestDisk,
    setting,
    stores::{Contents, PACING, fixture, log, messages, missing, open, plain_key, read_room, room, written_by},
};

/// A block takes whole entries of the tail until it has 8,192 messages.
const MOST_IN_BLOCK: usize = 8400;

/// A store that is still open, with a live room of that many messages and five ended ones.
async fn sound_store(live_messages: usize) -> (Arc<TestDisk>, Store, Contents) {
    let disk = TestDisk::formatted();
    let mut random = Rng::with_seed(1);
    let store = open(disk.clone());
    for number in 0..=5 {
        let (count, edits) = if number == 0 { (live_messages, Vec::new()) } else { (300, vec![Edit::Imported]) };
        log(&store).commit(Change::appending(room(number), messages(&mut random, count), edits)).await.unwrap();
    }
    store.close().await;
    let store = open(disk.clone());
    for _ in 0..10 {
        log(&store).commit(Change::appending(room(0), messages(&mut random, 10), Vec::new())).await.unwrap();
    }
    store.change_rows(vec![RowChange::put("today", &QuotaRow(3))]).await.unwrap();
    let contents = Contents::of(&store).await;
    (disk, store, contents)
}

async fn closed_store(live_messages: usize) -> (Vec<u8>, Contents) {
    let (disk, store, contents) = sound_store(live_messages).await;
    store.close().await;
    (disk.contents().0, contents)
}

async fn salvage(disk: Arc<TestDisk>, when: &str) -> (Salvaged, Contents) {
    let (salvaged, new) = written_by(|file| store::salvage(disk, file, |_| {})).unwrap();
    (salvaged, Contents::on(&new, when).await.0)
}

/// The losses that salvage reports are the ones that there are. Gives the number of messages.
fn count_losses(sound: &Contents, salvaged: &Salvaged, saved: &Contents, when: &str) -> usize {
    let mut losses = Vec::new();
    for (video, (_, messages)) in &sound.rooms {
        losses.extend(missing(messages, &saved.rooms[video].1, when).into_iter().map(|cursor| (*video, cursor)));
    }
    let cursors = |&Loss { video_id, first, last }| (first..=last).map(move |cursor| (video_id, cursor));
    let reported: Vec<(VideoId, Cursor)> = salvaged.lost.iter().flat_map(cursors).collect();
    assert!(reported == losses, "{when}: {:?} for {} messages", salvaged.lost, losses.len());
    losses.len()
}

#[tokio::test]
async fn with_any_one_bit_flipped_nothing_altered_is_served_and_salvage_keeps_all_but_one_block() {
    let (bytes, sound) = closed_store(setting("MESSAGES", 600) as usize).await;
    // Nearly all of a compacted file is in use.
    let disk = TestDisk::holding(bytes);
    store::compact(disk.clone()).unwrap();
    let (bytes, _) = disk.contents();
    let mut random = Rng::with_seed(setting("SEED", 1));
    let flips = setting("FLIPS", 12);
    let mut with_gap = 0;
    let mut with_error = 0;
    let mut with_loss = 0;

    for _ in 0..flips {
        let at = random.usize(..bytes.len());
        let bit = random.u8(..8);
        let when = format!("bit {bit} of byte {at}");
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << bit;
        let disk = || TestDisk::holding(flipped.clone());

        let mut unserved = 0;
        let mut has_failed = false;
        match Store::open(disk(), PACING) {
            Ok(store) => {
                for (video, (_, messages)) in &sound.rooms {
                    let order = if random.bool() { Order::OldestFirst } else { Order::NewestFirst };
                    match read_room(&store, *video, order).await {
                        Ok(found) if !found.is_empty() => unserved += missing(messages, &found, &when).len(),
                        _ => has_failed = true,
                    }
                }
                assert!(unserved == 0 || store.health().borrow().is_damaged, "{when}: health shows nothing");
            }
            Err(_) => has_failed = true,
        }
        assert!(unserved <= MOST_IN_BLOCK, "{when}: {unserved} messages cannot be read");
        if unserved > 0 || has_failed {
            assert!(!store::check(disk(), |_, _| {}).is_ok_and(|report| report.problems.is_empty()), "{when}");
        }
        if let Ok(((), backup)) = written_by(|file| store::back_up(disk(), file)) {
            assert_eq!(Contents::of(&open(backup)).await.rooms, sound.rooms, "{when}: the backup");
        }

        let (salvaged, saved) = salvage(disk(), &when).await;
        let lost = count_losses(&sound, &salvaged, &saved, &when);
        assert!(salvaged.lost.len() <= 1 && lost <= MOST_IN_BLOCK, "{when}: {salvaged:?}");
        assert!(saved.quotas == sound.quotas || !salvaged.has_all_keys_and_follows, "{when}");
        with_gap += u64::from(unserved > 0);
        with_error += u64::from(has_failed);
        with_loss += u64::from(lost > 0);
    }
    assert!(with_gap > 0 && with_loss > 0, "no flip has hit a message");
    println!(
        "{flips} flips: {with_gap} were read as a gap, {with_error} as an error; salvage lost a block in {with_loss}"
    );
}

#[tokio::test]
async fn salvage_saves_a_store_whose_header_is_gone_or_that_is_cut_short() {
    let (bytes, sound) = closed_store(600).await;
    let mut headless = bytes.clone();
    headless[..4096].fill(0);
    assert!(store::try_opening(TestDisk::holding(headless.clone())).is_err());
    let (salvaged, saved) = salvage(TestDisk::holding(headless), "no header").await;
    assert!(saved == sound && salvaged.lost.is_empty() && !salvaged.has_all_keys_and_follows, "{salvaged:?}");

    let ((), backup) = written_by(|file| store::back_up(TestDisk::holding(bytes), file)).unwrap();
    let mut cut = backup.contents().0;
    cut.truncate(cut.len() / 2);
    assert!(store::try_opening(TestDisk::holding(cut.clone())).is_err());
    let (salvaged, saved) = salvage(TestDisk::holding(cut), "cut short").await;
    assert!(count_losses(&sound, &salvaged, &saved, "cut short") > 0 && salvaged.messages > 0);
}

#[tokio::test]
async fn salvage_reads_the_journal_and_brings_back_nothing_that_was_deleted() {
    let key = plain_key();
    let (disk, store, _) = sound_store(600).await;
    store.change_rows(vec![RowChange::put("revoked", &key), RowChange::put("kept", &key)]).await.unwrap();
    store.close().await;
    let store = open(disk.clone());
    store.change_rows(vec![RowChange::new::<KeyRow>("revoked", RowAction::Delete)]).await.unwrap();
    store.delete_room(room(1)).await.unwrap();
    log(&store).commit(Change::removing(room(2), 100)).await.unwrap();
    log(&store).commit(Change::appending(room(0), messages(&mut Rng::with_seed(2), 5), Vec::new())).await.unwrap();

    let (salvaged, new) = written_by(|file| store::salvage(disk.synced(), file, |_| {})).unwrap();
    assert!(salvaged.lost.is_empty() && salvaged.has_all_keys_and_follows, "{salvaged:?}");
    let new = open(new);
    assert_eq!(Contents::of(&new).await, Contents::of(&store).await);
    assert_eq!(log(&new).rows::<KeyRow>().await.unwrap(), [("kept".into(), key)]);
    assert_ne!(new.epoch(), store.epoch());
}

#[tokio::test]
async fn salvage_saves_a_format_1_store_that_redb_refuses_for_one_flipped_bit() {
    let mut bytes = fixture("1-killed");
    let (sound, _) = Contents::on(&TestDisk::holding(bytes.clone()), "sound").await;
    for at in memchr::memmem::find_iter(&bytes.clone(), b"said 4321") {
        bytes[at] ^= 1;
    }
    assert!(store::try_opening(TestDisk::holding(bytes.clone())).is_err());
    let (salvaged, saved) = salvage(TestDisk::holding(bytes), "format 1").await;
    let lost = count_losses(&sound, &salvaged, &saved, "format 1");
    assert!((1..100).contains(&lost) && salvaged.has_all_keys_and_follows, "{salvaged:?}");
}

#[tokio::test]
async fn a_store_whose_journal_is_missing_counts_as_restored() {
    let (disk, store, sound) = sound_store(600).await;
    let behind = open(TestDisk::holding(disk.contents().0));
    assert_ne!(behind.epoch(), store.epoch());
    let change = Change::appending(room(0), messages(&mut Rng::with_seed(2), 1), Vec::new());
    assert!(log(&behind).commit(change).await.unwrap().head > sound.rooms[&room(0)].0 + 2);
    assert_eq!(open(disk.synced()).epoch(), store.epoch());
}
