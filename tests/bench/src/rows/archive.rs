//! One channel's figures and a search of it, beside DuckDB, and a search among the titles of many rooms.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{Channel, FakeYoutube, State};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::{Value, json};

use super::stores::{Query, REPEATS};
use crate::{
    bench::{Bench, in_time},
    collection::{CHANNEL, video},
    report::{Target::*, count},
    stored::{Layout, Stored},
    subjects::{
        chatspool::{Api, Server, UNPACED},
        stores::{DUCKDB, DUCKDB_CHANNEL, DUCKDB_LOAD},
    },
};

const REPLAYS_AT_ONCE: usize = 6;
const TITLES: usize = 5000;
/// DuckDB gets so many rooms at a time, as an export of all would take gigabytes.
const ROOMS_IN_FILE: usize = 50;
const ILIKE: &str = "its `ILIKE`, which folds only case";

const STATS: Query = Query { key: "stats", work: "`stats` of a channel", targets: &[Beats(DUCKDB.name, 1.0)] };
const SEARCH: Query =
    Query { key: "folded", work: "a folded search of it for a rare word", targets: &[Beats(DUCKDB.name, 1.0)] };
const TITLE: Query = Query { key: "title", work: "a search among the titles of 5,000 rooms", targets: &[Under(100.0)] };

pub async fn run(bench: &Bench) -> Result<()> {
    let stored = Stored::of(bench, Layout::Channel, bench.largest_size()?).await?;
    let folder = stored.copy(bench)?;
    let youtube = FakeYoutube::start().await;
    let channel = youtube.channel(CHANNEL);
    let server = Server::start(bench, &youtube, folder.path(), UNPACED).await?;
    let task = json!({"word": stored.sample.rare_word, "repeats": REPEATS});

    let search = format!("channel={}&q={}", channel.id(), stored.sample.rare_word);
    let stats = format!("/v1/stats?channel={}", channel.id());
    let found = SEARCH.time(bench, async || server.api.count_messages(&search).await).await?;
    let stats = STATS.time(bench, async || server.api.json(Method::GET, &stats).await).await?;
    let figure = |name: &str| count(stats[name].as_u64().unwrap_or_default() as usize);
    let messages = figure("messages");
    let authors = figure("authors");
    bench.report.note(format!("The channel has {messages} messages by {authors} authors. The search found {found}."));

    if let Some(figures) = duckdb(bench, &server.api, stored.rooms, folder.path(), &task).await? {
        compare(bench, &figures, &stats, found)?;
    }
    let more = stream::iter(stored.rooms..TITLES).map(|room| add_room(&server.api, &channel, room));
    in_time("adding rooms", more.buffer_unordered(REPLAYS_AT_ONCE).try_collect::<()>()).await?;
    let titles = TITLE.time(bench, async || server.api.json(Method::GET, "/v1/rooms?q=BENCH0012").await).await?;
    ensure!(titles["total"] == 100, "the search of titles found {}", titles["total"]);
    Ok(())
}

/// Reading an empty replay gives the room its title and channel.
async fn add_room(api: &Api, channel: &Channel, room: usize) -> Result<()> {
    channel.add(&video(room), State::Replay);
    api.download(&format!("/v1/stream?videoId={}", video(room))).await.map(drop)
}

async fn duckdb(bench: &Bench, api: &Api, rooms: usize, folder: &Path, task: &Value) -> Result<Option<Value>> {
    let one = folder.join("room.json");
    let several = folder.join("chat.jsonl");
    for first in (0..rooms).step_by(ROOMS_IN_FILE) {
        let mut file = File::create(&several)?;
        for room in first..rooms.min(first + ROOMS_IN_FILE) {
            api.export(&video(room), &one).await?;
            io::copy(&mut File::open(&one)?, &mut file)?;
        }
        if DUCKDB_LOAD.measure(bench, folder, task).await?.is_none() {
            return Ok(None);
        }
    }
    fs::remove_file(several)?;
    DUCKDB_CHANNEL.measure(bench, folder, task).await
}

fn compare(bench: &Bench, figures: &Value, stats: &Value, found: usize) -> Result<()> {
    let seconds = |key: &str| figures[key]["seconds"].as_f64().context("DuckDB gave no time");
    STATS.add(bench, DUCKDB.name, seconds(STATS.key)?);
    SEARCH.add(bench, DUCKDB.name, seconds(SEARCH.key)?);
    SEARCH.add(bench, ILIKE, seconds("ilike")?);

    let theirs = &figures[STATS.key]["found"];
    let agrees = ["messages", "paid"].iter().all(|name| theirs[name] == stats[name]);
    // DuckDB's query leaves out the givers of Jewels who have no id.
    let is_no_less = theirs["authors"].as_u64() <= stats["authors"].as_u64()
        && theirs["mostByOne"].as_u64() <= stats["topAuthors"][0]["messages"].as_u64();
    ensure!(agrees && is_no_less, "DuckDB counted {theirs}, and chatspool {stats}");
    // It folds neither width nor strokes.
    let matches = &figures[SEARCH.key]["found"];
    ensure!(matches.as_u64() <= Some(found as u64), "DuckDB found {matches}, and chatspool {found}");
    bench.report.note(format!("DuckDB counted {} authors, and its search found {matches}.", theirs["authors"]));
    Ok(())
}
