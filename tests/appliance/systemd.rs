//! Plays systemd's side of the notify socket, and journald's side of the log.

use std::{
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use chatspool::{
    cli::systemd::Systemd,
    folder::Folder,
    store::{Disk, FILE_NAME, FileDisk, JournalFile},
};
use fake_youtube::FakeYoutube;
use harness::{Api, Process, eventually, in_time, json_lines};
use parking_lot::{Condvar, Mutex};
use redb::{BackendError, StorageBackend};
use sd_notify::NotifyState;
use tokio::{net::UnixDatagram, process::Command, sync::mpsc};

use crate::{BINARY, ROOM, VIDEO};

#[tokio::test]
async fn the_binary_says_ready_feeds_the_watchdog_without_writing_and_says_stopping() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.live(VIDEO).say("hello");
    let socket = UnixDatagram::bind(folder.path().join("notify")).unwrap();
    let hear = async |wanted: &str| {
        let mut datagram = [0; 1024];
        loop {
            let len = socket.recv(&mut datagram).await.unwrap();
            if str::from_utf8(&datagram[..len]).unwrap().contains(wanted) {
                break;
            }
        }
    };
    let hear = async |wanted| in_time(wanted, hear(wanted)).await;
    let mut command = Command::new(BINARY);
    command.env("NOTIFY_SOCKET", folder.path().join("notify")).env("WATCHDOG_USEC", "200000");
    let mut server = Process::start_with(command, &youtube.url(), folder.path(), "").await;

    hear("READY=1\nSTATUS=Healthy: 0 chats, 0 viewers").await;
    server.api().get("/healthz").await.ok();
    let store = || std::fs::read(folder.path().join(FILE_NAME)).unwrap();
    let before = store();
    for _ in 0..3 {
        hear("WATCHDOG=1\n").await;
    }
    assert!(store() == before, "an idle server wrote to its store");

    let _stream = server.api().stream(ROOM).await;
    hear("STATUS=Healthy: 1 chat, 1 viewer").await;
    let (status, ()) = tokio::join!(server.terminate(), hear("STOPPING=1\n"));
    assert!(status.success());
}

/// A file whose reads can be made slow, and whose journal's syncs can be made to hang.
#[derive(Debug)]
struct Sluggish {
    file: Arc<FileDisk>,
    reads_are_slow: AtomicBool,
    is_stuck: Mutex<bool>,
    freed: Condvar,
}

impl Sluggish {
    fn new(folder: &Path) -> Arc<Self> {
        let file = FileDisk::open_or_create(folder).unwrap();
        Arc::new(Self { file, reads_are_slow: false.into(), is_stuck: false.into(), freed: Condvar::new() })
    }

    fn set_stuck(&self, is_stuck: bool) {
        *self.is_stuck.lock() = is_stuck;
        self.freed.notify_all();
    }
}

impl Disk for Sluggish {
    fn free_space(&self) -> io::Result<u64> {
        self.file.free_space()
    }

    fn used_space(&self) -> io::Result<u64> {
        self.file.used_space()
    }

    fn journal(&self) -> &dyn JournalFile {
        self
    }
}

impl JournalFile for Sluggish {
    fn read(&self) -> io::Result<Vec<u8>> {
        self.file.journal().read()
    }

    fn create(&self, contents: &[u8]) -> io::Result<()> {
        self.file.journal().create(contents)
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.file.journal().write(offset, data)
    }

    fn sync(&self) -> io::Result<()> {
        self.freed.wait_while(&mut self.is_stuck.lock(), |is_stuck| *is_stuck);
        self.file.journal().sync()
    }

    fn remove(&self) -> io::Result<()> {
        self.file.journal().remove()
    }
}

impl StorageBackend for Sluggish {
    fn len(&self) -> Result<u64, BackendError> {
        self.file.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        if self.reads_are_slow.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(400));
        }
        self.file.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.file.set_len(len)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.file.write(offset, data)
    }
}

struct Notices(mpsc::UnboundedReceiver<String>);

impl Notices {
    async fn next(&mut self) -> String {
        in_time("a notice", self.0.recv()).await.unwrap()
    }

    async fn until(&mut self, wanted: &str) {
        in_time(wanted, async { while !self.next().await.contains(wanted) {} }).await;
    }
}

/// Runs `test` beside a supervised server on `disk`.
async fn supervised(youtube: &FakeYoutube, folder: &Path, disk: Arc<Sluggish>, test: impl AsyncFnOnce(Notices)) {
    let (told, notices) = mpsc::unbounded_channel();
    let notify =
        move |states: &[NotifyState]| drop(told.send(states.iter().map(|state| format!("{state}\n")).collect()));
    let systemd = Systemd { notify, watchdog: Some(Duration::from_millis(400)) };
    let mut test = Box::pin(test(Notices(notices)));
    let config = harness::config(&youtube.url(), folder, "127.0.0.1:0", "");
    // The stop signal is awaited anew once the server is ready, so the test lives outside of it.
    let listener = chatspool::listen(&config).unwrap();
    systemd.supervise(listener, config, disk, async || test.as_mut().await).await.unwrap();
}

#[tokio::test]
async fn the_watchdog_starves_while_the_writer_hangs_although_requests_are_answered() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let video = youtube.live(VIDEO);
    let disk = Sluggish::new(folder.path());
    supervised(&youtube, folder.path(), disk.clone(), async |mut notices| {
        notices.until("WATCHDOG=1").await;
        let api = Api::new(Folder(folder.path().into()).server_address().unwrap());
        let mut stream = api.stream(ROOM).await;
        let commit_is_held = async |notices: &mut Notices| {
            let is_quiet = async |notices: &mut Notices| {
                api.get(&format!("/v1/messages?{ROOM}")).await.ok();
                !notices.next().await.contains("WATCHDOG")
            };
            is_quiet(notices).await && is_quiet(notices).await && is_quiet(notices).await && is_quiet(notices).await
        };

        disk.set_stuck(true);
        video.say("held up");
        in_time("a watchdog period without food", async { while !commit_is_held(&mut notices).await {} }).await;
        assert!(notices.next().await.contains("STATUS=The store's writer is not answering"));

        disk.set_stuck(false);
        assert_eq!(stream.texts(1).await, ["held up"]);
        notices.until("WATCHDOG=1").await;
    })
    .await;
}

#[tokio::test]
async fn a_slow_recovery_extends_the_start_until_it_is_ready() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.live(VIDEO).say("hello");
    let mut crashed = Process::start(BINARY, &youtube.url(), folder.path(), "").await;
    crashed.api().stream(ROOM).await.messages(1).await;
    crashed.kill().await;

    let disk = Sluggish::new(folder.path());
    disk.reads_are_slow.store(true, SeqCst);
    supervised(&youtube, folder.path(), disk.clone(), async |mut notices| {
        for _ in 0..2 {
            let notice = notices.next().await;
            assert!(notice.starts_with("EXTEND_TIMEOUT_USEC=90000000\nSTATUS=Recovering"), "{notice}");
        }
        disk.reads_are_slow.store(false, SeqCst);
        notices.until("READY=1").await;
    })
    .await;
}

/// The log of a server that cannot listen. `journal` is what JOURNAL_STREAM says, given the log's own identity.
async fn log_of_a_failed_start(flags: &[&str], journal: fn(String) -> String) -> String {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let log = tempfile::NamedTempFile::new().unwrap();
    let identity = log.path().metadata().map(|file| format!("{}:{}", file.dev(), file.ino())).unwrap();
    let mut command = Command::new(BINARY);
    command.args(["serve", "--upstream-url", &youtube.url(), "--listen", &youtube.address().to_string()]).args(flags);
    command.env("STATE_DIRECTORY", folder.path()).env("JOURNAL_STREAM", journal(identity)).env_remove("RUST_LOG");
    let mut server =
        command.env("CHATSPOOL_PRIVAT", "true").stderr(log.reopen().unwrap()).kill_on_drop(true).spawn().unwrap();
    assert_eq!(eventually("the server to exit", async || server.try_wait().unwrap()).await.code(), Some(1));
    std::fs::read_to_string(log.path()).unwrap()
}

#[tokio::test]
async fn the_journal_gets_priorities_and_no_timestamps() {
    let log = log_of_a_failed_start(&[], |own| own).await;
    let lines: Vec<_> = log.lines().collect();
    assert!(lines[0].starts_with("<4>CHATSPOOL_PRIVAT is") && lines[1].starts_with("<3>cannot listen"), "{log}");

    let inherited = log_of_a_failed_start(&[], |_| "1:1".into()).await;
    assert!(inherited.contains("WARN CHATSPOOL_PRIVAT is") && !inherited.contains("<4>"), "{inherited}");
}

#[tokio::test]
async fn a_json_log_is_json_to_its_last_line() {
    let log = log_of_a_failed_start(&["--log-format", "json"], |_| String::new()).await;
    let lines = json_lines(&log);
    assert_eq!(lines[0]["level"], "WARN");
    assert!(lines[0]["timestamp"].is_string() && lines[0]["message"].is_string(), "{log}");
    assert_eq!(lines[1]["level"], "ERROR");
}
