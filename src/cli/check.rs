//! `chatspool check`.

use std::fs::File;

use anyhow::{Context, ensure};
use clap::Args;

use crate::{
    app::cannot_open,
    config::DataDir,
    folder::Folder,
    store::{self, FILE_NAME, FileDisk, StoreError},
};

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    folder: DataDir,
}

impl Check {
    pub fn run(self) -> anyhow::Result<()> {
        let folder = Folder(self.folder.path()?);
        let disk = File::open(folder.0.join(FILE_NAME)).map_err(StoreError::from).and_then(FileDisk::lock);
        let report = disk.and_then(|disk| store::check(disk, |_, _| {})).with_context(|| cannot_open(&folder))?;
        report.problems.iter().for_each(|problem| println!("{problem}"));
        ensure!(report.problems.is_empty(), "the store is damaged; restore a backup");
        println!("ok: {} rooms, {} messages", report.rooms, report.messages);
        Ok(())
    }
}
