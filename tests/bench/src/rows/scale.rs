//! Each route on a large room, while a viewer watches another room live.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fake_youtube::DEFAULT_CHANNEL;
use reqwest::Method;
use rustix::process::Signal;

use super::stored::{Stored, VIDEO};
use crate::{
    lab::Lab,
    process::MIB,
    report::{Cost, Target::*, count, quantile},
    subjects::chatspool::{Api, LiveRoom},
    viewer::{Message, Viewer},
    witness::Witness,
};

/// Smaller rooms are over too soon for the targets to say anything.
const JUDGED_FROM: usize = 1_000_000;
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
}

pub async fn start(lab: &Lab) -> Result<()> {
    for &size in &lab.options.sizes {
        let mut room = LiveRoom::start(lab, Stored::of_size(lab, size).await?.copy(lab)?, "").await?;
        // A store that has been written to, as any has that crashes.
        Witness::join(lab, &mut room).await?;
        for (name, signal) in [("recovery after SIGKILL", Signal::KILL), ("start-up", Signal::TERM)] {
            room.stop(signal).await?;
            let start = Instant::now();
            room.start_again(lab).await?;
            room.server.api.json(Method::GET, &format!("/v1/rooms/{VIDEO}")).await?;
            let (seconds, peak_mib) = (start.elapsed().as_secs_f64(), room.server.process.peak_memory()? / MIB);
            lab.report.job(name, size, Cost { seconds, peak_mib, delay_ms: None });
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
        }
    }

    fn judge(self, lab: &Lab, size: usize, cost: &Cost) {
        let work = format!("{}, {} stored", self.name(), count(size));
        match self {
            Self::CatchUp | Self::Search => {
                lab.report.ours(&work, size as f64 / cost.seconds, "messages a second", &[AtLeast(1e6)]);
            }
            Self::Pages => lab.report.ours(&work, cost.seconds * 1e3, "ms", &[Under(5.0)]),
            Self::Export(_) | Self::Import => lab.report.ours(&work, cost.peak_mib, "MiB", &[Under(64.0)]),
            _ => {}
        }
    }

    /// Does the job, checks its result, and returns its seconds.
    async fn time(self, api: &Api, stored: &Stored) -> Result<f64> {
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
            Self::Search => {
                let mut next = Some(format!("/v1/messages?videoId={VIDEO}&q=Said+Nobody"));
                while let Some(path) = next {
                    let page = api.json(Method::GET, &path).await?;
                    ensure!(page["messages"].as_array().is_some_and(Vec::is_empty), "the search gave {page}");
                    next = page["next"].as_str().map(String::from);
                }
            }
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
                ensure!(bytes > messages * 20, "the backup has {bytes} bytes for {messages} messages");
            }
            Self::Delete => {
                let answer = api.json(Method::DELETE, &room).await?;
                ensure!(answer["removed"] == messages, "deleting {messages} messages gave {answer}");
            }
            Self::Import => {
                let added = api.import(VIDEO, &stored.dump).await?;
                ensure!(added == messages, "the import added {added} of {messages}");
            }
        }
        Ok(start.elapsed().as_secs_f64())
    }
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
        let page = api.json(Method::GET, &format!("/v1/messages?videoId={VIDEO}&after={after}")).await?;
        seconds.push(start.elapsed().as_secs_f64());
        ensure!(page["messages"][0]["cursor"] == after + 1, "the page after {after} starts elsewhere");
    }
    Ok(seconds)
}
