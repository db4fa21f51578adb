//! One channel's figures and a search of it, beside DuckDB, and a search among the titles of many rooms.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{Channel, FakeYoutube, Generator, State};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{
    stored::rare_word,
    stores::{Query, REPEATS},
};
use crate::{
    chat, chat_file,
    lab::{Lab, in_time},
    process::MIB,
    report::{Target::*, count},
    subjects::{
        chatspool::{Api, Server, UNPACED},
        stores::{DUCKDB, DUCKDB_CHANNEL, DUCKDB_LOAD},
    },
};

const ROOMS: usize = 500;
const REPLAYS_AT_ONCE: usize = 6;
const TITLES: usize = 5000;
/// DuckDB gets so many rooms at a time, as an export of all would take gigabytes.
const ROOMS_IN_FILE: usize = 50;
const ILIKE: &str = "its `ILIKE`, which folds only case";

const STATS: Query =
    Query { key: "stats", work: "`stats` of a channel with 500 rooms", targets: &[Beats(DUCKDB.name, 1.0)] };
const SEARCH: Query =
    Query { key: "folded", work: "a folded search of it for a rare word", targets: &[Beats(DUCKDB.name, 1.0)] };
const TITLE: Query = Query { key: "title", work: "a search among the titles of 5,000 rooms", targets: &[Under(100.0)] };

pub async fn run(lab: &Lab) -> Result<()> {
    let folder = lab.scratch()?;
    let youtube = FakeYoutube::start().await;
    let channel = youtube.channel("@bench");
    let server = Server::start(lab, &youtube, folder.path(), UNPACED).await?;
    in_time("filling a channel", fill(lab, &server.api, &channel, folder.path())).await?;
    let sample = server.api.json(Method::GET, &format!("/v1/messages?videoId={}&limit=1000", video(ROOMS / 2))).await?;
    let texts = sample["messages"].as_array().into_iter().flatten().filter_map(|row| row["message"].as_str());
    let task = json!({"word": rare_word(texts).context("the chat has no rare word")?, "repeats": REPEATS});

    let search = format!("channel={}&q={}", channel.id(), task["word"].as_str().unwrap_or_default());
    let stats = format!("/v1/stats?channel={}", channel.id());
    // Each gets a new server, so that the peak is its own.
    let restart = async |mut server: Server| {
        server.process.end(Signal::TERM).await?;
        Server::start(lab, &youtube, folder.path(), UNPACED).await
    };
    let add_peak = |server: &Server, work| {
        server.process.peak_memory().map(|peak| lab.report.ours(work, peak / MIB, "MiB", &[Under(64.0)]))
    };
    let server = restart(server).await?;
    let found = SEARCH.time(lab, async || server.api.count_messages(&search).await).await?;
    add_peak(&server, "the server's peak memory in that search")?;
    let server = restart(server).await?;
    let stats = STATS.time(lab, async || server.api.json(Method::GET, &stats).await).await?;
    add_peak(&server, "the server's peak memory in `stats`")?;
    let figure = |name: &str| count(stats[name].as_u64().unwrap_or_default() as usize);
    let (messages, authors) = (figure("messages"), figure("authors"));
    lab.report.note(format!("The channel has {messages} messages by {authors} authors. The search found {found}."));

    if let Some(figures) = duckdb(lab, &server.api, folder.path(), &task).await? {
        compare(lab, &figures, &stats, found)?;
    }
    let more = stream::iter(ROOMS..TITLES).map(|room| add_room(&server.api, &channel, room));
    in_time("adding rooms", more.buffer_unordered(REPLAYS_AT_ONCE).try_collect::<()>()).await?;
    let titles = TITLE.time(lab, async || server.api.json(Method::GET, "/v1/rooms?q=BENCH0012").await).await?;
    ensure!(titles["total"] == 100, "the search of titles found {}", titles["total"]);
    Ok(())
}

fn video(room: usize) -> String {
    format!("bench{room:06}")
}

/// Reading an empty replay gives the room its title and channel.
async fn add_room(api: &Api, channel: &Channel, room: usize) -> Result<()> {
    channel.add(&video(room), State::Replay);
    // The server closes a stream's connection, so it must not be used again.
    let stream = api.request(Method::GET, &format!("/v1/stream?videoId={}", video(room))).header("connection", "close");
    stream.send().await?.error_for_status()?.bytes().await?;
    Ok(())
}

async fn fill(lab: &Lab, api: &Api, channel: &Channel, folder: &Path) -> Result<()> {
    let length = lab.options.channel_messages / ROOMS;
    let mut given = lab.options.chat.as_deref().map(chat_file::open).transpose()?;
    let mut generator = Generator::new(lab.options.seed).with_newcomers(lab.options.newcomers);
    let path = folder.join("room.json");
    for room in 0..ROOMS {
        match &mut given {
            Some(chat) => copy_lines(chat, length, &path)?,
            None => chat::write_dump(&path, generator.by_ref().take(length))?,
        }
        add_room(api, channel, room).await?;
        api.import(&video(room), &path).await?;
    }
    Ok(())
}

fn copy_lines(from: &mut impl BufRead, lines: usize, to: &Path) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(to)?);
    let mut line = Vec::new();
    for _ in 0..lines {
        line.clear();
        ensure!(from.read_until(b'\n', &mut line)? > 0, "the --chat file has too few lines for this row");
        file.write_all(&line)?;
    }
    Ok(file.flush()?)
}

async fn duckdb(lab: &Lab, api: &Api, folder: &Path, task: &Value) -> Result<Option<Value>> {
    let (one, several) = (folder.join("room.json"), folder.join("chat.jsonl"));
    for first in (0..ROOMS).step_by(ROOMS_IN_FILE) {
        let mut file = File::create(&several)?;
        for room in first..first + ROOMS_IN_FILE {
            api.export(&video(room), &one).await?;
            io::copy(&mut File::open(&one)?, &mut file)?;
        }
        if DUCKDB_LOAD.measure(lab, folder, task).await?.is_none() {
            return Ok(None);
        }
    }
    fs::remove_file(several)?;
    DUCKDB_CHANNEL.measure(lab, folder, task).await
}

fn compare(lab: &Lab, figures: &Value, stats: &Value, found: usize) -> Result<()> {
    let seconds = |key: &str| figures[key]["seconds"].as_f64().context("DuckDB gave no time");
    STATS.add(lab, DUCKDB.name, seconds(STATS.key)?);
    SEARCH.add(lab, DUCKDB.name, seconds(SEARCH.key)?);
    SEARCH.add(lab, ILIKE, seconds("ilike")?);

    let theirs = &figures[STATS.key]["found"];
    let agrees = ["messages", "paid"].iter().all(|name| theirs[name] == stats[name]);
    // DuckDB's query leaves out the givers of Jewels who have no id.
    let is_no_less = theirs["authors"].as_u64() <= stats["authors"].as_u64()
        && theirs["mostByOne"].as_u64() <= stats["topAuthors"][0]["messages"].as_u64();
    ensure!(agrees && is_no_less, "DuckDB counted {theirs}, and chatspool {stats}");
    // It folds neither width nor strokes.
    let matches = &figures[SEARCH.key]["found"];
    ensure!(matches.as_u64() <= Some(found as u64), "DuckDB found {matches}, and chatspool {found}");
    lab.report.note(format!("DuckDB counted {} authors, and its search found {matches}.", theirs["authors"]));
    Ok(())
}
