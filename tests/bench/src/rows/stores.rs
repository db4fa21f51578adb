//! A million messages in chatspool, and the same in column stores.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fake_youtube::FakeYoutube;
use serde_json::json;

use super::jobs::catch_up;
use crate::{
    bench::Bench,
    report::{
        CHATSPOOL,
        Target::{self, *},
        quantile,
    },
    stored::{Layout, Stored, VIDEO},
    subjects::{
        chatspool::{EXEMPT, Server},
        stores::{CLICKHOUSE, CLICKHOUSE_LZ4, DUCKDB, PARQUET},
    },
};

pub const MESSAGES: usize = 1_000_000;
pub const REPEATS: usize = 5;

/// Something that is timed in each store.
pub struct Query {
    /// In a peer's figures.
    pub key: &'static str,
    pub work: &'static str,
    pub targets: &'static [Target],
}

const WORD: Query = Query {
    key: "word",
    work: "a rare word in a million messages, through HTTP",
    targets: &[Beats(DUCKDB.name, 2.0), Beats(CLICKHOUSE.name, 1.0)],
};
const AUTHOR: Query = Query {
    key: "author",
    work: "one author's messages among them",
    targets: &[Beats(DUCKDB.name, 4.0), Beats(CLICKHOUSE.name, 2.0)],
};
const CATCH_UP: Query =
    Query { key: "json", work: "one viewer catching up on all of them", targets: &[Beats(DUCKDB.name, 2.0)] };

pub async fn run(bench: &Bench) -> Result<()> {
    let stored = Stored::of(bench, Layout::Room, MESSAGES).await?;
    let add_disk = |subject, bytes: f64| {
        let work = "disk per message, a million imported, without `compact`";
        bench.report.add(subject, work, bytes / stored.messages as f64, "bytes", &[Within(PARQUET.name, 1.0)]);
    };
    add_disk(CHATSPOOL, stored.bytes);

    let folder = stored.copy(bench)?;
    let youtube = FakeYoutube::start().await;
    let server = Server::start(bench, &youtube, folder.path(), EXEMPT).await?;
    let search = async |filter: &str| server.api.count_messages(&format!("videoId={VIDEO}&{filter}")).await;
    let read_all = async || catch_up(&server.api, stored.messages).await.map(|()| stored.messages);
    let found = [
        WORD.time(bench, async || search(&format!("q={}", stored.sample.rare_word)).await).await?,
        AUTHOR.time(bench, async || search(&format!("author={}", stored.sample.author_id)).await).await?,
        CATCH_UP.time(bench, read_all).await?,
    ];
    bench.report.note(format!("Messages found: {} by the rare word, and {} by the author.", found[0], found[1]));
    server.api.export(VIDEO, &folder.path().join("chat.jsonl")).await?;
    drop(server);

    let task = json!({"word": stored.sample.rare_word, "author": stored.sample.author_id, "repeats": REPEATS});
    for peer in [PARQUET, DUCKDB, CLICKHOUSE, CLICKHOUSE_LZ4] {
        let Some(figures) = peer.measure(bench, folder.path(), &task).await? else { continue };
        add_disk(peer.name, figures["bytes"].as_f64().context("a peer gave no size")?);
        for (query, found) in [WORD, AUTHOR, CATCH_UP].iter().zip(found) {
            let Some(timing) = figures.get(query.key) else { continue };
            ensure!(timing["found"] == found, "{}: {} gave {timing}, and chatspool {found}", query.work, peer.name);
            query.add(bench, peer.name, timing["seconds"].as_f64().context("a peer gave no time")?);
        }
    }
    Ok(())
}

impl Query {
    /// Reports the median time after a run to warm up, and returns what the work found.
    pub async fn time<T>(&self, bench: &Bench, work: impl AsyncFn() -> Result<T>) -> Result<T> {
        let found = work().await?;
        let mut seconds = Vec::new();
        for _ in 0..REPEATS {
            let start = Instant::now();
            work().await?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        self.add(bench, CHATSPOOL, quantile(seconds, 0.5).context("no runs")?);
        Ok(found)
    }

    pub fn add(&self, bench: &Bench, subject: &'static str, seconds: f64) {
        bench.report.add(subject, self.work, seconds * 1e3, "ms", self.targets);
    }
}
