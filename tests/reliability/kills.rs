//! SIGKILL of the real binary, under traffic and while it recovers from the one before.

use std::{fs, process::Stdio, time::Duration};

use chatspool::store::{FILE_NAME, journal_path};
use fake_youtube::FakeYoutube;
use fastrand::Rng;
use futures_util::future::join_all;
use harness::Process;
use tokio::{process::Command, time::sleep};

use crate::{
    BINARY, EXEMPT,
    disk::TestDisk,
    run, setting,
    witness::{Witness, assert_kept, chatter},
};

#[tokio::test]
async fn a_kill_loses_repeats_and_renumbers_nothing_that_was_delivered() {
    let kills = setting("KILLS", 6);
    let mut random = Rng::with_seed(setting("SEED", 1));
    let youtube = FakeYoutube::start().await;
    let folder = tempfile::tempdir().unwrap();
    let upstream = youtube.url();
    let folder = folder.path();
    let flags = format!("{EXEMPT} --poll-interval 5ms");
    let mut witnesses = Witness::of_rooms(&youtube, 3);
    let videos: Vec<_> = witnesses.iter().map(|witness| witness.video.clone()).collect();

    for kill in 0..kills {
        let mut server = Process::start(BINARY, &upstream, folder, &flags).await;
        let api = server.api();
        let streams = join_all(witnesses.iter().map(|witness| witness.resume(&api))).await;
        let watch = witnesses.iter_mut().zip(streams).map(async |(witness, stream)| {
            let mut stream = stream.expect("a room opens after a kill");
            while witness.hear(&mut stream).await {}
        });
        let kill_soon = async {
            let _ = tokio::time::timeout(Duration::from_millis(random.u64(20..150)), chatter(&videos)).await;
            server.kill().await;
        };
        tokio::join!(join_all(watch), kill_soon);

        if kill % 3 == 0 {
            let mut starting = Command::new(BINARY);
            starting.args(["serve", "--listen", "127.0.0.1:0", "--upstream-url", &upstream, "--data-dir"]).arg(folder);
            let mut starting = starting.stderr(Stdio::null()).kill_on_drop(true).spawn().unwrap();
            sleep(Duration::from_micros(random.u64(..25_000))).await;
            starting.kill().await.unwrap();
        }
        // A copy, so that the next server has the recovery to do.
        let file = folder.join(FILE_NAME);
        let copy = TestDisk::with_journal(fs::read(&file).unwrap(), fs::read(journal_path(&file)).unwrap());
        assert_kept(&copy, &witnesses, &format!("kill {kill}")).await;
    }

    let mut server = Process::start(BINARY, &upstream, folder, &flags).await;
    server.wait_for_log("recovering the store").await;
    for witness in &mut witnesses {
        witness.video.say("the end");
        witness.catch_up(&server.api()).await;
        witness.assert_faithful();
    }
    assert!(server.terminate().await.success() && run("check", folder).await.status.success());
    println!("{kills} kills, {} messages delivered", witnesses.iter().map(|witness| witness.seen.len()).sum::<usize>());
}
