//! A folder of downloaded chats of one channel. Every stored room is made from these files.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    iter,
    path::{Path, PathBuf},
};

use anyhow::Result;
use fake_youtube::FakeYoutube;
use futures_util::stream;
use reqwest::Body;
use serde_json::json;

use crate::{bench::Bench, chat, chat_file};

pub const CHANNEL: &str = "@bench";
const MESSAGES_IN_ROOM: usize = 20_000;
const FEWEST_ROOMS: usize = 5;

pub struct Collection {
    pub folder: PathBuf,
    pub rooms: usize,
}

pub fn video(room: usize) -> String {
    format!("bench{room:06}")
}

fn chat_path(folder: &Path, room: usize) -> PathBuf {
    folder.join(format!("{}.json.zst", video(room)))
}

impl Collection {
    /// It is kept for later runs, since making it takes as long as importing it.
    pub async fn of_size(bench: &Bench, size: usize) -> Result<Self> {
        let source = match &bench.options.chat {
            Some(path) => format!("{}-{}", path.file_name().unwrap_or_default().display(), path.metadata()?.len()),
            None => format!("seed-{}-{}", bench.options.seed, bench.options.newcomers),
        };
        let folder = bench.folder.join(format!("{source}-{size}"));
        let collection = Self { folder, rooms: (size / MESSAGES_IN_ROOM).max(FEWEST_ROOMS) };
        if !collection.folder.exists() {
            eprintln!("writing {}", collection.folder.display());
            let mut partial = bench.scratch()?;
            let channel = FakeYoutube::start().await.channel(CHANNEL);
            collection.write(bench, size, channel.id(), partial.path())?;
            fs::rename(partial.path(), &collection.folder)?;
            partial.disable_cleanup(true);
        }
        Ok(collection)
    }

    fn write(&self, bench: &Bench, size: usize, channel_id: &str, folder: &Path) -> Result<()> {
        let mut given = bench.options.chat.as_deref().map(chat_file::open).transpose()?;
        let mut made_up = chat::generator(bench, 0).enumerate();
        for room in 0..self.rooms {
            let video = video(room);
            let length = size * (room + 1) / self.rooms - size * room / self.rooms;
            let mut file = zstd::Encoder::new(File::create(chat_path(folder, room))?, 1)?;
            let mut lines = BufWriter::with_capacity(1 << 20, &mut file);
            match &mut given {
                Some(chat) => chat_file::copy_lines(chat, length, &video, &mut lines)?,
                None => chat::write_dump_lines(made_up.by_ref().take(length), &mut lines)?,
            }
            lines.flush()?;
            drop(lines);
            // Or the kernel would be writing it back during a measurement.
            file.finish()?.sync_all()?;
            let info = json!({"id": video, "title": format!("Stream {video}"), "channel_id": channel_id});
            fs::write(folder.join(format!("{video}.info.json")), info.to_string())?;
        }
        Ok(())
    }

    /// All its chat, as one file that is not compressed.
    pub fn joined(&self) -> Body {
        let paths: Vec<_> = (0..self.rooms).map(|room| chat_path(&self.folder, room)).collect();
        let mut paths = paths.into_iter();
        let mut file: Box<dyn Read + Send> = Box::new(io::empty());
        let mut read = move || -> io::Result<Option<Vec<u8>>> {
            let mut chunk = Vec::with_capacity(256 << 10);
            while (&mut file).take(256 << 10).read_to_end(&mut chunk)? == 0 {
                let Some(path) = paths.next() else { return Ok(None) };
                file = Box::new(zstd::Decoder::new(File::open(path)?)?);
            }
            Ok(Some(chunk))
        };
        Body::wrap_stream(stream::iter(iter::from_fn(move || read().transpose())))
    }
}
