//! Stores that are filled once, by the binary under test, for rows to copy.

pub mod live;
mod sample;

use std::{
    fs::{self, File},
    path::PathBuf,
    rc::Rc,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use fake_youtube::FakeYoutube;
use reqwest::Method;
use rustix::process::Signal;
use tempfile::TempDir;

use self::{live::LiveChats, sample::Sample};
use crate::{
    bench::Bench,
    collection::{self, CHANNEL, Collection},
    command, disk,
    probe::Probe,
    process::MIB,
    report::Cost,
    subjects::chatspool::{LiveRoom, STORE_FILE, Server},
};

/// Of [`Layout::Room`].
pub const VIDEO: &str = "benchStored";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    /// All messages are in one room, imported through HTTP.
    Room,
    /// They are in the rooms of one channel, imported from a folder. Another channel was recorded live.
    Channel,
}

pub struct Stored {
    /// Those that were imported. A little under the size, since a repeated ban is stored once.
    pub messages: usize,
    pub rooms: usize,
    pub import: Cost,
    /// The disk that the store takes, without `compact`.
    pub bytes: f64,
    pub sample: Sample,
    pub live: Option<LiveChats>,
    folder: TempDir,
}

impl Stored {
    pub async fn of(bench: &Bench, layout: Layout, size: usize) -> Result<Rc<Self>> {
        if let Some(stored) = bench.stores.borrow().get(&(layout, size)) {
            return Ok(stored.clone());
        }
        let collection = Collection::of_size(bench, size).await?;
        let stored = Rc::new(match layout {
            Layout::Room => Self::room(bench, &collection).await?,
            Layout::Channel => Self::channel(bench, &collection).await?,
        });
        ensure!((size * 99 / 100..=size).contains(&stored.messages), "{} of {size} were imported", stored.messages);
        bench.stores.borrow_mut().insert((layout, size), stored.clone());
        Ok(stored)
    }

    async fn room(bench: &Bench, collection: &Collection) -> Result<Self> {
        let mut live_room = LiveRoom::start(bench, bench.scratch()?, "").await?;
        let api = live_room.server.api.clone();
        let mut probe = Probe::join(bench, &mut live_room).await?;
        let import = async {
            let start = Instant::now();
            let messages = api.import_body(VIDEO, collection.joined()).await?;
            Ok((messages, start.elapsed().as_secs_f64()))
        };
        let ((messages, seconds), delay) = probe.during(&mut live_room, import).await?;
        let import = Cost { seconds, peak_mib: live_room.server.process.peak_memory()? / MIB, delay_ms: Some(delay) };
        let sample = Sample::of(&api, VIDEO, messages / 2).await?;
        live_room.stop(Signal::TERM).await?;
        let folder = live_room.folder;
        Ok(Self { messages, rooms: 1, import, bytes: disk::used(folder.path())?, sample, live: None, folder })
    }

    async fn channel(bench: &Bench, collection: &Collection) -> Result<Self> {
        let folder = bench.scratch()?;
        let youtube = FakeYoutube::start().await;
        let mut import = command::chatspool(bench, &youtube);
        import.arg("import").arg(&collection.folder).arg("--data-dir").arg(folder.path());
        let (import, _) = command::measure(&mut import).await?;

        let mut server = Server::start(bench, &youtube, folder.path(), live::FLAGS).await?;
        let stats = format!("/v1/stats?channel={}", youtube.channel(CHANNEL).id());
        let messages = server.api.json(Method::GET, &stats).await?["messages"].as_u64().context("no count")? as usize;
        let rooms = collection.rooms;
        let sample = Sample::of(&server.api, &collection::video(rooms / 2), 0).await?;
        let live = LiveChats::record(bench, &youtube, &server.api, messages).await?;
        server.process.end(Signal::TERM).await?;
        Ok(Self { messages, rooms, import, bytes: disk::used(folder.path())?, sample, live: Some(live), folder })
    }

    pub fn file(&self) -> PathBuf {
        self.folder.path().join(STORE_FILE)
    }

    /// A data folder of its own. The copy is synced, or the server's first commit would pay for it.
    pub fn copy(&self, bench: &Bench) -> Result<TempDir> {
        let folder = bench.scratch()?;
        let file = folder.path().join(STORE_FILE);
        fs::copy(self.file(), &file)?;
        File::open(file)?.sync_all()?;
        Ok(folder)
    }

    /// Also for counting writes: the kernel caches a copied file in large pieces, and counts a whole piece as written
    /// for any change in it.
    pub fn uncached_copy(&self, bench: &Bench) -> Result<TempDir> {
        let folder = self.copy(bench)?;
        disk::evict(folder.path())?;
        Ok(folder)
    }
}
