//! A format 1 store is served at once and converted in the background. `store_faults` cuts the power meanwhile.
//!
//! Release 0.1.0 wrote `formats/1-killed.redb.gz`, and was killed. It has a key and two imported rooms, of 8,500 and
//! 300 messages, that say `said 1`, `said 2` and so on. In each room, two deletes remove the first two, and a ban the
//! third.

use std::{fs, process::Stdio, time::Duration};

use chatspool::store::{FILE_NAME, KeyRow, Log, Pacing, Store, journal_path};
use fake_youtube::FakeYoutube;
use fastrand::Rng;
use harness::{Process, Relay, wait_until};
use redb::ReadableDatabase;
use tokio::{process::Command, time::sleep};

use crate::{
    BINARY,
    disk::TestDisk,
    setting,
    store_file::META,
    stores::{Contents, PACING, fixture, log, room},
};

/// As rows, the large room takes twice this.
const SEALED_BYTES: u64 = 300_000;

async fn wait_until_sealed(store: &Store) {
    let is_sealed =
        async || store.room(room(0)).await.unwrap().bytes + store.room(room(1)).await.unwrap().bytes < 60_000;
    wait_until("the migration", is_sealed).await;
}

fn epoch_of_format_1(bytes: &[u8]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    let database = redb::Database::open(&file).unwrap();
    let meta = database.begin_read().unwrap().open_table(META).unwrap();
    format!("{:016x}", redb::ReadableTable::get(&meta, "epoch").unwrap().unwrap().value())
}

#[tokio::test]
async fn old_rows_are_served_with_their_removals_before_they_are_sealed_and_alike_afterwards() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::stopped(&youtube);
    let disk = TestDisk::holding(fixture("1-killed"));
    // While the disk takes no writes, nothing can be sealed.
    disk.fail(0, u64::MAX);
    relay.restart_on(disk.clone(), "").await;
    let store = relay.server().services().store.clone();
    let read = async |path: &str| relay.admin().get(path).await.text().to_owned();
    let paths = [
        format!("/v1/messages?videoId={}&after=0&limit=4", room(0)),
        "/v1/messages?q=said+43".to_owned(),
        format!("/v1/rooms/{}/export", room(0)),
        format!("/v1/rooms/{}/activity", room(0)),
    ];
    let mut before = Vec::new();
    for path in &paths {
        before.push(read(path).await);
    }
    assert!(store.room(room(0)).await.unwrap().bytes > SEALED_BYTES);
    assert_eq!(before[0].matches(r#""deleted":true"#).count(), 3);
    assert_eq!(before[2].lines().count(), 8500);
    assert_eq!(before[2].matches(r#""deleted":true"#).count(), 3);

    disk.fail(0, 0);
    wait_until_sealed(&store).await;
    for (path, before) in paths.iter().zip(before) {
        assert!(read(path).await == before, "{path}");
    }
    assert_eq!(log(&store).rows::<KeyRow>().await.unwrap()[0].0, "bot");
    relay.stop().await;
    assert_eq!(Contents::on(&disk, "migrated").await.1, epoch_of_format_1(&fixture("1-killed")));
}

#[tokio::test]
async fn the_migration_goes_on_when_free_space_is_out() {
    let disk = TestDisk::holding(fixture("1-killed"));
    let (before, _) = Contents::on(&disk, "at first").await;
    disk.state().free_space = 999;
    let store = Store::open(disk.clone(), Pacing { min_free_space: 1000, ..PACING }).unwrap();
    wait_until_sealed(&store).await;
    store.close().await;
    assert_eq!(Contents::on(&disk, "migrated").await.0, before);
}

#[tokio::test]
async fn a_kill_during_the_migration_loses_nothing() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join(FILE_NAME);
    let sound = Contents::on(&TestDisk::holding(fixture("1-killed")), "at first").await;
    let mut random = Rng::with_seed(setting("SEED", 1));
    for kill in 0..setting("KILLS", 3) {
        fs::write(&file, fixture("1-killed")).unwrap();
        // With the last round's journal beside it, it would count as restored.
        let _ = fs::remove_file(journal_path(&file));
        let mut server = Command::new(BINARY);
        server
            .args(["serve", "--listen", "127.0.0.1:0", "--upstream-url", &youtube.url(), "--data-dir"])
            .arg(folder.path());
        let mut server = server.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
        sleep(Duration::from_millis(random.u64(..250))).await;
        server.kill().await.unwrap();
        let disk = TestDisk::with_journal(fs::read(&file).unwrap(), fs::read(journal_path(&file)).unwrap_or_default());
        assert_eq!(Contents::on(&disk, &format!("kill {kill}")).await, sound);
    }
    let mut server = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    assert!(server.terminate().await.success() && !journal_path(&file).exists());
}
