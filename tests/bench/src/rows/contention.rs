//! One client catches up on as many streams as it may, while another reads pages.

use std::time::Instant;

use anyhow::{Context, Result};
use fake_youtube::FakeYoutube;

use super::jobs::pages;
use crate::{
    bench::Bench,
    crowd::{Crowd, Expect},
    report::{CHATSPOOL, Target::Under, quantile},
    stored::{Layout, Stored, VIDEO},
    subjects::chatspool::{PROXIED, Server},
};

const STREAMS: usize = 32;

pub async fn run(bench: &Bench) -> Result<()> {
    let stored = Stored::of(bench, Layout::Room, bench.largest_size()?).await?;
    let folder = stored.copy(bench)?;
    let youtube = FakeYoutube::start().await;
    let Server { process, api } = Server::start(bench, &youtube, folder.path(), PROXIED).await?;
    let reader = api.stranger(1);
    let alone = pages(&reader, stored.messages).await?;

    let mut crowd = Crowd::default();
    crowd.gather(STREAMS, &api.stranger(2).stream(&format!("videoId={VIDEO}&after=0")), &Expect::Cursors).await?;
    let cpu = process.cpu()?;
    let start = Instant::now();
    let before = crowd.deliveries();
    let beside = pages(&reader, stored.messages).await?;
    let share = process.cpu_since(&cpu)? / start.elapsed().as_secs_f64();
    let rate = (crowd.deliveries() - before) as f64 / start.elapsed().as_secs_f64();
    crowd.wait_for(1).await?;
    crowd.leave().await;

    let work = format!("{STREAMS} catch-up streams of one client: CPU, with another client's pages");
    bench.report.ours(&work, share * 100.0, "% of a core", &[]);
    bench.report.ours("the same: deliveries", rate, "a second", &[]);
    for (name, share, limit) in [("median", 0.5, 10.0), ("p99", 0.99, 25.0)] {
        let work = format!("the same: the other client's page, {name}");
        for (subject, seconds) in [(CHATSPOOL, &beside), ("alone", &alone)] {
            let seconds = quantile(seconds.iter().copied(), share).context("no pages")?;
            bench.report.add(subject, &work, seconds * 1e3, "ms", &[Under(limit)]);
        }
    }
    Ok(())
}
