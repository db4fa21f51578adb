//! The file in which `tail` keeps its place between runs.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::Path,
};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::{cli::exit::Exit, store::durable};

/// A disk writes this much whole or not at all.
const SECTOR: usize = 512;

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

    /// A stop or a power cut at any moment leaves this position or an earlier one.
    pub fn write(&self, path: &Path) -> anyhow::Result<()> {
        let json = serde_json::to_string(self)?;
        write_line(path, &json).with_context(|| format!("cannot write {}", path.display()))
    }
}

/// A sync for each batch of chat would be slow, and wear flash. So a file that is long enough is overwritten in place,
/// which needs none.
fn write_line(path: &Path, line: &str) -> io::Result<()> {
    let len = fs::metadata(path).map_or(0, |file| file.len() as usize);
    if line.len() < len
        && len <= SECTOR
        && let Ok(mut file) = File::options().write(true).open(path)
    {
        return file.write_all(format!("{line:<0$}\n", len - 1).as_bytes());
    }
    durable::replace(path, format!("{line}\n"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_position_of_any_length_is_read_back_and_only_a_longer_one_replaces_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("place.json");
        let write = |cursor: u64| {
            let position = Position { after: Some(format!("aaaaaaaaaaa:{cursor}")), epoch: None };
            position.write(&path).unwrap();
            assert!(Position::read(&path).unwrap() == Some(position), "{cursor}");
            path.metadata().unwrap().ino()
        };
        let file = write(100);
        assert_eq!([write(9), write(999)], [file, file]);
        assert_ne!(write(1000), file);
    }
}
