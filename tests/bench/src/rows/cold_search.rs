//! A search from each end of a store that is not in the page cache.

use std::time::Instant;

use anyhow::{Result, ensure};
use fake_youtube::FakeYoutube;

use crate::{
    bench::Bench,
    report::{CHATSPOOL, Target::Within, count},
    stored::{Layout, Stored, VIDEO},
    subjects::chatspool::Server,
};

const FORWARD: &str = "forward";

pub async fn run(bench: &Bench) -> Result<()> {
    let size = bench.largest_size()?;
    let stored = Stored::of(bench, Layout::Room, size).await?;
    let youtube = FakeYoutube::start().await;
    for (subject, direction) in [(CHATSPOOL, ""), (FORWARD, "&after=0")] {
        let folder = stored.uncached_copy(bench)?;
        let server = Server::start(bench, &youtube, folder.path(), "").await?;
        let start = Instant::now();
        let found = server.api.count_messages(&format!("videoId={VIDEO}&q=Said+Nobody{direction}")).await?;
        ensure!(found == 0, "the search found {found} messages");
        let work = format!("a backward search with a cold cache, {} stored", count(size));
        bench.report.add(subject, &work, start.elapsed().as_secs_f64() * 1e3, "ms", &[Within(FORWARD, 1.5)]);
    }
    Ok(())
}
