//! The file in which `tail` keeps its place between runs.

use std::{
    fs,
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::cli::exit::Exit;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// An event's id. That of a single video is given its `VIDEO:`, so that it is never taken for another's.
    pub after: Option<String>,
    pub epoch: Option<String>,
}

impl Position {
    /// `None` before the first run.
    pub fn read(path: &Path) -> anyhow::Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        if bytes.trim_ascii().is_empty() {
            return Ok(None);
        }
        let position = serde_json::from_slice(&bytes).ok().filter(|position: &Self| position.after.is_some());
        let foreign = || format!("{} holds no position of `chatspool tail`. Name another file", path.display());
        position.map(Some).ok_or_else(|| Exit::Usage.because(foreign()))
    }

    /// A stop at any moment leaves the old position or the new one.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let write = || {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            let mut file = NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
            writeln!(file, "{}", serde_json::to_string(self)?)?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
