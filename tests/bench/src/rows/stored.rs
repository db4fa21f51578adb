//! A store that holds one large room, for rows to copy.

use std::{
    fs::{self, File},
    path::PathBuf,
    rc::Rc,
};

use anyhow::{Result, ensure};
use fake_youtube::FakeYoutube;
use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    chat,
    lab::{Lab, in_time},
    subjects::chatspool::{STORE_FILE, Server},
};

pub const VIDEO: &str = "benchStored";

pub struct Stored {
    pub dump: PathBuf,
    /// A little under the size, since a repeated ban is stored once.
    pub messages: usize,
    folder: TempDir,
}

impl Stored {
    pub async fn of_size(lab: &Lab, size: usize) -> Result<Rc<Self>> {
        if let Some(stored) = lab.stores.borrow().get(&size) {
            return Ok(stored.clone());
        }
        let (dump, folder, youtube) = (chat::kept_dump(lab, size)?, lab.scratch()?, FakeYoutube::start().await);
        let mut server = Server::start(lab, &youtube, folder.path(), "").await?;
        let messages = in_time("filling a store", server.api.import(VIDEO, &dump)).await?;
        ensure!((size * 99 / 100..=size).contains(&messages), "{messages} of {size} messages were imported");
        server.process.end(Signal::TERM).await?;
        let stored = Rc::new(Self { dump, messages, folder });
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
