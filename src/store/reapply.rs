//! Gives a store the tombstones that it lacks, as after a restore.

use std::io;

use tokio::task::spawn_blocking;

use super::{Eraser, KeyRow, Log, RevokedKeyRow, RowAction, RowChange, Store, StoreError, TombstoneFile, Tombstones};

/// If this fails, the store may still hold an erased person's messages or a revoked key, and must not be served.
pub async fn reapply_file(store: &Store, file: TombstoneFile) -> Result<(), StoreError> {
    let path = file.path().to_owned();
    let known = match spawn_blocking(move || file.read()).await.map_err(|_| StoreError::Closed)? {
        // No later start would know more.
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            tracing::error!("cannot read {}: {error}. {}", path.display(), TombstoneFile::ADVICE);
            return Ok(());
        }
        known => known?,
    };
    match reapply(store, &known).await {
        // What cannot be read is not served either.
        Err(StoreError::Damaged(_)) if known.lacking_in(&Tombstones::of(store).await?).is_empty() => Ok(()),
        outcome => outcome,
    }
}

pub async fn reapply(store: &Store, known: &Tombstones) -> Result<(), StoreError> {
    if known.is_empty() {
        return Ok(());
    }
    let Tombstones { people, keys } = known.lacking_in(&Tombstones::of(store).await?);
    if !keys.is_empty() {
        tracing::warn!(keys = keys.len(), "the store is from before a revocation, so that is made again");
        let mut changes: Vec<_> = keys.iter().map(|name| RowChange::put(name, &RevokedKeyRow)).collect();
        for (name, key) in <dyn Log>::rows::<KeyRow>(store).await? {
            if keys.contains(&RevokedKeyRow::name_for(&key)) {
                changes.push(RowChange::new::<KeyRow>(&name, RowAction::Delete));
            }
        }
        store.change_rows(changes).await?;
    }
    if !people.is_empty() {
        tracing::warn!(people = people.count(), "the store is from before an erasure, so that is made again");
        Eraser::new(store.clone()).erase_again(&people).await?;
    }
    Ok(())
}
