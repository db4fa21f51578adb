//! A damaged page pointer costs only what lay behind it, and little memory.

use std::fs;

use chatspool::store::{self, Change, Edit, FILE_NAME, Log, Order};
use fastrand::Rng;

use crate::{
    BINARY,
    disk::TestDisk,
    stores::{Contents, log, messages, missing, open, read_room, room},
};

const PAGE: usize = 4096;
const BRANCH: u8 = 2;
/// Of a pointer's last byte: a page of 4 GiB.
const HUGE: u8 = 20 << 3;

/// A compacted store with a room of two blocks, and a small one after it.
async fn sound_store() -> (Vec<u8>, Contents) {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    let mut random = Rng::with_seed(1);
    for (number, count, edits) in [(0, 8192, vec![]), (0, 1000, vec![Edit::Imported]), (1, 300, vec![Edit::Imported])] {
        log(&store).commit(Change::appending(room(number), messages(&mut random, count), edits)).await.unwrap();
    }
    let contents = Contents::of(&store).await;
    store.close().await;
    let disk = disk.synced();
    store::compact(disk.clone()).unwrap();
    (disk.contents().0, contents)
}

fn number(bytes: &[u8], at: usize, len: usize) -> usize {
    bytes[at..at + len].iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn target(bytes: &[u8], pointer: usize) -> usize {
    PAGE + ((number(bytes, pointer, 2) * PAGE) << (bytes[pointer + 7] >> 3))
}

/// Where the header points to the list of tables.
fn pointer_to_tables(bytes: &[u8]) -> usize {
    72 + 128 * usize::from(bytes[9] & 1)
}

/// Where the list of tables points to `blocks`, which is its second.
fn pointer_to_blocks(bytes: &[u8]) -> usize {
    let list = target(bytes, pointer_to_tables(bytes));
    assert!(bytes[list + number(bytes, list + 4, 4)..].starts_with(b"blocks"));
    let tables = number(bytes, list + 2, 2);
    list + number(bytes, list + 4 + 4 * tables, 4) + 10
}

/// Copies of the store in which the way to a piece of the first block is damaged.
fn with_damaged_branch(bytes: &[u8]) -> [(&'static str, Vec<u8>); 4] {
    let branch = target(bytes, pointer_to_blocks(bytes));
    assert_eq!(bytes[branch], BRANCH);
    let children = number(bytes, branch + 2, 2) + 1;
    let second = branch + 8 + 16 * children + 8;
    [
        ("a pointer just past the end", second + 1, 0x80),
        ("a pointer into another region", second + 3, 1),
        ("a pointer to a huge page", second + 7, HUGE),
        ("a page of no type", target(bytes, second), 0),
    ]
    .map(|(what, at, byte)| (what, with_byte(bytes, at, byte)))
}

fn with_byte(bytes: &[u8], at: usize, byte: u8) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] = byte;
    bytes
}

#[tokio::test]
async fn a_damaged_pointer_costs_one_block_and_the_store_goes_on_without_reopening() {
    let (bytes, sound) = sound_store().await;
    let sound = &sound.rooms[&room(0)].1;
    for (what, damaged) in with_damaged_branch(&bytes) {
        let disk = TestDisk::holding(damaged);
        let store = open(disk.clone());
        let mut random = Rng::with_seed(2);
        let mut commit = async || {
            log(&store).commit(Change::appending(room(2), messages(&mut random, 1), Vec::new())).await.unwrap();
            // A reopening starts a journal with another id.
            disk.contents().1[..8].to_vec()
        };
        let journal_id = commit().await;
        for order in [Order::OldestFirst, Order::NewestFirst] {
            let found = read_room(&store, room(0), order).await.unwrap_or_else(|error| panic!("{what}: {error}"));
            assert!(missing(sound, &found, what).into_iter().eq(1..=8192), "{what}");
        }
        assert!(store.health().borrow().is_damaged, "{what}");
        assert_eq!(commit().await, journal_id, "{what}");
    }
}

/// What `check` says of a damaged store, within 2 GB of address space.
async fn refusal(damaged: &[u8], what: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(FILE_NAME);
    fs::write(&file, damaged).unwrap();
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", r#"ulimit -v 2000000; exec "$0" check "$1""#, BINARY]).arg(file).kill_on_drop(true);
    let output = harness::in_time(what, command.output()).await.unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(1), "{what}: {said}");
    assert!(said.contains("chatspool salvage") && !said.contains("panicked"), "{what}: {said}");
    said
}

#[tokio::test]
async fn check_names_the_room_and_salvage_with_no_panic_and_no_huge_allocation() {
    let (bytes, _) = sound_store().await;
    for (what, damaged) in with_damaged_branch(&bytes) {
        let said = refusal(&damaged, what).await;
        assert!(said.contains(&format!("{}: messages 1 to 8192 are unreadable", room(0))), "{what}: {said}");
    }
    for (what, pointer) in [("the list of tables", pointer_to_tables(&bytes)), ("a table", pointer_to_blocks(&bytes))] {
        refusal(&with_byte(&bytes, pointer + 7, HUGE), what).await;
        refusal(&with_byte(&bytes, pointer + 3, 1), what).await;
    }
}
