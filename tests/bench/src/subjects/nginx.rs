//! nginx, as a rate limiter and with Nchan.

use std::{fs, io::Write, net::SocketAddr, ops::Range, process::Stdio, time::Duration};

use anyhow::Result;
use tempfile::TempDir;
use tokio::{
    io::{self, AsyncWriteExt},
    net::{TcpStream, tcp::OwnedWriteHalf},
    time::sleep,
};

use super::{Relay, first_connection, free_address};
use crate::{bench::Bench, chat::Script, process::Process, viewer::Request};

pub const NGINX: &str = "nginx";
pub const NCHAN: &str = "Nchan";
const PROGRAM: &str = "/usr/sbin/nginx";
const MODULE: &str = "/usr/lib/nginx/modules/ngx_nchan_module.so";
const REDIS: &str = "/usr/bin/redis-server";
const INSTALL: &str = "apt-get install nginx libnginx-mod-nchan";

const LIMITED: &str = "location / { limit_req zone=clients; limit_req_status 429; empty_gif; }";
const CHANNEL: &str = "
    nchan_channel_id room;
    nchan_message_buffer_length 1000;
    location = /publish { nchan_publisher http; }
    location = /stream {
        nchan_subscriber eventsource;
        nchan_subscriber_first_message oldest;
        nchan_eventsource_event message;
    }";

pub struct Nginx {
    pub process: Process,
    pub address: SocketAddr,
    _folder: TempDir,
}

impl Nginx {
    pub async fn limiting(bench: &Bench) -> Result<Option<Self>> {
        if !bench.has_peer(NGINX, PROGRAM, INSTALL) {
            return Ok(None);
        }
        Ok(Some(Self::start(bench, "", LIMITED).await?.0))
    }

    async fn start(bench: &Bench, modules: &str, locations: &str) -> Result<(Self, TcpStream)> {
        let folder = bench.scratch()?;
        let address = free_address()?;
        let config = include_str!("nginx.conf")
            .replace("{connections}", &(bench.viewers() * 5 / 4 + 100).to_string())
            .replace("{address}", &address.to_string())
            .replace("{locations}", locations);
        fs::write(folder.path().join("nginx.conf"), [modules, &config].concat())?;
        let mut command = bench.pinned(PROGRAM);
        let mut process = Process::spawn(command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path()))?;
        let tcp = first_connection(&mut process, address).await?;
        Ok((Self { process, address, _folder: folder }, tcp))
    }
}

pub struct Nchan {
    nginx: Nginx,
    publisher: OwnedWriteHalf,
    /// A second node, and Redis.
    others: Option<(Nginx, Process)>,
}

impl Nchan {
    pub async fn start(bench: &Bench) -> Result<Option<Self>> {
        if !bench.has_peer(NCHAN, MODULE, INSTALL) {
            return Ok(None);
        }
        Ok(Some(Self::start_with(bench, CHANNEL).await?))
    }

    /// Redis keeps nothing on disk.
    pub async fn on_redis(bench: &Bench) -> Result<Option<Self>> {
        if !bench.has_peer(NCHAN, MODULE, INSTALL) || !bench.has_peer("Redis", REDIS, "apt-get install redis-server") {
            return Ok(None);
        }
        let address = free_address()?;
        let mut command = bench.pinned(REDIS);
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
        let mut redis = Process::spawn(command.stdout(Stdio::null()))?;
        first_connection(&mut redis, address).await?;
        let locations = format!("nchan_redis_url redis://{address}; nchan_use_redis on; {CHANNEL}");
        let second = Self::start_with(bench, &locations).await?.nginx;
        let first = Self::start_with(bench, &locations).await?;
        // Nchan connects to Redis in the background, and gives no sign of it.
        sleep(Duration::from_secs(2)).await;
        Ok(Some(Self { others: Some((second, redis)), ..first }))
    }

    async fn start_with(bench: &Bench, locations: &str) -> Result<Self> {
        let (nginx, tcp) = Nginx::start(bench, &format!("load_module {MODULE};\n"), locations).await?;
        // The viewers show whether a message was taken.
        let (mut answers, publisher) = tcp.into_split();
        tokio::spawn(async move { io::copy(&mut answers, &mut io::sink()).await });
        Ok(Self { nginx, publisher, others: None })
    }
}

impl Relay for Nchan {
    const NAME: &str = NCHAN;

    fn process(&self) -> &Process {
        &self.nginx.process
    }

    fn stream(&self) -> Request {
        Request::new(self.nginx.address, "/stream")
    }

    fn other_processes(&self) -> Vec<&Process> {
        self.others.iter().flat_map(|(second, redis)| [&second.process, redis]).collect()
    }

    fn other_stream(&self) -> Request {
        Request::new(self.others.as_ref().map_or(self.nginx.address, |(second, _)| second.address), "/stream")
    }

    /// One request for each event, pipelined so that Nchan never waits for the publisher.
    async fn publish(&mut self, script: &Script, batch: Range<usize>) -> Result<()> {
        let mut requests = Vec::new();
        for payload in &script.payloads[batch] {
            let length = payload.len();
            write!(requests, "POST /publish HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{payload}")?;
        }
        Ok(self.publisher.write_all(&requests).await?)
    }
}
