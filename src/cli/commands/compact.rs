//! `chatspool compact`.

use std::{os::unix::fs::MetadataExt, path::Path, sync::Arc, time::Duration};

use anyhow::Context;
use bytesize::ByteSize;
use clap::Args;

use crate::cli::{output, place::Place};
use crate::{
    config::DataDir,
    store::{self, Eraser, FileDisk, Pacing, Store},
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
        let place = Place::find(&self.folder)?;
        let _as_owner = place.act_as_owner()?;
        let (disk, path) = (place.take_store(true)?, place.folder.store_file());
        // The file is sparse, so its length says little.
        let size = || path.metadata().map(|file| ByteSize(file.blocks() * 512));
        let (before, spinner) = (size()?, output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Compacting"));
        compact(disk, &path).with_context(|| format!("cannot compact the store {}", path.display()))?;
        drop(spinner);
        output::note(format_args!("Compacted from {before} to {}.", size()?));
        Ok(())
    }
}

fn compact(disk: Arc<FileDisk>, path: &Path) -> anyhow::Result<()> {
    let erasures = store::erasures_in(disk.clone())?;
    let has_erased = !erasures.is_empty();
    if !erasures.unfinished().is_empty() {
        finish_erasures(disk.clone())?;
    }
    store::compact(disk.clone())?;
    if has_erased {
        store::rewrite(disk, path).context("erased text may still be in its free space")?;
    }
    Ok(())
}

fn finish_erasures(disk: Arc<FileDisk>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let store = Store::open(disk, Pacing { poll_interval: Duration::from_secs(1), min_free_space: 0 })?;
    runtime.block_on(async {
        let resumed = Eraser::new(store.clone()).resume().await;
        store.close().await;
        Ok(resumed?)
    })
}
