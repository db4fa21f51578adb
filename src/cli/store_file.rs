//! Opens a backup or a store that a command names.

use std::{fs::File, io::Read, path::Path, sync::Arc};

use anyhow::ensure;

use crate::{record::Packing, store::FileDisk};

pub fn open(path: &Path) -> anyhow::Result<Arc<FileDisk>> {
    // The store would call a compressed backup damaged.
    if path.is_file() {
        let mut magic = Vec::new();
        File::open(path)?.take(Packing::MAGIC_BYTES).read_to_end(&mut magic)?;
        ensure!(Packing::of(&magic).is_none(), "it is compressed; unpack it first");
    }
    Ok(FileDisk::open(path, false)?)
}
