//! A store that cannot be used gets a plain message, and is left exactly as it was.

use std::{fs, path::Path};

use chatspool::store::FILE_NAME;
use fake_youtube::{FakeYoutube, Generator};
use harness::Relay;
use redb::{Database, TableDefinition};

use crate::{VIDEO, disk::TestDisk, run};

async fn assert_refused(youtube: &FakeYoutube, folder: &Path, words: &str) {
    let file = folder.join(FILE_NAME);
    let serve = format!("serve --listen 127.0.0.1:0 --upstream-url {}", youtube.url());
    let contents = || (fs::read(&file).ok(), file.symlink_metadata().unwrap().modified().unwrap());
    let before = contents();
    for command in [&serve, "check"] {
        let output = run(command, folder).await;
        let log = String::from_utf8(output.stderr).unwrap();
        let message = log.lines().last().unwrap_or_default();
        assert_eq!(output.status.code(), Some(1), "{command}: {log}");
        assert!(
            message.contains(words) && message.contains(file.to_str().unwrap()),
            "{command}: no {words:?} in {log}"
        );
        assert!(!log.contains("panicked"), "{command}: {log}");
        assert!(contents() == before, "{command} changed a store of which it said: {message}");
    }
}

fn put(file: &Path, table: &str, key: &str, value: u64) {
    let database = Database::create(file).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(TableDefinition::<&str, u64>::new(table)).unwrap().insert(key, value).unwrap();
    transaction.commit().unwrap();
}

#[tokio::test]
async fn a_wrong_store_is_named_and_left_untouched() {
    let youtube = FakeYoutube::start().await;
    youtube.live(VIDEO).post_all(Generator::new(1).take(60));
    let mut relay = Relay::start(&youtube, "").await;
    let folder = &relay.folder().to_owned();
    let file = &relay.folder().join(FILE_NAME);
    relay.api().stream(&format!("videoId={VIDEO}")).await.messages(1).await;
    let open = fs::read(file).unwrap();
    relay.stop().await;
    let closed = fs::read(file).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let garbage: Vec<u8> = (0..100_000).map(|_| random.u8(..)).collect();
    let cut_short = [&closed[..closed.len() / 2], &closed[..4096], &closed[..100], &open[..8192], &[]];
    for bytes in cut_short.into_iter().chain([&garbage[..], &[0; 8192], b"hello\n"]) {
        fs::write(file, bytes).unwrap();
        assert_refused(&youtube, folder, "damaged or cut short").await;
    }

    fs::write(file, &closed).unwrap();
    put(file, "meta", "format", 999);
    assert_refused(&youtube, folder, "format 999").await;

    fs::remove_file(file).unwrap();
    put(file, "recipes", "soup", 1);
    assert_refused(&youtube, folder, "not a chatspool store").await;

    fs::remove_file(file).unwrap();
    std::os::unix::fs::symlink(folder.join("not-mounted/store"), file).unwrap();
    assert_refused(&youtube, folder, "No such file").await;

    fs::remove_file(file).unwrap();
    fs::create_dir(file).unwrap();
    assert_refused(&youtube, folder, "Is a directory").await;
}

#[tokio::test]
async fn a_second_server_is_refused_and_the_first_goes_on() {
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(VIDEO);
    let relay = Relay::start(&youtube, "").await;
    assert_refused(&youtube, relay.folder(), "another process has it open").await;
    assert!(relay.folder().join("server-address").exists());
    video.say("still here");
    assert_eq!(relay.api().stream(&format!("videoId={VIDEO}")).await.texts(1).await, ["still here"]);
}

#[tokio::test]
async fn a_store_that_cannot_be_read_stops_the_start_and_is_not_written_to() {
    let relay = Relay::stopped(&FakeYoutube::start().await);
    let disk = TestDisk::formatted();
    disk.state().reads_count = true;
    disk.fail(0, u64::MAX);
    let error = chatspool::start_on(relay.config(""), disk.clone()).await.err().unwrap();
    assert!(format!("{error:#}").ends_with("chatspool.redb: the card gave an error"), "{error:#}");
    assert_eq!(disk.state().writes, 0);
}
