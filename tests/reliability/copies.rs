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
    relay.admin().send("POST", &format!("/v1/rooms/{VIDEO}/import"), line).await.ok();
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
async fn so_does_a_copy_that_takes_the_place_of_a_store_that_was_killed() {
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
