//! A second copy of the list of erased people. It lies in the data folder, so that it outlives a restore.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64;

use super::list::Erasures;
use crate::store::{
    StoreError,
    durable::{IfExists, persist},
    rows::encode_row,
};

/// A checksum, and then the list as the store has it. There is no file until someone is erased.
#[derive(Clone, Debug)]
pub struct ErasureFile(PathBuf);

impl ErasureFile {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("erased-people"))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn read(&self) -> Result<Erasures, StoreError> {
        let bytes = match fs::read(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Erasures::default()),
            bytes => bytes?,
        };
        match bytes.split_first_chunk() {
            Some((checksum, row)) if u64::from_le_bytes(*checksum) == xxh3_64(row) => Erasures::decode(Some(row)),
            _ => Err(StoreError::damaged("its copy of the list of erased people has a wrong checksum")),
        }
    }

    /// Whole or not at all, and only if that changes it. A damaged file is replaced.
    pub fn add(&self, people: &Erasures) -> Result<(), StoreError> {
        let known = match self.read() {
            Err(StoreError::Damaged(_)) => None,
            known => Some(known?),
        };
        let mut all = known.clone().unwrap_or_default();
        all.merge(people);
        if known.as_ref() == Some(&all) {
            return Ok(());
        }
        let row = encode_row(&all);
        let folder = std::path::absolute(&self.0)?.with_file_name("");
        let mut new = NamedTempFile::new_in(&folder)?;
        new.write_all(&xxh3_64(&row).to_le_bytes())?;
        new.write_all(&row)?;
        new.as_file().sync_all()?;
        persist(new, &self.0, IfExists::Replace)?;
        Ok(())
    }
}
