//! Nodes on PostgreSQL, beside the embedded server and two Nchan nodes on Redis.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fake_youtube::{FakeYoutube, State};
use reqwest::Method;
use tokio::time::sleep;

use super::{
    fanout::{BATCH, Fanout, Reading, script},
    recording::speaker::Speaker,
};
use crate::{
    bench::{Bench, in_time},
    report::{CHATSPOOL, Target::*, count, quantile},
    subjects::{
        Relay,
        chatspool::LiveRoom,
        nginx::{NCHAN, Nchan},
        nodes::{Database, TwoNodes},
    },
};

const EMBEDDED: &str = "embedded";
const TWO_VIEWERS: &str = "2 viewers";
/// More than three nodes have places for.
const CHATS: usize = 160;
const PLACES: usize = 50;
const RATE: f64 = 10.0;
const TALKING: Duration = Duration::from_secs(30);
/// More than the longest time between two polls.
const LAST_COMMIT: Duration = Duration::from_secs(10);

async fn measure(bench: &Bench, relay: impl Relay, viewers: usize) -> Result<Reading> {
    let request = relay.stream();
    let mut fanout = Fanout::open(relay, request, &script(bench, BATCH).await?, viewers, BATCH).await?;
    let reading = fanout.measure().await;
    fanout.crowd.leave().await;
    reading
}

pub async fn fanout(bench: &Bench) -> Result<()> {
    let median = |reading: &Reading| quantile(reading.delays_ms.iter().copied(), 0.5).context("no batches");
    let embedded = async |viewers| measure(bench, LiveRoom::start(bench, bench.scratch()?, "").await?, viewers).await;

    let Some(nodes) = TwoNodes::start(bench).await? else { return Ok(()) };
    let crowd = measure(bench, nodes, bench.viewers()).await?;
    let work =
        format!("two nodes and their database: CPU per delivery, {} viewers, batches of 20", count(bench.viewers()));
    let targets = [Beats(NCHAN, 10.0), Within(EMBEDDED, 1.1)];
    bench.report.add(CHATSPOOL, &work, crowd.cpu_us, "µs", &targets);
    bench.report.add(EMBEDDED, &work, embedded(bench.viewers()).await?.cpu_us, "µs", &targets);
    if let Some(nchan) = Nchan::on_redis(bench).await? {
        bench.report.add(NCHAN, &work, measure(bench, nchan, bench.viewers()).await?.cpu_us, "µs", &targets);
    }

    let few = measure(bench, TwoNodes::start(bench).await?.context("PostgreSQL has gone")?, 2).await?;
    let work = "the same: the database's CPU for each batch";
    bench.report.add(CHATSPOOL, work, crowd.database_ms, "ms", &[]);
    bench.report.add(TWO_VIEWERS, work, few.database_ms, "ms", &[]);
    let added = median(&few)? - median(&embedded(2).await?)?;
    bench.report.ours(
        "what the database adds to the median delay, to a viewer on each node",
        added,
        "ms",
        &[Under(20.0)],
    );
    Ok(())
}

/// At default settings and in real time. A chat counts if every message of it is stored.
pub async fn recording(bench: &Bench) -> Result<()> {
    for (subject, nodes) in [(CHATSPOOL, 3), ("one node", 1)] {
        let Some(database) = Database::start(bench) else { return Ok(()) };
        let youtube = FakeYoutube::start().await;
        let channel = youtube.channel("@cluster");
        let speakers: Vec<_> = (0..CHATS).map(|number| Speaker::new(&channel, number, State::Live)).collect();
        speakers.iter().for_each(|speaker| speaker.say(1));
        let follows: Vec<_> = speakers.iter().map(|speaker| format!("--follow {}", speaker.id())).collect();
        let mut servers = Vec::new();
        for _ in 0..nodes {
            servers.push(database.add_node(bench, &youtube, &follows.join(" ")).await?);
        }
        let api = &servers[0].0.api;
        let starting = Instant::now();
        in_time("the places to fill", async {
            while api.json(Method::GET, "/v1/rooms?limit=1").await?["total"].as_u64() < Some((nodes * PLACES) as u64) {
                sleep(Duration::from_secs(1)).await;
            }
            Ok(())
        })
        .await?;
        let seconds_to_fill = starting.elapsed().as_secs_f64();

        let marks = servers.iter().map(|(server, _)| server.process.cpu()).collect::<Result<Vec<_>>>()?;
        let database_before = database.cpu()?;
        let written_before = database.bytes()?;
        let start = Instant::now();
        speakers.iter().for_each(|speaker| speaker.talk(RATE));
        sleep(TALKING).await;
        speakers.iter().for_each(Speaker::stop);
        sleep(LAST_COMMIT).await;
        let seconds = start.elapsed().as_secs_f64();
        let database_cpu = database.cpu()? - database_before;
        let written = database.bytes()? - written_before;
        let spent = servers.iter().zip(&marks).map(|((server, _), mark)| server.process.cpu_since(mark));
        let nodes_cpu = spent.sum::<Result<f64>>()?;

        let rooms = api.json(Method::GET, "/v1/rooms?limit=1000").await?;
        let rooms = rooms["rooms"].as_array().context("no rooms")?;
        let is_whole = |speaker: &&Speaker| {
            rooms.iter().any(|it| it["videoId"] == speaker.id() && it["messages"] == speaker.said() && it["gaps"] == 0)
        };
        let whole = speakers.iter().filter(is_whole).count() as f64;
        let stored = rooms.iter().filter_map(|room| room["messages"].as_f64()).sum::<f64>();
        let add = |work: &str, value, unit| bench.report.add(subject, work, value, unit, &[]);
        add(&format!("three nodes: of {CHATS} chats at {RATE} a second, those recorded whole"), whole, "chats");
        add("the same: from the start until all places are taken", seconds_to_fill, "s");
        add("the same: the nodes' CPU", nodes_cpu / seconds * 100.0, "% of a core");
        add("the same: the database's CPU", database_cpu / seconds * 100.0, "% of a core");
        add("the same: the database's log for each message", written / stored, "bytes");
    }
    Ok(())
}
