//! What one watched chat writes to the disk, in real time and at default settings.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use fake_youtube::FakeYoutube;
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::time::interval;

use super::stores::MESSAGES;
use crate::{
    bench::Bench,
    chat,
    crowd::{Crowd, Expect},
    report::{CHATSPOOL, Target::*},
    stored::{Layout, Stored, VIDEO},
    subjects::{chatspool::Server, stores::SQLITE},
};

/// Messages a second.
const RATES: [usize; 2] = [2, 20];
/// Long enough to hold a checkpoint, which comes every five minutes at the latest.
pub const SECONDS: usize = 310;
const LIVE_VIDEO: &str = "benchWear00";

struct Written {
    bytes: f64,
    commits: u64,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let stored = Stored::of(bench, Layout::Room, MESSAGES).await?;
    let exports = bench.scratch()?;
    let ours = try_join_all(RATES.map(|rate| record(bench, &stored, rate, exports.path()))).await?;
    let add = |subject, rate: usize, bytes: f64, commits: u64| {
        let work = format!("written per commit, one chat at {rate} a second, a million stored");
        bench.report.add(subject, &work, bytes / commits as f64 / 1e3, "KB", &[Under(10.0), Beats(SQLITE.name, 2.5)]);
    };
    let mut rooms = Vec::new();
    for (rate, written) in RATES.into_iter().zip(&ours) {
        add(CHATSPOOL, rate, written.bytes, written.commits);
        bench.report.ours(
            &format!("written in a day at {rate} a second"),
            written.bytes * 86_400.0 / SECONDS as f64 / 1e6,
            "MB",
            &[],
        );
        rooms.push(json!({"file": export_name(rate), "commits": written.commits}));
    }
    if let Some(theirs) = SQLITE.measure(bench, exports.path(), &json!({"rooms": rooms})).await? {
        for (index, rate) in RATES.into_iter().enumerate() {
            add(SQLITE.name, rate, theirs[index].as_f64().context("SQLite gave no figure")?, ours[index].commits);
        }
    }
    Ok(())
}

/// Leaves an export of the live room in `exports`, and for the first rate one of the stored room.
async fn record(bench: &Bench, stored: &Stored, rate: usize, exports: &Path) -> Result<Written> {
    let folder = stored.uncached_copy(bench)?;
    let youtube = FakeYoutube::start().await;
    let video = youtube.live(LIVE_VIDEO);
    let chat = chat::of_rooms(bench, 1, rate * SECONDS)?.remove(0);
    let Server { process, api } = Server::start(bench, &youtube, folder.path(), "").await?;
    let mut crowd = Crowd::default();
    crowd.gather(1, &api.stream(&format!("videoId={LIVE_VIDEO}&after=0")), &Expect::Cursors).await?;

    let before = Written { bytes: process.bytes_written()?, commits: api.commits().await? };
    let mut ticks = interval(Duration::from_secs(1) / rate as u32);
    for action in chat {
        ticks.tick().await;
        video.post(action?);
    }
    crowd.wait_for(rate * SECONDS).await?;
    let written =
        Written { bytes: process.bytes_written()? - before.bytes, commits: api.commits().await? - before.commits };
    crowd.leave().await;

    api.export(LIVE_VIDEO, &exports.join(export_name(rate))).await?;
    if rate == RATES[0] {
        api.export(VIDEO, &exports.join("chat.jsonl")).await?;
    }
    Ok(written)
}

fn export_name(rate: usize) -> String {
    format!("live-{rate}.jsonl")
}
