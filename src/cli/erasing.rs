//! Erasing from a store that no server has open.

use std::{sync::Arc, time::Duration};

use crate::{
    cli::output,
    folder::Folder,
    store::{self, Eraser, Erasures, FileDisk, Pacing, Store},
};

/// Everyone whom a data folder knows to be erased, by its list and by its store. A restore is often the cure for
/// damage, so what cannot be read does not stop it.
pub fn known_in(folder: &Folder, store: Option<Arc<FileDisk>>) -> Erasures {
    let file = folder.erasure_file();
    let mut known = file.read().unwrap_or_else(|error| {
        output::warn(format_args!("cannot read {}: {error}", file.path().display()));
        Erasures::default()
    });
    if let Some(Ok(stored)) = store.map(|disk| store::erasures_in(disk)) {
        known.merge(&stored);
    }
    known
}

/// Erases those of `known` whom the store has not, and finishes any erasure that was cut short.
pub fn catch_up(disk: Arc<FileDisk>, known: &Erasures) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let store = Store::open(disk, Pacing { poll_interval: Duration::from_secs(1), min_free_space: 0 })?;
    let eraser = Eraser::new(store.clone());
    runtime.block_on(async {
        let erase = async {
            eraser.catch_up_with(known).await?;
            eraser.resume().await
        };
        let outcome = erase.await;
        store.close().await;
        Ok(outcome?)
    })
}
