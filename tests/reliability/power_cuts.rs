//! Power cuts under traffic, in commits, in recoveries and while a room is made.

use std::time::Duration;

use fake_youtube::FakeYoutube;
use fastrand::Rng;
use futures_util::future::join_all;
use harness::{Relay, wait_until};
use tokio::time::sleep;

use crate::{
    EXEMPT,
    disk::TestDisk,
    setting,
    witness::{Witness, assert_kept, chatter},
};

const CUTS_PER_STORE: u64 = 20;

#[tokio::test]
async fn a_power_cut_loses_repeats_and_renumbers_nothing_that_was_delivered() {
    let cuts = setting("POWER_CUTS", 40);
    let first_seed = setting("SEED", 1);
    let mut delivered = 0;
    for (seed, done) in (first_seed..).zip((0..cuts).step_by(CUTS_PER_STORE as usize)) {
        delivered += cut_one_store(seed, CUTS_PER_STORE.min(cuts - done)).await;
    }
    println!("{cuts} power cuts, {delivered} messages delivered");
}

async fn cut_one_store(seed: u64, cuts: u64) -> usize {
    let youtube = FakeYoutube::start().await;
    let mut witnesses = Witness::of_rooms(&youtube, 3);
    let videos: Vec<_> = witnesses.iter().map(|witness| witness.video.clone()).collect();
    let mut random = Rng::with_seed(seed);
    let mut disk = TestDisk::formatted();
    let mut relay = Relay::stopped(&youtube);
    let flags = format!("{EXEMPT} --poll-interval 5ms");

    for cut in 0..cuts {
        // From the cut on, nothing reaches the disk. Viewers still take all that the server sends them.
        disk.fail(random.u64(..120), u64::MAX);
        relay.restart_on(disk.clone(), &flags).await;
        let api = relay.api();
        let streams = join_all(witnesses.iter().map(|witness| witness.resume(&api))).await;
        let watch = witnesses.iter_mut().zip(streams).map(async |(witness, stream)| {
            let Some(mut stream) = stream else { return };
            while witness.hear(&mut stream).await {}
        });
        let cut_power = async {
            tokio::select! {
                () = chatter(&videos) => {}
                () = wait_until("the cut", async || disk.state().failures > 0) => {}
                // A server that hardly writes must not be spared.
                () = sleep(Duration::from_millis(500)) => disk.fail(0, u64::MAX),
            }
            relay.stop().await;
        };
        tokio::join!(join_all(watch), cut_power);
        disk = disk.after_power_cut(&mut random);
        assert_kept(&disk, &witnesses, &format!("SEED={seed}, cut {cut}")).await;
    }

    relay.restart_on(disk, &flags).await;
    for witness in &mut witnesses {
        witness.video.say("the end");
        witness.catch_up(&relay.api()).await;
        witness.assert_faithful();
    }
    relay.stop().await;
    witnesses.iter().map(|witness| witness.seen.len()).sum()
}
