//! A journal that has lost a commit stops the start, one with a torn last frame does not, and it lies beside its store.

use std::{fs, os::unix::fs::symlink};

use chatspool::store::{self, FILE_NAME, FileDisk, Log, QuotaRow, RowChange, Store, StoreError, journal_path};

use crate::{
    disk::TestDisk,
    run,
    stores::{Contents, PACING, open, written_by},
};

const PAGE: usize = 4096;
const COMMITS: usize = 5;
/// Within a frame's operations.
const PAST_HEADER: usize = 60;

/// The file and the journal after a crash. Commit `n`, from 1, is on page `n` of the journal.
async fn crashed() -> (Vec<u8>, Vec<u8>, String) {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    for commit in 1..=COMMITS {
        store.change_rows(vec![RowChange::put(commit.to_string(), &QuotaRow(3))]).await.unwrap();
    }
    let (file, journal) = disk.contents();
    (file, journal, store.epoch().to_owned())
}

fn with_flips(journal: &[u8], pages: &[usize]) -> Vec<u8> {
    let mut journal = journal.to_vec();
    pages.iter().for_each(|page| journal[page * PAGE + PAST_HEADER] ^= 1);
    journal
}

#[tokio::test]
async fn a_journal_that_has_lost_a_commit_is_refused_and_left_as_it_is() {
    let (file, journal, _) = crashed().await;
    let mut zeroed = journal.clone();
    zeroed[..4 * PAGE].fill(0);
    let damages = [
        ("the first commit", with_flips(&journal, &[1])),
        ("the last commit but one", with_flips(&journal, &[COMMITS - 1])),
        ("the last two commits", with_flips(&journal, &[COMMITS - 1, COMMITS])),
        ("its first pages", zeroed),
        ("its end", journal[..3 * PAGE].to_vec()),
    ];
    for (lost, journal) in damages {
        let disk = TestDisk::with_journal(file.clone(), journal);
        let outcomes = [
            Store::open(disk.clone(), PACING).map(drop),
            written_by(|to| store::back_up(disk.clone(), to)).map(drop),
            store::compact(disk.clone()).map(drop),
        ];
        for outcome in outcomes {
            let is_refused = matches!(&outcome, Err(StoreError::Damaged(what)) if what.contains("journal"));
            assert!(is_refused, "{lost}: {outcome:?}");
        }
        assert_eq!(disk.state().writes, 0, "{lost}");
    }
}

#[tokio::test]
async fn check_finds_a_lost_commit_and_names_salvage() {
    let (file, journal, _) = crashed().await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    fs::write(&path, file).unwrap();
    fs::write(journal_path(&path), with_flips(&journal, &[1])).unwrap();
    let output = run("check", folder.path()).await;
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    assert!(said.contains("journal has lost commit") && said.contains("chatspool salvage"), "{said}");
}

#[tokio::test]
async fn a_torn_last_frame_opens_by_itself_under_the_same_epoch() {
    let (file, journal, epoch) = crashed().await;
    let disk = TestDisk::with_journal(file, with_flips(&journal, &[COMMITS]));
    let (contents, found_epoch) = Contents::on(&disk, "torn").await;
    assert_eq!(contents.quotas.len(), COMMITS - 1);
    assert_eq!(found_epoch, epoch);
}

#[tokio::test]
async fn the_journal_of_a_linked_store_lies_beside_the_links_target() {
    let card = tempfile::tempdir().unwrap();
    let ssd = tempfile::tempdir().unwrap();
    let link = card.path().join(FILE_NAME);
    let target = ssd.path().join(FILE_NAME);
    drop(FileDisk::open_or_create(ssd.path()).unwrap());
    symlink(&target, &link).unwrap();

    let store = open(FileDisk::open_or_create(card.path()).unwrap());
    store.change_rows(vec![RowChange::put("today", &QuotaRow(3))]).await.unwrap();
    assert!(journal_path(&target).exists() && !journal_path(&link).exists());
    store.close().await;
    assert!(!journal_path(&target).exists());
}
