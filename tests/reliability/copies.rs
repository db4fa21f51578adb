//! A plain copy of the file that is put back counts as a restore, as a backup does.

use std::{fs, path::Path};

use chatspool::store::{FILE_NAME, journal_path};
use fake_youtube::FakeYoutube;
use harness::Relay;

use crate::{VIDEO, stores::fixture};

/// Starts the server, adds a message, and gives the epoch and that message's cursor.
async fn add_one(relay: &mut Relay, id: &str) -> (String, u64) {
    relay.restart("").await;
    let line =
        format!(r#"{{"type":"chat","id":"{id}","timestamp":"2026-02-18T12:00:00Z","author":"","message":"{id}"}}"#);
    relay.admin().import(VIDEO, line).await.ok();
    (relay.log().epoch().into(), relay.log().room(VIDEO.parse().unwrap()).await.unwrap().head)
}

fn store_in(folder: &Path) -> Vec<u8> {
    fs::read(folder.join(FILE_NAME)).unwrap()
}

#[tokio::test]
async fn a_copy_of_the_closed_file_or_a_backup_of_format_1_gets_a_new_epoch_and_uses_no_cursor_again() {
    let mut relay = Relay::embedded(&FakeYoutube::start().await);
    let (epoch, _) = add_one(&mut relay, "kept").await;
    relay.stop().await;
    let copy = store_in(relay.folder());
    let mut last = add_one(&mut relay, "lost").await;
    assert_eq!(last, (epoch, 2));

    for file in [copy, fixture("1"), fixture("1")] {
        relay.stop().await;
        fs::write(relay.folder().join(FILE_NAME), file).unwrap();
        let next = add_one(&mut relay, "new").await;
        assert!(next.0 != last.0 && next.1 > last.1, "{next:?} after {last:?}");
        last = add_one(&mut relay, "after a restart").await;
        assert_eq!(last, (next.0, next.1 + 1));
    }

    relay.stop().await;
    fs::remove_file(relay.folder().join(FILE_NAME)).unwrap();
    assert_eq!(add_one(&mut relay, "afresh").await.1, 1);
}

#[tokio::test]
async fn a_copy_that_takes_the_place_of_a_killed_store_gets_a_new_epoch_and_uses_no_cursor_again() {
    let mut relay = Relay::embedded(&FakeYoutube::start().await);
    add_one(&mut relay, "kept").await;
    relay.stop().await;
    let copy = store_in(relay.folder());
    let lost = add_one(&mut relay, "lost").await;

    let mut killed = Relay::embedded(&FakeYoutube::start().await);
    let file = killed.folder().join(FILE_NAME);
    fs::copy(journal_path(&relay.folder().join(FILE_NAME)), journal_path(&file)).unwrap();
    fs::write(file, copy).unwrap();
    let next = add_one(&mut killed, "new").await;
    assert!(next.0 != lost.0 && next.1 > lost.1, "{next:?} after {lost:?}");
}

#[tokio::test]
async fn a_store_that_has_replaced_another_is_not_taken_for_a_copy_if_its_first_stop_is_cut_short() {
    let mut relay = Relay::embedded(&FakeYoutube::start().await);
    let note = relay.folder().join(format!("{FILE_NAME}-closed"));
    add_one(&mut relay, "of the store before").await;
    for replacement in [Some(fixture("1")), None] {
        relay.stop().await;
        let file = relay.folder().join(FILE_NAME);
        fs::remove_file(&file).unwrap();
        replacement.into_iter().for_each(|store| fs::write(&file, store).unwrap());
        let (epoch, cursor) = add_one(&mut relay, "first").await;

        // The note is the last thing that a stop writes.
        let before_the_stop = fs::read(&note).unwrap();
        relay.stop().await;
        fs::write(&note, before_the_stop).unwrap();
        assert_eq!(add_one(&mut relay, "second").await, (epoch, cursor + 1));
    }
}
