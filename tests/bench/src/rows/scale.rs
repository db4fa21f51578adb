//! Each route on a large room, while a viewer watches another room live.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fake_youtube::{DEFAULT_CHANNEL, State};
use reqwest::Method;
use rustix::process::Signal;
use serde_json::Value;
use tokio::time::sleep;

use super::stored::{Stored, VIDEO};
use crate::{
    chat, disk,
    lab::Lab,
    process::MIB,
    report::{
        CHATSPOOL, Cost,
        Target::{self, *},
        count, quantile,
    },
    subjects::chatspool::{Api, LiveRoom},
    viewer::{Message, Viewer},
    witness::Witness,
};

/// Smaller rooms are over too soon for the targets to say anything.
pub const JUDGED_FROM: usize = 1_000_000;
pub const MEMORY_TARGET: Target = Under(64.0);
/// The length of the replay that a room is repaired from. The room lacks all of it.
const RECOVERED: usize = 10_000;
const PAGES: usize = 100;

#[derive(Clone, Copy)]
pub enum Job {
    CatchUp,
    Types,
    Channel,
    Pages,
    Search,
    Activity,
    Export(&'static str),
    Backup,
    Delete,
    Import,
    Repair,
}

pub async fn start(lab: &Lab) -> Result<()> {
    for &size in &lab.options.sizes {
        let mut room = LiveRoom::start(lab, Stored::of_size(lab, size).await?.copy(lab)?, "").await?;
        // A store that has been written to, as any has that crashes.
        Witness::join(lab, &mut room).await?;
        for (name, signal) in [("recovery after SIGKILL", Signal::KILL), ("start-up", Signal::TERM)] {
            room.stop(signal).await?;
            disk::evict(room.folder.path())?;
            let start = Instant::now();
            room.start_again(lab).await?;
            room.server.api.json(Method::GET, &format!("/v1/rooms/{VIDEO}")).await?;
            let (seconds, peak_mib) = (start.elapsed().as_secs_f64(), room.server.process.peak_memory()? / MIB);
            lab.report.job(name, size, Cost { seconds, peak_mib, delay_ms: None });
            if size >= JUDGED_FROM && signal == Signal::KILL {
                let work = format!("read for opening after SIGKILL, cold, {} stored", count(size));
                lab.report.ours(&work, room.server.process.bytes_read()? / 1e6, "MB", &[Under(10.0)]);
            }
        }
    }
    Ok(())
}

/// Each job gets a new server, so that its peak memory is its own.
pub async fn run(lab: &Lab, jobs: &[Job]) -> Result<()> {
    for &size in &lab.options.sizes {
        let stored = Stored::of_size(lab, size).await?;
        for &job in jobs {
            let folder = if let Job::Import = job { lab.scratch()? } else { stored.copy(lab)? };
            let mut room = LiveRoom::start(lab, folder, "").await?;
            if let Job::Repair = job {
                room.youtube.add(VIDEO, State::Replay).post_all(chat::items(lab).take(RECOVERED));
            }
            let (mut witness, api) = (Witness::join(lab, &mut room).await?, room.server.api.clone());
            let (seconds, delay) = witness.during(&mut room, job.time(&api, &stored)).await?;
            let cost = Cost { seconds, peak_mib: room.server.process.peak_memory()? / MIB, delay_ms: Some(delay) };
            if size >= JUDGED_FROM {
                job.judge(lab, size, &cost);
            }
            lab.report.job(&job.name(), size, cost);
        }
    }
    Ok(())
}

impl Job {
    fn name(self) -> String {
        match self {
            Self::CatchUp => "catching up".into(),
            Self::Types => "`types=superchat` stream".into(),
            Self::Channel => "`channel` stream".into(),
            Self::Pages => format!("a page, p99 of {PAGES} depths"),
            Self::Search => "search with no match".into(),
            Self::Activity => "activity".into(),
            Self::Export(format) => format!("export as {format}"),
            Self::Backup => "backup".into(),
            Self::Delete => "delete".into(),
            Self::Import => "import".into(),
            Self::Repair => format!("repair of {} messages", count(RECOVERED)),
        }
    }

    fn judge(self, lab: &Lab, size: usize, cost: &Cost) {
        let work = format!("{}, {} stored", self.name(), count(size));
        match self {
            Self::Pages => lab.report.ours(&work, cost.seconds * 1e3, "ms", &[Under(2.0)]),
            Self::CatchUp | Self::Export(_) | Self::Import | Self::Repair => {
                lab.report.ours(&work, cost.peak_mib, "MiB", &[MEMORY_TARGET]);
            }
            _ => {}
        }
    }

    /// Does the job, checks its result, and returns its seconds.
    pub async fn time(self, api: &Api, stored: &Stored) -> Result<f64> {
        let (room, messages) = (format!("/v1/rooms/{VIDEO}"), stored.messages);
        let whole_stream = async |query: String| {
            // A channel's stream goes on into the live room.
            let check = |message: Message| if message.index < messages { message.check_cursor() } else { Ok(()) };
            Viewer::open(&api.stream(&query)).await?.read(messages, check).await
        };
        let mut start = Instant::now();
        match self {
            Self::CatchUp => whole_stream(format!("videoId={VIDEO}&after=0")).await?,
            Self::Channel => whole_stream(format!("channel={DEFAULT_CHANNEL}&after={VIDEO}:0")).await?,
            Self::Types => {
                let newest = format!("/v1/messages?videoId={VIDEO}&types=superchat&limit=1");
                let newest = api.json(Method::GET, &newest);
                let last = newest.await?["messages"][0]["cursor"].as_u64().context("no Super Chat")? as usize;
                start = Instant::now();
                super_chats(api, last).await?;
            }
            Self::Pages => return quantile(pages(api, messages).await?, 0.99).context("no pages"),
            Self::Search => search_for_nothing(api, "").await?,
            Self::Activity => {
                let activity = api.json(Method::GET, &format!("{room}/activity")).await?;
                let buckets = activity["buckets"].as_array().context("no buckets")?;
                let counted: u64 = buckets.iter().filter_map(|bucket| bucket["messages"].as_u64()).sum();
                ensure!(counted as usize > messages * 9 / 10, "the activity counts {counted} of {messages}");
            }
            Self::Export(format) => {
                let (_, lines) = api.download(&format!("{room}/export?format={format}")).await?;
                ensure!(lines >= messages * 99 / 100, "the export has {lines} lines for {messages} messages");
            }
            Self::Backup => {
                let (bytes, _) = api.download("/v1/backup").await?;
                ensure!(bytes > messages * 10, "the backup has {bytes} bytes for {messages} messages");
            }
            Self::Delete => {
                let answer = api.json(Method::DELETE, &room).await?;
                ensure!(answer["removed"] == messages, "deleting {messages} messages gave {answer}");
            }
            Self::Import => {
                let added = api.import(VIDEO, &stored.dump).await?;
                ensure!(added == messages, "the import added {added} of {messages}");
            }
            Self::Repair => {
                api.json(Method::PUT, &format!("/v1/follows/{VIDEO}")).await?;
                while api.json(Method::GET, &room).await?["coverage"] != "replay" {
                    sleep(Duration::from_millis(20)).await;
                }
                let repaired = api.json(Method::GET, &room).await?;
                ensure!(repaired["messages"] == messages + RECOVERED, "the repair left {repaired}");
            }
        }
        Ok(start.elapsed().as_secs_f64())
    }
}

/// A search from each end of a store that is not in the page cache.
pub async fn cold_search(lab: &Lab) -> Result<()> {
    const FORWARD: &str = "forward";
    let size = lab.largest_size()?;
    let mut room = LiveRoom::start(lab, Stored::of_size(lab, size).await?.copy(lab)?, "").await?;
    for (subject, direction) in [(CHATSPOOL, ""), (FORWARD, "&after=0")] {
        room.stop(Signal::TERM).await?;
        disk::evict(room.folder.path())?;
        room.start_again(lab).await?;
        let start = Instant::now();
        search_for_nothing(&room.server.api, direction).await?;
        let work = format!("a backward search with a cold cache, {} stored", count(size));
        lab.report.add(subject, &work, start.elapsed().as_secs_f64() * 1e3, "ms", &[Within(FORWARD, 1.5)]);
    }
    Ok(())
}

async fn search_for_nothing(api: &Api, direction: &str) -> Result<()> {
    let found = api.count_messages(&format!("videoId={VIDEO}&q=Said+Nobody{direction}")).await?;
    ensure!(found == 0, "the search found {found} messages");
    Ok(())
}

async fn super_chats(api: &Api, last: usize) -> Result<()> {
    let mut viewer = Viewer::open(&api.stream(&format!("videoId={VIDEO}&after=0&types=superchat"))).await?;
    let mut reached = 0;
    while reached < last {
        let check = |message: Message| {
            let is_next = message.cursor()? > reached && message.data.starts_with(br#"{"type":"superchat""#);
            ensure!(is_next, "a wrong message came after {reached}");
            reached = message.cursor()?;
            Ok(())
        };
        viewer.read_some(check).await?;
    }
    Ok(())
}

/// The seconds of a page at each of a hundred depths.
pub async fn pages(api: &Api, messages: usize) -> Result<Vec<f64>> {
    let mut seconds = Vec::new();
    for after in (0..PAGES).map(|step| messages * step / PAGES) {
        let start = Instant::now();
        let page = api.text(&format!("/v1/messages?videoId={VIDEO}&after={after}")).await?;
        seconds.push(start.elapsed().as_secs_f64());
        let page: Value = serde_json::from_str(&page)?;
        ensure!(page["messages"][0]["cursor"] == after + 1, "the page after {after} starts elsewhere");
    }
    Ok(seconds)
}
