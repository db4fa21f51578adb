//! Plays systemd's side of the notify socket.

use std::{path::Path, sync::Arc, time::Duration};

use chatspool::{cli::systemd::Systemd, folder::Folder, store::FILE_NAME};
use fake_youtube::FakeYoutube;
use harness::{Api, Process, in_time};
use sd_notify::NotifyState;
use tokio::{net::UnixDatagram, process::Command, sync::mpsc};

use crate::{BINARY, ROOM, VIDEO, slow_disk::SlowDisk};

#[tokio::test]
async fn the_binary_says_ready_pings_the_watchdog_without_writing_and_says_stopping() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    youtube.live(VIDEO).say("hello");
    let socket = UnixDatagram::bind(folder.path().join("notify")).unwrap();
    let receive_until = async |wanted: &str| {
        let mut datagram = [0; 1024];
        loop {
            let len = socket.recv(&mut datagram).await.unwrap();
            if str::from_utf8(&datagram[..len]).unwrap().contains(wanted) {
                break;
            }
        }
    };
    let hear = async |wanted| in_time(wanted, receive_until(wanted)).await;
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
async fn supervised(youtube: &FakeYoutube, folder: &Path, disk: Arc<SlowDisk>, test: impl AsyncFnOnce(Notices)) {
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
async fn the_watchdog_gets_no_ping_while_the_writer_hangs_although_requests_are_answered() {
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let video = youtube.live(VIDEO);
    let disk = SlowDisk::new(folder.path());
    supervised(&youtube, folder.path(), disk.clone(), async |mut notices| {
        notices.until("WATCHDOG=1").await;
        let api = Api::new(Folder(folder.path().into()).server_address().unwrap());
        let mut stream = api.stream(ROOM).await;

        disk.set_stuck(true);
        video.say("held up");
        let four_notices_in_a_row = async {
            let mut count = 0;
            while count < 4 {
                api.get(&format!("/v1/messages?{ROOM}")).await.ok();
                count = if notices.next().await.contains("WATCHDOG") { 0 } else { count + 1 };
            }
        };
        in_time("a watchdog period without a ping", four_notices_in_a_row).await;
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

    let disk = SlowDisk::new(folder.path());
    disk.set_slow(true);
    supervised(&youtube, folder.path(), disk.clone(), async |mut notices| {
        for _ in 0..2 {
            let notice = notices.next().await;
            assert!(notice.starts_with("EXTEND_TIMEOUT_USEC=90000000\nSTATUS=Recovering"), "{notice}");
        }
        disk.set_slow(false);
        notices.until("READY=1").await;
    })
    .await;
}
