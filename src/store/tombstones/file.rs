//! The copy of a store's tombstones. It lies in the data folder, so that it outlives a restore.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};
use xxhash_rust::xxh3::xxh3_64;

use super::list::Tombstones;
use crate::store::{
    Erasures, Log, RevokedKeyRow, Row, Store, durable,
    rows::{decode_row, encode_row},
};

const RETRY_EVERY: Duration = Duration::from_secs(60);

/// A checksum, and then the tombstones as a row. There is no file until there is a tombstone.
#[derive(Clone, Debug)]
pub struct TombstoneFile(PathBuf);

impl TombstoneFile {
    /// For when the file cannot be read.
    pub const ADVICE: &str = "After a restore, check that no erased person or revoked key is back";

    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("erased-and-revoked"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// A damaged file gives [`io::ErrorKind::InvalidData`].
    pub fn read(&self) -> io::Result<Tombstones> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Tombstones::default()),
            bytes => bytes?,
        };
        let sound = bytes.split_first_chunk().filter(|(checksum, row)| u64::from_le_bytes(**checksum) == xxh3_64(row));
        let tombstones = sound.and_then(|(_, row)| decode_row(row).ok());
        tombstones.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is damaged"))
    }

    /// A folder that takes no file must not hold up an erasure or a revocation, so a failure is only logged.
    pub async fn add(&self, tombstones: Tombstones) {
        let file = self.clone();
        if let Ok(Err(error)) = spawn_blocking(move || file.merge(&tombstones)).await {
            let file = self.0.display();
            tracing::warn!(%error, %file, "cannot note what is erased and revoked, so a restore could undo that");
        }
    }

    /// Adds what other nodes erase and revoke, and what could not be added earlier.
    pub async fn keep_up_with(self, store: Store) {
        let mut erasures = store.row_changes(Erasures::KIND);
        let mut revocations = store.row_changes(RevokedKeyRow::KIND);
        loop {
            if let Ok(tombstones) = Tombstones::of(&store).await {
                self.add(tombstones).await;
            }
            tokio::select! {
                Ok(()) = erasures.changed() => {}
                Ok(()) = revocations.changed() => {}
                () = sleep(RETRY_EVERY) => {}
            }
        }
    }

    /// It writes only if that changes the file. A damaged one is replaced.
    fn merge(&self, tombstones: &Tombstones) -> io::Result<()> {
        static WRITING: Mutex<()> = Mutex::new(());
        let _writing = WRITING.lock();
        let known = match self.read() {
            Err(error) if error.kind() == io::ErrorKind::InvalidData => None,
            known => Some(known?),
        };
        let mut all = known.clone().unwrap_or_default();
        all.merge(tombstones);
        if known.as_ref() == Some(&all) {
            return Ok(());
        }
        let row = encode_row(&all);
        durable::replace(&self.0, [&xxh3_64(&row).to_le_bytes()[..], &row].concat())
    }
}
