//! What the rate limiter costs under a flood.

use std::{
    net::Ipv4Addr,
    time::{Duration, Instant},
};

use anyhow::Result;
use fake_youtube::FakeYoutube;
use tokio::time::sleep;

use crate::{
    bench::Bench,
    flood::{FLOODER, Flood},
    probe::Probe,
    process::{MIB, Process},
    report::{CHATSPOOL, Target::*},
    subjects::{
        chatspool::{LiveRoom, Server},
        nginx::{NGINX, Nginx},
    },
};

const PATH: &str = "/v1/rooms/benchLive00";
const REFUSALS: usize = 100_000;

pub async fn refusal(bench: &Bench) -> Result<()> {
    let mut room = LiveRoom::start(bench, bench.scratch()?, "--limit read=1/1h").await?;
    let mut flood = Flood::connect(room.server.api.address).await?;
    cpu_of_refusal(bench, CHATSPOOL, &room.server.process, &mut flood).await?;

    let mut probe = Probe::join(bench, &mut room).await?;
    let (rate, delay) = probe.during(&mut room, refuse(&mut flood)).await?;
    bench.report.ours("one client floods: refusals", rate, "a second", &[]);
    bench.report.ours("the same: worst delay of another's stream, which misses nothing", delay, "ms", &[]);
    drop(room);

    if let Some(nginx) = Nginx::limiting(bench).await? {
        cpu_of_refusal(bench, NGINX, &nginx.process, &mut Flood::connect(nginx.address).await?).await?;
    }
    Ok(())
}

async fn cpu_of_refusal(bench: &Bench, subject: &'static str, process: &Process, flood: &mut Flood) -> Result<()> {
    flood.send(PATH, 2000, 1, |_| String::new(), |_| true).await?;
    let cpu = process.cpu()?;
    refuse(flood).await?;
    let each = process.cpu_since(&cpu)? * 1e6 / REFUSALS as f64;
    bench.report.add(subject, "CPU of a refused request (429)", each, "µs", &[Within(NGINX, 1.5)]);
    Ok(())
}

/// Returns requests a second.
async fn refuse(flood: &mut Flood) -> Result<f64> {
    let start = Instant::now();
    flood.send(PATH, REFUSALS, 1, |_| String::new(), |head| head.starts_with("http/1.1 429")).await?;
    Ok(REFUSALS as f64 / start.elapsed().as_secs_f64())
}

pub async fn addresses(bench: &Bench) -> Result<()> {
    const GIVEN_BACK_MIB: f64 = 2.0;
    const TWO_SWEEPS: Duration = Duration::from_secs(21);
    let youtube = FakeYoutube::start().await;
    let folder = bench.scratch()?;
    let flags = format!("--trusted-proxy {}", Ipv4Addr::from(FLOODER));
    let Server { process, api } = Server::start(bench, &youtube, folder.path(), &flags).await?;
    let mut flood = Flood::connect(api.address).await?;
    // A malformed id is counted, and then refused without a read of the store, whose cache would grow too.
    let mut send = async |total: usize| {
        let forwarded = |number: usize| format!("X-Forwarded-For: {}\r\n", Ipv4Addr::from(0x0a00_0000 + number as u32));
        flood.send("/v1/rooms/x", total, 50, forwarded, |head| head.contains("x-ratelimit-remaining")).await
    };
    send(1000).await?;
    let before = process.memory()?;
    process.forget_peak()?;
    send(1_000_000).await?;
    let added = (process.peak_memory()? - before) / MIB;
    bench.report.ours("a million forwarded addresses: memory added", added, "MiB", &[Under(32.0)]);

    let kept = || anyhow::Ok((process.memory()? - before) / MIB);
    let start = Instant::now();
    while kept()? >= GIVEN_BACK_MIB && start.elapsed() < TWO_SWEEPS {
        sleep(Duration::from_millis(100)).await;
    }
    bench.report.ours("the same: still held after two sweeps at most", kept()?, "MiB", &[Under(GIVEN_BACK_MIB)]);
    Ok(())
}
