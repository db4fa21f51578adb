//! Erasing people and revoking keys again, in a store that no server has open.

use std::{sync::Arc, time::Duration};

use crate::{
    cli::output,
    folder::Folder,
    store::{self, Eraser, FileDisk, Pacing, Store, TombstoneFile, Tombstones},
};

/// All that a data folder knows of, by its file and by its store. A restore is often the cure for damage, so what
/// cannot be read does not stop it.
pub fn known_in(folder: &Folder, store: Option<Arc<FileDisk>>) -> Tombstones {
    let file = folder.tombstone_file();
    let mut known = file.read().unwrap_or_else(|error| {
        output::warn(format_args!("cannot read {}: {error}. {}", file.path().display(), TombstoneFile::ADVICE));
        Tombstones::default()
    });
    if let Some(Ok(stored)) = store.map(|disk| store::tombstones_in(disk)) {
        known.merge(&stored);
    }
    known
}

/// Gives the store those of `known` that it lacks, and finishes any erasure that was cut short.
pub fn reapply(disk: Arc<FileDisk>, known: &Tombstones) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let store = Store::open(disk, Pacing { poll_interval: Duration::from_secs(1), min_free_space: 0 })?;
    runtime.block_on(async {
        let reapply = async {
            store::reapply(&store, known).await?;
            Eraser::new(store.clone()).resume().await
        };
        let outcome = reapply.await;
        store.close().await;
        Ok(outcome?)
    })
}
