//! The real binary under libfaketime, whose wall clock a test can set while it runs.

use std::{fs, time::SystemTime};

use fake_youtube::{Action, FakeYoutube, Video};
use harness::Process;
use tempfile::TempDir;
use tokio::process::Command;

use crate::{BINARY, VIDEO};

struct Setup {
    video: Video,
    server: Process,
    folder: TempDir,
    _youtube: FakeYoutube,
}

impl Setup {
    async fn new() -> Option<Self> {
        let library = harness::libfaketime()?;
        let youtube = FakeYoutube::start().await;
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("clock"), "+0").unwrap();
        let mut command = Command::new(BINARY);
        command.env("LD_PRELOAD", library).env("FAKETIME_TIMESTAMP_FILE", folder.path().join("clock"));
        command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        let server = Process::start_with(command, &youtube.url(), folder.path(), "--keepalive 100ms").await;
        Some(Self { video: youtube.live(VIDEO), server, folder, _youtube: youtube })
    }

    async fn set_clock(&self, days: i64) {
        let folder = self.folder.path();
        fs::write(folder.join("next"), format!("{days:+}d")).unwrap();
        fs::rename(folder.join("next"), folder.join("clock")).unwrap();
        let stream = self.server.api().stream(&format!("videoId={VIDEO}")).await;
        let date = httpdate::parse_http_date(stream.headers()["date"].to_str().unwrap()).unwrap();
        let seconds = |time: SystemTime| time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_secs() as i64;
        assert!((seconds(date) - seconds(SystemTime::now()) - days * 86_400).abs() < 60, "the clock did not jump");
    }
}

#[tokio::test]
async fn a_clock_that_jumps_either_way_changes_no_order_timer_or_deduplication() {
    let Some(mut setup) = Setup::new().await else { return };
    let mut stream = setup.server.api().stream(&format!("videoId={VIDEO}")).await;
    for days in [0, -15_000, 4000, -1, 0] {
        setup.set_clock(days).await;
        let texts = [format!("paid on day {days}"), format!("said on day {days}")];
        setup.video.post_all([Action::super_chat("$2.00", &texts[0]), Action::text(&texts[1])]);
        assert_eq!(stream.messages(2).await.iter().map(|frame| frame.text("message")).collect::<Vec<_>>(), texts);
        // The reload brings every earlier message again.
        setup.video.expire_tokens();
        setup.video.wait_polls(3).await;
        assert_eq!(stream.frame().await.unwrap().comment.as_deref(), Some("keepalive"));
    }
    assert!(setup.server.terminate().await.success());
    assert_eq!(stream.rest().await, []);
}

/// A suspend stops the steady clock, so all that a process sees of it is the wall clock's leap.
#[tokio::test]
async fn what_was_missed_while_the_machine_slept_is_announced() {
    let Some(setup) = Setup::new().await else { return };
    setup.video.set(|video| video.reach = 100);
    setup.video.say("before");
    let mut stream = setup.server.api().stream(&format!("videoId={VIDEO}")).await;
    let gate = setup.video.hold(fake_youtube::Endpoint::LiveChat);
    gate.wait_held(1).await;
    setup.set_clock(1).await;
    setup.video.post_all((0..300).map(|number| Action::text(&number.to_string())));
    gate.open();
    assert_eq!(stream.texts(3).await, ["before", "<gap>", "200"]);
}
