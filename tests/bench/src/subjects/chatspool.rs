//! The binary under test, fed by the fake YouTube.

use std::{
    fs::{self, File},
    io::Write,
    net::{Ipv4Addr, SocketAddr},
    ops::Range,
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use fake_youtube::{Action, Endpoint, FakeYoutube, Gate, Video};
use reqwest::{Body, Client, Method, RequestBuilder, Response};
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio_util::io::ReaderStream;

use super::{Relay, first_connection, free_address};
use crate::{bench::Bench, chat::Script, process::Process, report::CHATSPOOL, viewer::Request};

pub const STORE_FILE: &str = "chatspool.redb";
/// All viewers come from one address.
pub const EXEMPT: &str = "--exempt 127.0.0.1";
/// The bench sets the pace, and not the upstream budget.
pub const UNPACED: &str = "--poll-interval 10ms --upstream-rate 100000/1s";
/// Lets the bench be many clients; see [`Api::stranger`].
pub const PROXIED: &str = "--trusted-proxy 127.0.0.1";
pub const TOKEN: &str = "the-admin-token-of-the-benchmark";
const LIVE_VIDEO: &str = "benchLive00";

pub struct Server {
    pub process: Process,
    pub api: Api,
}

impl Server {
    /// Returns once `/healthz` answers.
    pub async fn start(bench: &Bench, youtube: &FakeYoutube, folder: &Path, flags: &str) -> Result<Self> {
        let address = free_address()?;
        let log = folder.join("log");
        let api = Api { client: bench.client.clone(), address, stranger: None };
        let mut command = bench.pinned(&bench.options.binary);
        command.args(["serve", "--listen", &address.to_string(), "--upstream-url", &youtube.url()]);
        command.arg("--data-dir").arg(folder).args(flags.split_whitespace());
        let mut process = Process::spawn(command.env("CHATSPOOL_ADMIN_TOKEN", TOKEN).stderr(File::create(&log)?))?;
        first_connection(&mut process, address).await.with_context(|| fs::read_to_string(log).unwrap_or_default())?;
        api.problems().await?;
        Ok(Self { process, api })
    }
}

/// A client, which is the admin at first.
#[derive(Clone)]
pub struct Api {
    client: Client,
    pub address: SocketAddr,
    stranger: Option<Ipv4Addr>,
}

impl Api {
    /// A client with no token and a forwarded address of its own. The server must be [`PROXIED`].
    pub fn stranger(&self, number: u8) -> Self {
        Self { stranger: Some(Ipv4Addr::new(192, 0, 2, number)), ..self.clone() }
    }

    /// It carries no token.
    pub fn stream(&self, query: &str) -> Request {
        let request = Request::new(self.address, &format!("/v1/stream?{query}"));
        match self.stranger {
            Some(address) => request.with("X-Forwarded-For", &address.to_string()),
            None => request,
        }
    }

    pub fn admins_stream(&self, query: &str) -> Request {
        self.stream(query).with("Authorization", &format!("Bearer {TOKEN}"))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("http://{}{path}", self.address));
        match self.stranger {
            Some(address) => request.header("X-Forwarded-For", address.to_string()),
            None => request.bearer_auth(TOKEN),
        }
    }

    /// What `/healthz` reports, whatever its status.
    pub async fn problems(&self) -> Result<Vec<String>> {
        let health = self.request(Method::GET, "/healthz").send().await?.bytes().await?;
        let health: Value = serde_json::from_slice(&health)?;
        let problems = health["problems"].as_array().into_iter().flatten();
        let names: Vec<String> = problems.filter_map(Value::as_str).map(String::from).collect();
        ensure!(names.is_empty() == (health["status"] == "ok"), "/healthz gave {health}");
        Ok(names)
    }

    pub async fn json(&self, method: Method, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&send(self.request(method, path)).await?.bytes().await?)?)
    }

    /// Reads a download to its end, and counts its bytes and lines.
    pub async fn download(&self, path: &str) -> Result<(usize, usize)> {
        // The server closes a stream's connection, so it must not be used again.
        let mut response = send(self.request(Method::GET, path).header("connection", "close")).await?;
        let mut bytes = 0;
        let mut lines = 0;
        while let Some(chunk) = response.chunk().await? {
            bytes += chunk.len();
            lines += memchr::memchr_iter(b'\n', &chunk).count();
        }
        Ok((bytes, lines))
    }

    pub async fn text(&self, path: &str) -> Result<String> {
        Ok(send(self.request(Method::GET, path)).await?.text().await?)
    }

    pub async fn put(&self, path: &str, body: &Value) -> Result<()> {
        let request = self.request(Method::PUT, path).header("content-type", "application/json");
        send(request.body(body.to_string())).await.map(drop)
    }

    /// Since the server started.
    pub async fn commits(&self) -> Result<u64> {
        let metrics = self.text("/metrics").await?;
        let count = metrics.lines().find_map(|line| line.strip_prefix("chatspool_commit_seconds_count "));
        Ok(count.context("/metrics does not count commits")?.parse()?)
    }

    /// Writes a room's `jsonl` export to a file.
    pub async fn export(&self, video: &str, path: &Path) -> Result<()> {
        let mut response = send(self.request(Method::GET, &format!("/v1/rooms/{video}/export"))).await?;
        let mut file = File::create(path)?;
        while let Some(chunk) = response.chunk().await? {
            file.write_all(&chunk)?;
        }
        Ok(file.sync_all()?)
    }

    pub async fn count_messages(&self, query: &str) -> Result<usize> {
        let mut found = 0;
        let count = |_: &Value| {
            found += 1;
            Ok(())
        };
        self.for_each_message(query, count).await?;
        Ok(found)
    }

    /// Follows `next` from this query of `/v1/messages` to the end.
    pub async fn for_each_message(&self, query: &str, mut visit: impl FnMut(&Value) -> Result<()>) -> Result<()> {
        let mut next = Some(format!("/v1/messages?limit=1000&{query}"));
        while let Some(path) = next {
            let page = self.json(Method::GET, &path).await?;
            page["messages"].as_array().context("a page has no messages")?.iter().try_for_each(&mut visit)?;
            next = page["next"].as_str().map(String::from);
        }
        Ok(())
    }

    /// Returns how many messages were added.
    pub async fn import(&self, video: &str, dump: &Path) -> Result<usize> {
        let body = Body::wrap_stream(ReaderStream::with_capacity(tokio::fs::File::open(dump).await?, 256 << 10));
        self.import_body(video, body).await
    }

    pub async fn import_body(&self, video: &str, body: Body) -> Result<usize> {
        let response = send(self.request(Method::POST, &format!("/v1/rooms/{video}/import")).body(body)).await?;
        let report: Value = serde_json::from_slice(&response.bytes().await?)?;
        ensure!(report["unreadable"] == 0, "the import said {report}");
        Ok(report["added"].as_u64().context("the import gave no count")? as usize)
    }
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let response = request.send().await?;
    if !response.status().is_success() {
        bail!("{} gave {}", response.url().clone(), response.text().await?);
    }
    Ok(response)
}

/// A server with one live video. Each poll is held until there is a batch, so the moment of the answer is known.
pub struct LiveRoom {
    pub server: Server,
    pub youtube: FakeYoutube,
    video: Video,
    gate: Option<Gate>,
    flags: String,
    pub folder: TempDir,
}

impl LiveRoom {
    pub async fn start(bench: &Bench, folder: TempDir, flags: &str) -> Result<Self> {
        let youtube = FakeYoutube::start().await;
        let video = youtube.live(LIVE_VIDEO);
        let flags = format!("{EXEMPT} {UNPACED} {flags}");
        let server = Server::start(bench, &youtube, folder.path(), &flags).await?;
        Ok(Self { server, youtube, video, gate: None, flags, folder })
    }

    pub async fn stop(&mut self, signal: Signal) -> Result<()> {
        self.server.process.end(signal).await?;
        self.gate = None;
        Ok(())
    }

    pub async fn start_again(&mut self, bench: &Bench) -> Result<()> {
        self.server = Server::start(bench, &self.youtube, self.folder.path(), &self.flags).await?;
        Ok(())
    }

    /// Leaves the live video for one that has no messages yet.
    pub fn change_video(&mut self, id: &str) {
        self.video = self.youtube.live(id);
        self.gate = None;
    }

    /// The room must have a viewer, or there is no poll to answer.
    pub async fn post(&mut self, actions: impl IntoIterator<Item = Action>) -> Result<()> {
        self.ready().await?;
        self.video.post_all(actions);
        // Dropping the old gate answers the poll that it holds.
        self.gate = Some(self.video.hold(Endpoint::LiveChat));
        Ok(())
    }
}

impl Relay for LiveRoom {
    const NAME: &str = CHATSPOOL;

    fn process(&self) -> &Process {
        &self.server.process
    }

    fn stream(&self) -> Request {
        self.server.api.stream(&format!("videoId={}&after=0", self.video.id()))
    }

    async fn ready(&mut self) -> Result<()> {
        self.gate.get_or_insert_with(|| self.video.hold(Endpoint::LiveChat)).wait_held(1).await;
        Ok(())
    }

    async fn publish(&mut self, script: &Script, batch: Range<usize>) -> Result<()> {
        self.post(script.actions[batch].iter().cloned()).await
    }
}
