//! A restored store with a server on it, and how each kind of job is measured there.

use std::{
    ops::RangeInclusive,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use fake_youtube::{FakeYoutube, State};
use reqwest::Method;
use rustix::process::Signal;
use tempfile::TempDir;

use super::{
    downloader_file,
    table::{Expect, Job, Work},
    work::{self, RECOVERED},
};
use crate::{
    bench::Bench,
    chat,
    collection::{self, CHANNEL},
    command, disk,
    probe::Probe,
    process::MIB,
    report::{Cost, Target::Under, count},
    stored::{Stored, VIDEO, live},
    subjects::{
        chatspool::{LiveRoom, STORE_FILE, TOKEN},
        nodes::Database,
    },
};

const MOST_MERGED: usize = 100;
const BACKFILL: usize = 50;
/// The fake makes replay pages more slowly than chatspool reads them, so a longer replay would only time the fake.
const LONGEST_REPLAY: usize = 50_000;
const COPY: &str = "benchCopy00";

pub struct Restored<'a> {
    bench: &'a Bench,
    stored: &'a Stored,
    is_file: bool,
    /// Its server is stopped between jobs, so that each job's peak memory is its own.
    live_room: LiveRoom,
    starts: usize,
}

impl<'a> Restored<'a> {
    pub async fn restore(bench: &'a Bench, stored: &'a Stored, database: Option<&Database>) -> Result<(Self, Cost)> {
        let folder = bench.scratch()?;
        let flags = database.map(Database::flag).unwrap_or_default();
        let youtube = FakeYoutube::start().await;
        let mut restore = command::chatspool(bench, &youtube);
        restore.arg("restore").arg(stored.file()).arg("--data-dir").arg(folder.path()).args(flags.split_whitespace());
        let (cost, _) = command::measure(&mut restore).await?;
        let mut live_room = LiveRoom::start(bench, folder, &flags).await?;
        live_room.stop(Signal::TERM).await?;
        Ok((Self { bench, stored, is_file: database.is_none(), live_room, starts: 0 }, cost))
    }

    /// `None` if the job is not for this kind of store.
    pub async fn measure(&mut self, job: &Job) -> Result<Option<Cost>> {
        let folder = self.bench.scratch()?;
        let expected = self.expected(job.expect);
        let (cost, found) = match job.work {
            Work::FileCommand(_) if !self.is_file => return Ok(None),
            Work::Command(line) | Work::FileCommand(line) => self.command(line, &folder).await?,
            Work::StartAfter(signal) => self.start_after(signal).await?,
            Work::ImportDownloaded => self.import_downloaded(&folder).await?,
            Work::Fetch => {
                let length = self.stored.messages.min(LONGEST_REPLAY);
                self.live_room.youtube.add("benchReplay", State::Replay).post_all(chat::items(self.bench).take(length));
                self.command("fetch benchReplay", &folder).await?
            }
            work => self.request(work, *expected.start(), &folder).await?,
        };
        ensure!(expected.contains(&found), "it counted {found}, and not {expected:?}");
        Ok(Some(cost))
    }

    fn expected(&self, expect: Expect) -> RangeInclusive<usize> {
        let Stored { messages, rooms, live, .. } = self.stored;
        let merged = MOST_MERGED.min(*rooms);
        let live_messages = live.as_ref().map_or(0, |live| live.messages);
        let least = match expect {
            Expect::Nothing => return 0..=0,
            Expect::Success => 0,
            Expect::Something => 1,
            Expect::Whole => messages * 98 / 100,
            Expect::Videos => messages * merged / rooms * 999 / 1000,
            Expect::Backfill => BACKFILL * merged,
            Expect::Live => live_messages,
            Expect::LiveText => live_messages * 9 / 10,
        };
        least..=usize::MAX
    }

    /// Puts in what the table's names stand for.
    fn fill(&self, text: &str, folder: &Path) -> String {
        let Stored { sample, rooms, live, .. } = self.stored;
        let videos: Vec<_> = (0..MOST_MERGED.min(*rooms)).map(collection::video).collect();
        let youtube = &self.live_room.youtube;
        text.replace("{video}", &sample.video)
            .replace("{word}", &sample.rare_word)
            .replace("{author}", &sample.author_id)
            .replace("{channel}", youtube.channel(CHANNEL).id())
            .replace("{videos}", &videos.join(","))
            .replace("{live}", youtube.channel(live::CHANNEL).id())
            .replace("{live_videos}", &live.as_ref().map(|live| live.videos.join(" ")).unwrap_or_default())
            .replace("{last_text}", live::LAST_TEXT)
            .replace("{file}", &self.live_room.folder.path().join(STORE_FILE).to_string_lossy())
            .replace("{folder}", &folder.to_string_lossy())
    }

    /// Starts a server, on which a viewer watches a new live room.
    async fn start(&mut self) -> Result<Probe> {
        self.starts += 1;
        self.live_room.change_video(&format!("benchSeen{:02}", self.starts));
        self.live_room.start_again(self.bench).await?;
        Probe::join(self.bench, &mut self.live_room).await
    }

    /// Gives the server's peak memory.
    async fn stop(&mut self) -> Result<f64> {
        let peak = self.live_room.server.process.peak_memory()?;
        self.live_room.stop(Signal::TERM).await?;
        Ok(peak / MIB)
    }

    async fn request(&mut self, work: Work, least: usize, folder: &TempDir) -> Result<(Cost, usize)> {
        if let Work::Repair = work {
            self.live_room.youtube.add(VIDEO, State::Replay).post_all(chat::items(self.bench).take(RECOVERED));
        }
        let target = self.fill(work.target(), folder.path());
        let mut probe = self.start().await?;
        let api = self.live_room.server.api.clone();
        let request = work::request(work, &target, least, &api, self.stored);
        let ((seconds, found), delay) = probe.during(&mut self.live_room, request).await?;
        Ok((Cost { seconds, peak_mib: self.stop().await?, delay_ms: Some(delay) }, found))
    }

    /// Through a node, the memory is the node's or the command's, whichever is more.
    async fn command(&mut self, line: &str, folder: &TempDir) -> Result<(Cost, usize)> {
        let mut command = command::chatspool(self.bench, &self.live_room.youtube);
        command.args(self.fill(line, folder.path()).split_whitespace());
        command.env("CHATSPOOL_DATA_DIR", self.live_room.folder.path());
        if self.is_file {
            return command::measure(&mut command).await;
        }
        let mut probe = self.start().await?;
        let server = format!("http://{}", self.live_room.server.api.address);
        command.env("CHATSPOOL_SERVER", server).env("CHATSPOOL_TOKEN", TOKEN);
        let ((cost, lines), delay) = probe.during(&mut self.live_room, command::measure(&mut command)).await?;
        Ok((Cost { peak_mib: cost.peak_mib.max(self.stop().await?), delay_ms: Some(delay), ..cost }, lines))
    }

    async fn start_after(&mut self, signal: Signal) -> Result<(Cost, usize)> {
        // A store that has been written to, as any has that crashes.
        self.start().await?;
        self.live_room.stop(signal).await?;
        disk::evict(self.live_room.folder.path())?;
        let start = Instant::now();
        self.live_room.start_again(self.bench).await?;
        let messages = self.messages_in(VIDEO).await?;
        let seconds = start.elapsed().as_secs_f64();
        if self.is_file && signal == Signal::KILL {
            let work = format!("read for opening after SIGKILL, cold, {} stored", count(messages));
            self.bench.report.ours(&work, self.live_room.server.process.bytes_read()? / 1e6, "MB", &[Under(10.0)]);
        }
        if !self.is_file && signal == Signal::KILL {
            // Until the dead node's lease expires it is dealt work, which would hold up the next jobs for a second.
            tokio::time::sleep(Duration::from_secs(6)).await;
        }
        Ok((Cost { seconds, peak_mib: self.stop().await?, delay_ms: None }, messages))
    }

    /// The file has the room's own messages, and goes into another room.
    async fn import_downloaded(&mut self, folder: &TempDir) -> Result<(Cost, usize)> {
        self.start().await?;
        downloader_file::write(&self.live_room.server.api, VIDEO, &folder.path().join("chat.jsonl.gz")).await?;
        self.stop().await?;
        let (cost, _) = self.command(&format!("import {COPY} {{folder}}/chat.jsonl.gz"), folder).await?;
        self.start().await?;
        let messages = self.messages_in(COPY).await?;
        self.stop().await?;
        Ok((cost, messages))
    }

    async fn messages_in(&self, video: &str) -> Result<usize> {
        let room = self.live_room.server.api.json(Method::GET, &format!("/v1/rooms/{video}")).await?;
        Ok(room["messages"].as_u64().context("a room has no count")? as usize)
    }
}
