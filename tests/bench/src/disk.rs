//! A data folder as the disk sees it.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::Path,
};

use anyhow::Result;
use rustix::fs::{Advice, fadvise};

/// The bytes allocated to its files. The store is sparse, so its length says little.
pub fn used(folder: &Path) -> Result<f64> {
    fs::read_dir(folder)?.map(|entry| Ok((entry?.metadata()?.blocks() * 512) as f64)).sum()
}

/// Takes its files out of the page cache.
pub fn evict(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            let file = File::open(entry.path())?;
            file.sync_all()?;
            fadvise(&file, 0, None, Advice::DontNeed)?;
        }
    }
    Ok(())
}
