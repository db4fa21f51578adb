//! What a server takes of a small machine: disk, memory and CPU.

use std::time::{Duration, Instant};

use anyhow::Result;
use fake_youtube::{Action, FakeYoutube, Video};
use rustix::process::Signal;
use tokio::time::{interval, sleep};

use crate::{
    bench::Bench,
    chat,
    crowd::Crowd,
    disk,
    process::MIB,
    report::{Target::Under, count},
    subjects::chatspool::{EXEMPT, Server, UNPACED},
};

pub async fn idle(bench: &Bench) -> Result<()> {
    let youtube = FakeYoutube::start().await;
    let folder = bench.scratch()?;
    let server = Server::start(bench, &youtube, folder.path(), "").await?;
    sleep(Duration::from_millis(500)).await;
    bench.report.ours("idle memory", server.process.memory()? / MIB, "MiB", &[]);
    Ok(())
}

pub async fn store_size(bench: &Bench) -> Result<()> {
    const ROOMS: usize = 20;
    const BATCH: usize = 50;
    const EACH: usize = 100_000;
    let youtube = FakeYoutube::start().await;
    let folder = bench.scratch()?;
    let videos = videos(&youtube, ROOMS);
    let mut chats = chat::of_rooms(bench, ROOMS, EACH)?;
    let server = Server::start(bench, &youtube, folder.path(), &format!("{EXEMPT} {UNPACED}")).await?;
    let mut crowd = Crowd::watching(&server.api, &videos, 1).await?;
    crowd.post_in_turn(&videos, &mut chats, BATCH, EACH).await?;
    let work = format!("disk per message, {ROOMS} live rooms, {} messages", count(ROOMS * EACH));
    bench.report.ours(&work, disk::used(folder.path())? / (ROOMS * EACH) as f64, "bytes", &[Under(57.0)]);
    crowd.leave().await;
    Ok(())
}

/// Every room gets 20 messages a second.
pub async fn busy_rooms(bench: &Bench) -> Result<()> {
    const TICK: Duration = Duration::from_millis(250);
    const EACH_TICK: usize = 5;
    /// The default budget polls each of 50 rooms every five seconds.
    const ROUND: usize = 20;
    /// After a restart each room is also looked up, and then has a round's arrears.
    const WARM_UP: usize = 4 * ROUND;
    const MEASURED: usize = 4 * ROUND;
    let youtube = FakeYoutube::start().await;
    let folder = bench.scratch()?;
    let videos = videos(&youtube, 50);
    let mut chat = chat::items(bench);
    youtube.set(|site| site.gzip = true);

    // Looking up 50 videos within the default budget would take longer than the measurement.
    let mut server = Server::start(bench, &youtube, folder.path(), &format!("{EXEMPT} {UNPACED}")).await?;
    let mut crowd = Crowd::watching(&server.api, &videos, 1).await?;
    post(&videos, &mut chat, 1);
    crowd.wait_for(1).await?;
    crowd.leave().await;
    server.process.end(Signal::TERM).await?;

    let server = Server::start(bench, &youtube, folder.path(), EXEMPT).await?;
    let mut crowd = Crowd::watching(&server.api, &videos, 5).await?;
    let mut ticks = interval(TICK);
    let mut chat_for = async |count: usize| {
        for _ in 0..count {
            ticks.tick().await;
            post(&videos, &mut chat, EACH_TICK);
        }
    };
    chat_for(WARM_UP + 1).await;
    let cpu = server.process.cpu()?;
    let start = Instant::now();
    let before = crowd.deliveries();
    chat_for(MEASURED).await;
    let seconds = start.elapsed().as_secs_f64();
    let share = server.process.cpu_since(&cpu)? / seconds;
    let peak = server.process.peak_memory()?;
    let rate = (crowd.deliveries() - before) as f64 / seconds;
    crowd.wait_for(MEASURED * EACH_TICK).await?;
    crowd.leave().await;
    bench.report.ours("50 busy rooms with 5 viewers each: CPU", share * 100.0, "% of a core", &[Under(3.0)]);
    bench.report.ours("the same: peak memory", peak / MIB, "MiB", &[Under(48.0)]);
    bench.report.ours("the same: deliveries, of 5,000 offered", rate, "a second", &[]);
    Ok(())
}

fn videos(youtube: &FakeYoutube, count: usize) -> Vec<Video> {
    (0..count).map(|number| youtube.live(&format!("benchRoom{number:02}"))).collect()
}

fn post(videos: &[Video], chat: &mut impl Iterator<Item = Action>, each: usize) {
    for video in videos {
        video.post_all(chat.by_ref().take(each));
    }
}
