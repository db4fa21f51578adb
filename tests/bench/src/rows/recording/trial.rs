//! A server at default settings with a fake of its own, and what loads do with them.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    ops::Range,
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result, bail};
use fake_youtube::{Endpoint, FakeYoutube, State};
use reqwest::{Method, Response};
use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};

use super::{audit::Audit, findings::Findings, speaker::Speaker};
use crate::{
    bench::{Bench, in_time},
    report::count,
    subjects::chatspool::{Api, PROXIED, Server, UNPACED},
};

/// The longest that a live chat may go without a poll, in seconds.
pub const SLOWEST_POLL: f64 = 8.0;
/// Messages a second.
pub const SLOW: f64 = 0.5;
/// The seconds for which messages that no viewer waits for may stay uncommitted.
const COMMIT_DELAY: f64 = 10.0;
const LATENCY: Duration = Duration::from_millis(100);

pub async fn fake() -> FakeYoutube {
    let youtube = FakeYoutube::start().await;
    youtube.set(|site| site.latency = LATENCY);
    youtube
}

pub fn handle(number: usize) -> String {
    format!("@channel{number}")
}

/// Adds channels that have no stream, and gives their handles.
pub fn channels(youtube: &FakeYoutube, numbers: Range<usize>) -> Vec<String> {
    numbers.map(handle).inspect(|handle| drop(youtube.channel(handle))).collect()
}

/// A video on a channel of its own.
pub fn video(youtube: &FakeYoutube, number: usize, state: State) -> Speaker {
    Speaker::new(&youtube.channel(&handle(number)), number, state)
}

pub fn chats(youtube: &FakeYoutube, numbers: Range<usize>, rate: f64) -> Vec<Speaker> {
    numbers.map(|number| video(youtube, number, State::Live)).inspect(|chat| chat.talk(rate)).collect()
}

/// A finished stream with one message on each page, so that reading it takes long.
pub fn long_replay(youtube: &FakeYoutube, number: usize, pages: usize) -> Speaker {
    let replay = video(youtube, number, State::Replay).keeping_all();
    replay.video.set(|video| video.replay_page = 1);
    replay.say(pages);
    replay
}

pub fn follow_flag(targets: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    targets.into_iter().map(|target| format!(" --follow {}", target.as_ref())).collect()
}

pub async fn wait(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds)).await;
}

/// The seconds until `is_done`, or `None` after `patience` seconds.
pub async fn time_until(patience: f64, mut is_done: impl AsyncFnMut() -> Result<bool>) -> Result<Option<f64>> {
    let start = Instant::now();
    while start.elapsed().as_secs_f64() < patience {
        if is_done().await? {
            return Ok(Some(start.elapsed().as_secs_f64()));
        }
        wait(0.5).await;
    }
    Ok(None)
}

/// A data folder in which the admin has made these requests, with no budget to wait for.
pub async fn prepared(bench: &Bench, youtube: &FakeYoutube, method: Method, paths: &[String]) -> Result<TempDir> {
    let folder = bench.scratch()?;
    youtube.set(|site| site.latency = Duration::ZERO);
    let mut server = Server::start(bench, youtube, folder.path(), UNPACED).await?;
    for path in paths {
        server.api.json(method.clone(), path).await?;
    }
    server.process.end(Signal::TERM).await?;
    youtube.set(|site| site.latency = LATENCY);
    Ok(folder)
}

/// A room's stream, or the code of its refusal. Like any good client, it waits out its own rate limits.
pub async fn open_stream(api: &Api, video: &str) -> Result<Result<Response, String>> {
    in_time("opening a stream", async {
        loop {
            let response = api.request(Method::GET, &format!("/v1/stream?videoId={video}")).send().await?;
            if response.status().is_success() {
                return Ok(Ok(response));
            }
            let error: Value = serde_json::from_slice(&response.bytes().await?)?;
            match error["code"].as_str().context("an error has no code")? {
                "RATE_LIMITED" => wait(error["retryAfter"].as_f64().unwrap_or(1.0)).await,
                code => return Ok(Err(code.into())),
            }
        }
    })
    .await
}

pub struct Trial {
    /// The admin's.
    pub api: Api,
    pub started: Instant,
    youtube: FakeYoutube,
    problems: Rc<RefCell<BTreeSet<String>>>,
    tasks: RefCell<JoinSet<()>>,
    _server: Server,
    _folder: TempDir,
}

impl Trial {
    pub async fn start(bench: &Bench, youtube: &FakeYoutube, flags: &str) -> Result<Self> {
        Self::start_in(bench, youtube, bench.scratch()?, flags).await
    }

    pub async fn start_in(bench: &Bench, youtube: &FakeYoutube, folder: TempDir, flags: &str) -> Result<Self> {
        let started = Instant::now();
        let server = Server::start(bench, youtube, folder.path(), &format!("{PROXIED} {flags}")).await?;
        let problems = Rc::<RefCell<BTreeSet<String>>>::default();
        let mut tasks = JoinSet::new();
        tasks.spawn_local(note_problems(server.api.clone(), problems.clone()));
        Ok(Self {
            api: server.api.clone(),
            started,
            youtube: youtube.clone(),
            problems,
            tasks: RefCell::new(tasks),
            _server: server,
            _folder: folder,
        })
    }

    /// Runs until the trial ends.
    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.tasks.borrow_mut().spawn_local(task);
    }

    /// Keeps a stream open, and gives `open` or the code of its refusal.
    pub async fn try_watch(&self, client: &Api, speaker: &Speaker) -> Result<String> {
        Ok(match open_stream(client, speaker.id()).await? {
            Ok(mut stream) => {
                self.spawn(async move { while let Ok(Some(_)) = stream.chunk().await {} });
                "open".into()
            }
            Err(code) => code,
        })
    }

    /// One after another, since each costs two requests and has 15 s for them.
    pub async fn watch(&self, client: &Api, speakers: impl IntoIterator<Item = &Speaker>) -> Result<()> {
        for speaker in speakers {
            let answer = self.try_watch(client, speaker).await?;
            if answer != "open" {
                bail!("{} was refused with {answer}", speaker.id());
            }
        }
        Ok(())
    }

    pub async fn room(&self, speaker: &Speaker) -> Result<Value> {
        self.api.json(Method::GET, &format!("/v1/rooms/{}", speaker.id())).await
    }

    pub async fn count_rooms(&self, speakers: &[Speaker], is_counted: impl Fn(&Value) -> bool) -> Result<usize> {
        let mut rooms = 0;
        for speaker in speakers {
            rooms += usize::from(is_counted(&self.room(speaker).await?));
        }
        Ok(rooms)
    }

    pub async fn follows(&self) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.api.json(Method::GET, "/v1/follows").await?["follows"].take())?)
    }

    pub async fn follows_in(&self, state: &str) -> Result<usize> {
        Ok(self.follows().await?.iter().filter(|follow| follow["state"] == state).count())
    }

    /// How many follows are `queued`, and say why.
    pub async fn follows_queued(&self) -> Result<usize> {
        let follows = self.follows().await?;
        Ok(follows.iter().filter(|follow| follow["state"] == "queued" && !follow["error"].is_null()).count())
    }

    /// All that `/healthz` has reported since the last call.
    pub fn take_problems(&self) -> String {
        listed(self.problems.take())
    }

    /// The longest time in seconds between two polls of one of these chats since then, or from its last until now.
    pub fn longest_poll_wait<'a>(&self, speakers: impl IntoIterator<Item = &'a Speaker>, since: Instant) -> f64 {
        let waits = speakers.into_iter().map(|speaker| {
            let polls = speaker.video.requests(Endpoint::LiveChat);
            longest_wait(polls.iter().map(|poll| poll.at), since)
        });
        waits.fold(0.0, f64::max)
    }

    /// When each channel was checked since the server started, by its id.
    pub fn channel_checks(&self) -> HashMap<String, Vec<Instant>> {
        let mut checks = HashMap::<_, Vec<_>>::new();
        for request in self.youtube.requests(Endpoint::Browse).iter().filter(|request| request.at >= self.started) {
            checks.entry(request.body["browseId"].as_str().unwrap_or_default().into()).or_default().push(request.at);
        }
        checks
    }

    /// Silences the chats, waits for their last messages to be stored, and checks that nothing was lost, late or reported.
    pub async fn expect_whole(&self, findings: &mut Findings, speakers: &[Speaker]) -> Result<()> {
        speakers.iter().for_each(Speaker::stop);
        wait(SLOWEST_POLL + 1.0).await;
        let longest = self.longest_poll_wait(speakers, self.started);
        wait(COMMIT_DELAY).await;
        let audit = Audit::of(&self.api, speakers).await?;
        findings.note("messages stored", count(audit.stored));
        findings.equal("lost", audit.lost, 0);
        findings.equal("repeated or reordered", audit.misplaced, 0);
        findings.equal("gaps", audit.gaps, 0);
        findings.within("longest time between polls", Some(longest), SLOWEST_POLL);
        findings.equal("health problems", self.take_problems(), "none");
        Ok(())
    }
}

/// In seconds, among the waits that ended after `since` or still last. With no time at all, it counts from `since`.
pub fn longest_wait(times: impl IntoIterator<Item = Instant>, since: Instant) -> f64 {
    let times: Vec<Instant> = times.into_iter().chain([Instant::now()]).collect();
    let waits = times.windows(2).filter(|pair| pair[1] > since).map(|pair| pair[1] - pair[0]);
    waits.max().unwrap_or(since.elapsed()).as_secs_f64()
}

pub fn listed(names: impl IntoIterator<Item = String>) -> String {
    let names: Vec<String> = names.into_iter().collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

async fn note_problems(api: Api, seen: Rc<RefCell<BTreeSet<String>>>) {
    loop {
        let problems = api.problems().await.unwrap_or_else(|error| vec![error.to_string()]);
        seen.borrow_mut().extend(problems);
        wait(1.0).await;
    }
}
