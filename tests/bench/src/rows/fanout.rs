//! One room's batches, to a crowd.

use std::{
    fs,
    process::Stdio,
    rc::Rc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use rustix::process::Signal;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
    time::sleep,
};

use crate::{
    bench::Bench,
    chat::Script,
    crowd::{Crowd, Expect},
    process::{MIB, Process},
    report::{CHATSPOOL, Target::*, count, quantile},
    subjects::{
        Relay,
        chatspool::LiveRoom,
        floor::{FLOOR, Floor},
        nginx::{NCHAN, Nchan},
    },
    viewer::Request,
};

pub const BATCH: usize = 20;
const MOST_BATCHES: usize = 50;
const FEWEST_BATCHES: usize = 3;
const ENOUGH: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(15);

/// A relay whose crowd is connected and has had one batch.
pub struct Fanout<R> {
    relay: R,
    pub crowd: Crowd,
    script: Rc<Script>,
    batch: usize,
    sent: usize,
    /// With one viewer.
    memory_before: f64,
}

pub struct Reading {
    /// For each delivery.
    pub cpu_us: f64,
    bytes: f64,
    /// For each batch, until its last viewer had it all.
    pub delays_ms: Vec<f64>,
    pub database_ms: f64,
}

impl<R: Relay> Fanout<R> {
    pub async fn open(relay: R, request: Request, script: &Rc<Script>, viewers: usize, batch: usize) -> Result<Self> {
        let mut crowd = Crowd::default();
        let expect = Expect::Script(script.clone(), 0);
        crowd.gather(1, &request, &expect).await?;
        let memory_before = relay.process().memory()?;
        crowd.gather(viewers - 1 - viewers / 2, &request, &expect).await?;
        crowd.gather(viewers / 2, &Request { address: relay.other_stream().address, ..request }, &expect).await?;
        let mut fanout = Self { relay, crowd, script: script.clone(), batch, sent: 0, memory_before };
        fanout.send_batch().await?;
        Ok(fanout)
    }

    async fn send_batch(&mut self) -> Result<f64> {
        self.relay.ready().await?;
        let start = Instant::now();
        self.relay.publish(&self.script, self.sent..self.sent + self.batch).await?;
        self.sent += self.batch;
        self.crowd.wait_for(self.sent).await?;
        let delay = start.elapsed();
        sleep(PAUSE).await;
        Ok(delay.as_secs_f64() * 1e3)
    }

    pub async fn measure(&mut self) -> Result<Reading> {
        let deliveries = self.crowd.deliveries();
        let bytes = self.crowd.bytes();
        let marks = processes(&self.relay).map(Process::cpu).collect::<Result<Vec<_>>>()?;
        let database_before = self.relay.database_cpu()?;
        let start = Instant::now();
        let mut delays_ms = Vec::new();
        while delays_ms.len() < FEWEST_BATCHES || (delays_ms.len() < MOST_BATCHES && start.elapsed() < ENOUGH) {
            delays_ms.push(self.send_batch().await?);
        }
        let deliveries = (self.crowd.deliveries() - deliveries) as f64;
        let database = self.relay.database_cpu()? - database_before;
        let own = processes(&self.relay).zip(&marks).map(|(process, mark)| process.cpu_since(mark));
        let cpu_us = (own.sum::<Result<f64>>()? + database) * 1e6 / deliveries;
        let database_ms = database * 1e3 / delays_ms.len() as f64;
        Ok(Reading { cpu_us, bytes: (self.crowd.bytes() - bytes) as f64 / deliveries, delays_ms, database_ms })
    }
}

fn processes(relay: &impl Relay) -> impl Iterator<Item = &Process> {
    [relay.process()].into_iter().chain(relay.other_processes())
}

pub async fn script(bench: &Bench, batch: usize) -> Result<Rc<Script>> {
    Script::new(bench, (MOST_BATCHES + 1) * batch).await
}

pub async fn side_by_side(bench: &Bench, batch: usize) -> Result<()> {
    let script = script(bench, batch).await?;
    whole_crowd(bench, LiveRoom::start(bench, bench.scratch()?, "").await?, &script, batch).await?;
    if let Some(floor) = Floor::start(bench, &script).await? {
        whole_crowd(bench, floor, &script, batch).await?;
    }
    if let Some(nchan) = Nchan::start(bench).await? {
        whole_crowd(bench, nchan, &script, batch).await?;
    }
    Ok(())
}

async fn whole_crowd<R: Relay>(bench: &Bench, relay: R, script: &Rc<Script>, batch: usize) -> Result<()> {
    let viewers = count(bench.viewers());
    let request = relay.stream();
    let mut fanout = Fanout::open(relay, request, script, bench.viewers(), batch).await?;
    let Reading { cpu_us, delays_ms, .. } = fanout.measure().await?;
    let memory = fanout.relay.process().memory()?;
    fanout.crowd.leave().await;

    let add = |work: &str, value, unit, targets: &[_]| bench.report.add(R::NAME, work, value, unit, targets);
    let work = format!("CPU per delivery, {viewers} viewers, batches of {batch}");
    if batch != BATCH {
        add(&work, cpu_us, "µs", &[Beats(NCHAN, 1.25), Within(FLOOR, 1.15)]);
        return Ok(());
    }
    add(&work, cpu_us, "µs", &[Beats(NCHAN, 18.0), Within(FLOOR, 1.1)]);
    for (name, share, targets) in [("p99", 0.99, &[Beats(NCHAN, 10.0)][..]), ("median", 0.5, &[])] {
        let delay = quantile(delays_ms.iter().copied(), share).context("no batches")?;
        add(&format!("upstream answer to the last of {viewers} viewers, {name}"), delay, "ms", targets);
    }
    let each = (memory - fanout.memory_before) / (bench.viewers() - 1) as f64;
    add("memory per viewer", each, "bytes", &[Beats(NCHAN, 16.0)]);
    add(&format!("memory in all, {viewers} viewers"), memory / MIB, "MiB", &[Under(32.0)]);
    Ok(())
}

pub async fn gzip(bench: &Bench) -> Result<()> {
    const PLAIN: &str = "plain";
    let script = script(bench, BATCH).await?;
    let viewers = bench.viewers() / 10;
    for (subject, encoding) in [(CHATSPOOL, "gzip"), (PLAIN, "identity")] {
        let room = LiveRoom::start(bench, bench.scratch()?, "").await?;
        let request = room.stream().with("Accept-Encoding", encoding);
        let mut fanout = Fanout::open(room, request, &script, viewers, BATCH).await?;
        let Reading { cpu_us, bytes, .. } = fanout.measure().await?;
        fanout.crowd.leave().await;
        bench.report.add(subject, "gzip: wire per message, batches of 20", bytes, "bytes", &[Beats(PLAIN, 2.5)]);
        let work = format!("gzip: CPU per delivery, {} viewers", count(viewers));
        bench.report.add(subject, &work, cpu_us, "µs", &[Within(PLAIN, 1.0)]);
    }
    Ok(())
}

/// Counts all the process's write calls, so the poll and the wake-ups between threads add a few to each batch.
pub async fn syscalls(bench: &Bench) -> Result<()> {
    const STRACE: &str = "/usr/bin/strace";
    if !bench.has_tool("the count of system calls, which needs strace", STRACE, "apt-get install strace") {
        return Ok(());
    }
    let script = script(bench, BATCH).await?;
    let viewers = bench.viewers() / 10;
    let folder = bench.scratch()?;
    let room = LiveRoom::start(bench, bench.scratch()?, "").await?;
    let request = room.stream();
    let mut fanout = Fanout::open(room, request, &script, viewers, BATCH).await?;

    let summary = folder.path().join("summary");
    let mut command = Command::new(STRACE);
    command.args(["-f", "-c", "-U", "calls,name", "-e", "trace=write,writev,sendto,sendmsg,sendmmsg", "-o"]);
    command.arg(&summary).args(["-p", &fanout.relay.process().id.to_string()]).stderr(Stdio::piped());
    let mut strace = Process::spawn(&mut command)?;
    let mut said = BufReader::new(strace.child.stderr.take().context("no pipe")?).lines();
    let first = said.next_line().await?.unwrap_or_default();
    if !first.contains("attached") {
        bench.report.note(format!("Skipped the count of system calls: {first}"));
        return Ok(());
    }
    for _ in 0..FEWEST_BATCHES {
        fanout.send_batch().await?;
    }
    strace.end(Signal::INT).await?;
    fanout.crowd.leave().await;

    let summary = fs::read_to_string(summary)?;
    let calls: f64 = summary.lines().find_map(|line| line.strip_suffix("total")).context("no total")?.trim().parse()?;
    let each = calls / (viewers * FEWEST_BATCHES) as f64;
    bench.report.ours("write calls per viewer per batch", each, "calls", &[Under(1.02)]);
    Ok(())
}
