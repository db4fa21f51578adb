//! `chatspool compact`.

use std::os::unix::fs::MetadataExt;

use anyhow::Context;
use bytesize::ByteSize;
use clap::Args;

use crate::cli::{output, place::Place};
use crate::{config::DataDir, store};

const EXAMPLES: &str = "\
The store reuses the space of removed messages by itself, so this is only for making the file smaller.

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
        let place = Place::find(&self.folder)?;
        let _as_owner = place.act_as_owner()?;
        let (disk, path) = (place.take_store(true)?, place.folder.store_file());
        // The file is sparse, so its length says little.
        let size = || path.metadata().map(|file| ByteSize(file.blocks() * 512));
        let (before, spinner) = (size()?, output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Compacting"));
        store::compact(disk).with_context(|| format!("cannot compact the store {}", path.display()))?;
        drop(spinner);
        output::note(format_args!("Compacted from {before} to {}.", size()?));
        Ok(())
    }
}
