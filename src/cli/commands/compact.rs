//! `chatspool compact`.

use std::{path::Path, sync::Arc};

use anyhow::Context;
use bytesize::ByteSize;
use clap::Args;

use crate::{
    cli::{location::Location, output, tombstones},
    config::DataDir,
    store::{self, FileDisk, Tombstones},
};

const EXAMPLES: &str = "\
The store reuses the space of removed messages by itself, so this is for making the file smaller. After
`chatspool erase` it also leaves none of the erased text in the file, for which it needs room for a copy.

Example:
  sudo systemctl stop chatspool && sudo chatspool compact; sudo systemctl start chatspool";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Compact {
    #[command(flatten)]
    folder: DataDir,
}

impl Compact {
    pub fn run(self) -> anyhow::Result<()> {
        let location = Location::find(&self.folder)?;
        let _as_owner = location.act_as_owner()?;
        let disk = location.take_store(true)?;
        let path = location.folder.store_file();
        let size = || path.metadata().map(|file| ByteSize(FileDisk::space_taken(&file)));
        let before = size()?;
        let spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Compacting");
        let known = tombstones::known_in(&location.folder, None);
        compact(disk, &path, &known).with_context(|| format!("cannot compact the store {}", path.display()))?;
        drop(spinner);
        output::note(format_args!("Compacted from {before} to {}.", size()?));
        Ok(())
    }
}

fn compact(disk: Arc<FileDisk>, path: &Path, known: &Tombstones) -> anyhow::Result<()> {
    let stored = store::tombstones_in(disk.clone())?;
    let has_erased = !stored.people.is_empty() || !known.people.is_empty();
    if !known.lacking_in(&stored).is_empty() || !stored.people.unfinished().is_empty() {
        tombstones::reapply(disk.clone(), known)?;
    }
    store::compact(disk.clone())?;
    if has_erased {
        store::rewrite(disk, path).context("erased text may still be in its free space")?;
    }
    Ok(())
}
