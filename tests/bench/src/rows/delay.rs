//! What grouping commits trades: the delay from YouTube's answer to the viewer, and the bytes that reach the disk.
//! It runs in real time and at default settings.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fake_youtube::{Endpoint, FakeYoutube, Video};
use futures_util::future::try_join_all;
use tokio::time::sleep;

use super::{stores::MESSAGES, wear::SECONDS};
use crate::{
    bench::Bench,
    chat::{self, Chat},
    report::{
        Target::{self, Under},
        quantile,
    },
    stored::{Layout, Stored},
    subjects::chatspool::{EXEMPT, Server},
    viewer::Viewer,
};

const ROOMS: usize = 20;
const ANSWER_MS: Range<u64> = 50..250;

struct Load {
    /// Messages a second in each room.
    rate: usize,
    median_ms: &'static [Target],
    gigabytes: &'static [Target],
}

const LOADS: [Load; 2] = [
    Load { rate: 1, median_ms: &[Under(150.0)], gigabytes: &[Under(3.0)] },
    Load { rate: 10, median_ms: &[], gigabytes: &[] },
];

pub async fn run(bench: &Bench) -> Result<()> {
    let stored = Stored::of(bench, Layout::Room, MESSAGES).await?;
    try_join_all(LOADS.map(|load| measure(bench, &stored, load))).await.map(drop)
}

async fn measure(bench: &Bench, stored: &Stored, load: Load) -> Result<()> {
    let folder = stored.uncached_copy(bench)?;
    let chats = chat::of_rooms(bench, ROOMS, load.rate * SECONDS)?;
    let youtube = FakeYoutube::start().await;
    let Server { process, api } = Server::start(bench, &youtube, folder.path(), EXEMPT).await?;
    let mut rooms = Vec::new();
    for (number, chat) in chats.into_iter().enumerate() {
        let video = youtube.live(&format!("benchDelay{}", char::from(b'a' + number as u8)));
        let viewer = Viewer::open(&api.stream(&format!("videoId={}&after=0", video.id()))).await?;
        rooms.push(Room { video, viewer, chat, random: fastrand::Rng::with_seed(bench.options.seed + number as u64) });
    }

    let written_before = process.bytes_written()?;
    let commits_before = api.commits().await?;
    let start = Instant::now();
    let delays = try_join_all(rooms.into_iter().map(|room| room.talk(load.rate))).await?.concat();
    let seconds = start.elapsed().as_secs_f64();
    let written = process.bytes_written()? - written_before;
    let commits = api.commits().await? - commits_before;

    let add = |what: &str, value, unit, targets| {
        bench.report.ours(&format!("{ROOMS} watched rooms at {} a second: {what}", load.rate), value, unit, targets);
    };
    let delay = |share| quantile(delays.iter().copied(), share).context("no answers");
    add("from YouTube's answer to the viewer, median", delay(0.5)?, "ms", load.median_ms);
    add("p99", delay(0.99)?, "ms", &[]);
    add("written in a day", written / seconds * 86_400.0 / 1e9, "GB", load.gigabytes);
    add("commits", commits as f64 / seconds, "a second", &[]);
    Ok(())
}

struct Room {
    video: Video,
    viewer: Viewer,
    chat: Chat,
    random: fastrand::Rng,
}

impl Room {
    /// Holds each poll for a while, and answers it with what has been said since the last. Gives each answer's delay
    /// in milliseconds.
    async fn talk(mut self, rate: usize) -> Result<Vec<f64>> {
        let start = Instant::now();
        let mut gate = self.video.hold(Endpoint::LiveChat);
        let mut said = 0;
        let mut delays = Vec::new();
        while said < rate * SECONDS {
            gate.wait_held(1).await;
            sleep(Duration::from_millis(self.random.u64(ANSWER_MS))).await;
            let due = (start.elapsed().as_secs_f64() * rate as f64) as usize;
            let news = self.chat.by_ref().take(due - said).collect::<Result<Vec<_>>>()?;
            let count = self.video.post_all(news).len();
            said += count;
            // Dropping the old gate answers the poll that it holds.
            gate = self.video.hold(Endpoint::LiveChat);
            let answered = Instant::now();
            if count > 0 {
                self.viewer.read(said, |message| message.check_cursor()).await?;
                delays.push(answered.elapsed().as_secs_f64() * 1e3);
            }
        }
        Ok(delays)
    }
}
