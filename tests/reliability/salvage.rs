//! Salvage says what it cannot know, brings back nothing unannounced, and loses little of format 1.

use std::{fs, sync::Arc};

use chatspool::store::{
    self, Change, Edit, FILE_NAME, FileDisk, FollowRow, KeyRow, Log, RowAction, RowChange, Store, journal_path,
};
use fastrand::Rng;

use crate::{
    BINARY,
    disk::TestDisk,
    stores::{Contents, fixture, log, messages, open, plain_key, room},
};

const PAGE: usize = 4096;
const NOTHING_LOST: &str = "Nothing was lost";
/// Of an envelope.
const MAGIC: [u8; 4] = [0x02, 0xFF, 0xC5, 0x9B];

struct Saved {
    said: String,
    contents: Contents,
    keys: Vec<String>,
    follows: usize,
}

async fn salvage(file: &[u8], journal: &[u8]) -> Saved {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    let new = folder.path().join("new.redb");
    fs::write(&path, file).unwrap();
    if !journal.is_empty() {
        fs::write(journal_path(&path), journal).unwrap();
    }
    let mut command = tokio::process::Command::new(BINARY);
    let output = command.arg("salvage").arg(&path).arg(&new).kill_on_drop(true).output();
    let output = harness::in_time("salvage", output).await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(store::check(FileDisk::open(&new, false).unwrap(), |_, _| {}).unwrap().problems, [""; 0]);
    let store = open(TestDisk::holding(fs::read(new).unwrap()));
    Saved {
        said: String::from_utf8(output.stdout).unwrap(),
        contents: Contents::of(&store).await,
        keys: log(&store).rows::<KeyRow>().await.unwrap().into_iter().map(|(name, _)| name).collect(),
        follows: log(&store).rows::<FollowRow>().await.unwrap().len(),
    }
}

async fn add_key(store: &Store, name: &str) {
    store.change_rows(vec![RowChange::put(name, &plain_key())]).await.unwrap();
}

async fn revoke(store: &Store, name: &str) {
    store.change_rows(vec![RowChange::new::<KeyRow>(name, RowAction::Delete)]).await.unwrap();
}

async fn add_room(store: &Store, number: usize, count: usize, edits: Vec<Edit>) {
    let messages = messages(&mut Rng::with_seed(number as u64), count);
    log(store).commit(Change::appending(room(number), messages, edits)).await.unwrap();
}

/// Each commit takes one page of the journal, from the second on.
async fn killed_store() -> (Vec<u8>, Vec<u8>, Contents) {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    add_key(&store, "old").await;
    add_key(&store, "revoked").await;
    store.close().await;
    let store = open(disk.clone());
    revoke(&store, "revoked").await;
    add_room(&store, 0, 3, Vec::new()).await;
    add_key(&store, "new").await;
    add_key(&store, "revoked last").await;
    revoke(&store, "revoked last").await;
    let (file, journal) = disk.contents();
    (file, journal, Contents::of(&store).await)
}

#[tokio::test]
async fn a_lost_commit_is_reported_later_ones_are_used_and_no_revoked_key_comes_back() {
    let (file, journal, sound) = killed_store().await;
    let whole = salvage(&file, &journal).await;
    assert!(whole.said.contains(NOTHING_LOST) && whole.keys == ["new", "old"], "{}", whole.said);

    for (at, keys) in [(PAGE + 60, &["new"][..]), (PAGE, &["new"]), (5 * PAGE + 60, &[]), (5 * PAGE, &[])] {
        let mut journal = journal.clone();
        journal[at] ^= 1;
        let saved = salvage(&file, &journal).await;
        assert!(saved.said.contains("journal") && !saved.said.contains(NOTHING_LOST), "{at}: {}", saved.said);
        assert_eq!(saved.keys, keys, "{at}");
        assert_eq!(saved.contents, sound, "{at}");
    }
}

#[tokio::test]
async fn a_journal_that_is_missing_or_cut_short_is_a_loss_except_to_a_backup() {
    let (file, journal, _) = killed_store().await;
    let saved = salvage(&file, &[]).await;
    assert!(saved.said.contains("journal") && saved.keys.is_empty(), "{}", saved.said);

    let saved = salvage(&file, &journal[..5 * PAGE]).await;
    assert!(saved.said.contains("journal") && saved.keys.is_empty(), "{}", saved.said);

    let backup = tempfile::NamedTempFile::new().unwrap();
    store::back_up(TestDisk::with_journal(file, journal), backup.reopen().unwrap()).unwrap();
    let saved = salvage(&fs::read(&backup).unwrap(), &[]).await;
    assert!(saved.said.contains(NOTHING_LOST) && saved.keys == ["new", "old"], "{}", saved.said);
}

/// Flips a bit in every copy of the room's newest record.
fn damage_record(disk: &Arc<TestDisk>, number: usize) -> Vec<u8> {
    let (mut file, _) = disk.contents();
    let key = room(number).bytes();
    // The magic bytes and a checksum, then the table, a small serial number, and the key after its length.
    let is_record = |at: &usize| file[at + 8] == 1 && file[at + 10] == 11 && file[at + 11..].starts_with(&key);
    let records: Vec<_> = memchr::memmem::find_iter(&file, &MAGIC).filter(is_record).collect();
    let newest = records.iter().map(|at| file[at + 9]).max().unwrap();
    for at in records {
        file[at + 24] ^= u8::from(file[at + 9] == newest);
    }
    file
}

#[tokio::test]
async fn a_damaged_record_brings_back_no_deleted_room_or_removed_message_unannounced() {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    for number in 0..3 {
        add_room(&store, number, 300, vec![Edit::Imported]).await;
    }
    store.close().await;
    let store = open(disk.clone());
    store.delete_room(room(1)).await.unwrap();
    log(&store).commit(Change::removing(room(2), 100)).await.unwrap();
    let sound = Contents::of(&store).await;
    store.close().await;

    for number in [1, 2] {
        let mut file = damage_record(&disk, number);
        let saved = salvage(&file, &[]).await;
        assert_eq!(saved.contents, sound, "{}", saved.said);
        assert!(!saved.said.contains(NOTHING_LOST), "{}", saved.said);

        // With no trees, nothing shows that they were removed.
        file[..PAGE].fill(0);
        let saved = salvage(&file, &[]).await;
        let is_named = |line: &str| line.starts_with(&room(number).to_string()) && line.contains("delete it again");
        assert!(saved.contents != sound && saved.said.lines().any(is_named), "{}", saved.said);
    }
}

#[tokio::test]
async fn a_damaged_branch_of_format_1_costs_no_message() {
    let file = fixture("1-killed");
    let sound = salvage(&file, &[]).await;
    assert!(sound.said.contains(NOTHING_LOST) && sound.keys.len() == 1, "{}", sound.said);

    // In every branch at once: the type, the count, or a page number.
    let branches: Vec<_> = (PAGE..file.len()).step_by(PAGE).filter(|at| file[*at] == 2).collect();
    assert!(branches.len() > 1);
    for part in ["type", "count", "page number"] {
        let mut damaged = file.clone();
        for &at in &branches {
            let children = usize::from(file[at + 2]) + 1;
            match part {
                "type" => damaged[at] ^= 1,
                "count" => damaged[at + 2] /= 2,
                _ => damaged[at + 8 + 16 * children] ^= 1,
            }
        }
        let saved = salvage(&damaged, &[]).await;
        assert!(saved.contents == sound.contents && saved.keys == sound.keys, "{part}: {}", saved.said);
    }
}

#[tokio::test]
async fn a_format_1_store_without_its_header_keeps_its_rooms_and_follows_and_no_altered_message() {
    for name in ["1", "1-killed"] {
        let mut file = fixture(name);
        let sound = salvage(&file, &[]).await;
        file[..PAGE].fill(0);
        let saved = salvage(&file, &[]).await;
        assert_eq!(saved.contents.rooms, sound.contents.rooms, "{name}");
        assert!(saved.follows == sound.follows && saved.keys.is_empty(), "{name}");
        assert!(saved.said.contains("last changes may be lost") && !saved.said.contains("title"), "{}", saved.said);
    }

    let mut file = fixture("1-killed");
    file[..PAGE].fill(0);
    for at in memchr::memmem::find_iter(&file.clone(), b"said 4321") {
        file[at] ^= 1;
    }
    let saved = salvage(&file, &[]).await;
    let kept = &saved.contents.rooms[&room(0)].1;
    assert!(saved.said.contains("lost the messages") && kept.len() > 8400, "{}", saved.said);
    assert!(kept.values().all(|message| message.message != "raid 4321"));
}
