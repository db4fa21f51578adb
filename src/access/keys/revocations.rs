//! Which keys have been revoked. It lies beside the store, so that a restore brings none of them back.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::store::KeyRow;

/// A folder with an empty file for each, named by the hash of its token.
#[derive(Clone, Debug)]
pub struct Revocations(PathBuf);

impl Revocations {
    pub fn in_folder(folder: &Path) -> Self {
        Self(folder.join("revoked-keys"))
    }

    pub(super) fn contains(&self, key: &KeyRow) -> bool {
        self.file_of(key).exists()
    }

    pub(super) fn add(&self, key: &KeyRow) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        File::create(self.file_of(key))?;
        File::open(&self.0)?.sync_all()
    }

    fn file_of(&self, key: &KeyRow) -> PathBuf {
        self.0.join(BASE64_URL_SAFE_NO_PAD.encode(key.token_sha256))
    }
}
