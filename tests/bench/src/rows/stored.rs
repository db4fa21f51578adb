//! A store that holds one large room, for rows to copy.

use std::{
    fs::{self, File},
    path::PathBuf,
    rc::Rc,
};

use anyhow::{Context, Result, ensure};
use fake_youtube::FakeYoutube;
use reqwest::Method;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    chat, chat_file, disk,
    lab::{Lab, in_time},
    subjects::chatspool::{STORE_FILE, Server},
};

pub const VIDEO: &str = "benchStored";

pub struct Stored {
    pub dump: PathBuf,
    /// A little under the size, since a repeated ban is stored once.
    pub messages: usize,
    /// The disk that the store takes, straight after the import.
    pub bytes: f64,
    /// A word and an author from the middle of the room, to search for.
    pub rare_word: String,
    pub author_id: String,
    folder: TempDir,
    _inputs: TempDir,
}

impl Stored {
    pub async fn of_size(lab: &Lab, size: usize) -> Result<Rc<Self>> {
        if let Some(stored) = lab.stores.borrow().get(&size) {
            return Ok(stored.clone());
        }
        let inputs = lab.scratch()?;
        let dump = match &lab.options.chat {
            Some(path) => chat_file::first_lines(path, size, inputs.path())?,
            None => chat::kept_dump(lab, size)?,
        };
        let folder = lab.scratch()?;
        let youtube = FakeYoutube::start().await;
        let mut server = Server::start(lab, &youtube, folder.path(), "").await?;
        let messages = in_time("filling a store", server.api.import(VIDEO, &dump)).await?;
        ensure!((size * 99 / 100..=size).contains(&messages), "{messages} of {size} messages were imported");
        let path = format!("/v1/messages?videoId={VIDEO}&after={}&limit=1000", messages / 2);
        let middle = server.api.json(Method::GET, &path).await?;
        let field =
            |name| middle["messages"].as_array().into_iter().flatten().filter_map(move |row| row[name].as_str());
        let rare_word = rare_word(field("message")).context("the chat has no rare word")?.into();
        let author_id = field("authorId").next().context("the chat has no authors")?.into();
        server.process.end(Signal::TERM).await?;
        let bytes = disk::used(folder.path())?;
        let stored = Rc::new(Self { dump, messages, bytes, rare_word, author_id, folder, _inputs: inputs });
        lab.stores.borrow_mut().insert(size, stored.clone());
        Ok(stored)
    }

    /// A data folder of its own. The copy is synced, or the server's first commit would pay for it.
    pub fn copy(&self, lab: &Lab) -> Result<TempDir> {
        let folder = lab.scratch()?;
        let file = folder.path().join(STORE_FILE);
        fs::copy(self.folder.path().join(STORE_FILE), &file)?;
        File::open(file)?.sync_all()?;
        Ok(folder)
    }
}

/// The longest run of ASCII letters and digits that occurs only once.
pub fn rare_word<'a>(texts: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let words: Vec<&str> = texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    let is_single = |word: &&str| words.iter().filter(|other| other.eq_ignore_ascii_case(word)).count() == 1;
    words.iter().copied().filter(is_single).max_by_key(|word| word.len())
}
