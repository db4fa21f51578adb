//! A restore loses no store, and leads no client to skip a message of a chat that the backup does not know.

use std::{fs, path::Path};

use chatspool::store::{Change, FILE_NAME, FileDisk, journal_path};
use fake_youtube::FakeYoutube;
use fastrand::Rng;
use harness::Relay;

use crate::{
    EXEMPT, OTHER, VIDEO,
    disk::TestDisk,
    run,
    stores::{Contents, fixture, log, messages, open, room},
};

async fn restore(backup: &[u8], folder: &Path) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, backup).unwrap();
    let output = run(&format!("restore {}", file.path().display()), folder).await;
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn every_store_that_a_restore_replaces_is_kept_with_its_journal() {
    let disk = TestDisk::formatted();
    let store = open(disk.clone());
    log(&store).commit(Change::appending(room(0), messages(&mut Rng::with_seed(1), 5), Vec::new())).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(FILE_NAME);
    let (file, journal) = disk.contents();
    fs::write(&path, file).unwrap();
    fs::write(journal_path(&path), journal).unwrap();

    for ending in ["replaced", "replaced.2", "replaced.3"] {
        let before = fs::read(&path).unwrap();
        let said = restore(&fixture("1"), folder.path()).await;
        assert!(said.contains(&format!("{FILE_NAME}.{ending}. ")), "{said}");
        assert!(fs::read(path.with_added_extension(ending)).unwrap() == before);
        assert!(!journal_path(&path).exists());
    }
    let first = open(FileDisk::open(&path.with_added_extension("replaced"), true).unwrap());
    assert_eq!(Contents::of(&first).await, Contents::of(&store).await);
}

/// A start that found no store would make an empty one.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn there_is_a_store_at_every_moment_of_a_restore() {
    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(FILE_NAME), fixture("1")).unwrap();
    let watch = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&watch, folder.path(), WatchFlags::MOVE | WatchFlags::DELETE).unwrap();
    restore(&fixture("1"), folder.path()).await;

    let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(watch, &mut buffer);
    let mut of_store = Vec::new();
    while let Ok(event) = events.next() {
        if event.file_name().is_some_and(|name| name.to_bytes() == FILE_NAME.as_bytes()) {
            of_store.push(event.events());
        }
    }
    assert_eq!(of_store, [ReadFlags::MOVED_TO]);
}

#[tokio::test]
async fn an_id_from_a_lost_live_recording_skips_nothing_of_the_replay_or_file_that_takes_its_place() {
    let youtube = FakeYoutube::start().await;
    let mut relay = Relay::start(&youtube, EXEMPT).await;
    let backup = relay.admin().get("/v1/backup").await.body;
    let texts: Vec<_> = (0..30).map(|number| format!("said {number}")).collect();
    let mut last_ids = Vec::new();
    for id in [VIDEO, OTHER] {
        let video = youtube.live(id);
        let mut stream = relay.api().stream(&format!("videoId={id}&after=0")).await;
        stream.init().await;
        texts.iter().for_each(|text| drop(video.say(text)));
        last_ids.push(stream.messages(30).await[19].cursor());
        video.finish();
    }
    let file = relay.admin().get(&format!("/v1/rooms/{OTHER}/export")).await.text().to_owned();
    relay.stop().await;
    restore(&backup, relay.folder()).await;
    relay.restart(EXEMPT).await;

    relay.api().stream(&format!("videoId={VIDEO}&after=0")).await.rest().await;
    assert_eq!(relay.admin().import(OTHER, file).await.ok()["added"], 30);
    for (id, last_id) in [VIDEO, OTHER].into_iter().zip(last_ids) {
        let api = relay.api().header("last-event-id", &last_id.to_string());
        let resumed = api.stream(&format!("videoId={id}")).await.messages(1).await;
        assert_eq!(resumed[0].text("message"), texts[0], "{id}");
        let page = relay.api().get(&format!("/v1/messages?videoId={id}&after={last_id}")).await.ok();
        let rows = page["messages"].as_array().unwrap();
        assert!(rows.iter().map(|row| row["message"].as_str().unwrap()).eq(&texts), "{page}");
    }
    assert_eq!(relay.api().get(&format!("/v1/rooms/{VIDEO}")).await.ok()["complete"], true);
    relay.stop().await;
    assert!(run("check", relay.folder()).await.status.success());
}
