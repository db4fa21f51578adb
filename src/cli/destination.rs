//! Where a download goes. A file is written whole or not at all.

use std::{
    fs::{File, Permissions},
    io::{self, IsTerminal},
    os::{fd::AsFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use anyhow::Context;
use indicatif::ProgressBar;
use reqwest::Response;
use tempfile::{NamedTempFile, TempPath};
use tokio::io::AsyncWriteExt;

use super::{
    client::next_chunk,
    compression::Compression,
    exit::Exit,
    link::Connection,
    location::{Location, as_invoker},
    output,
};
use crate::{
    folder::is_locked,
    store::durable::{IfExists, persist},
};

pub struct Destination {
    /// `None` for standard output, of which no copy may be kept: its reader would never see it end.
    file: Option<File>,
    /// The name that the file has, and the one that it gets once it is whole.
    names: Option<(TempPath, PathBuf)>,
    compression: Option<Compression>,
}

impl Destination {
    /// `-` is standard output. A new file gets `mode`, less the umask.
    pub fn open(path: &Path, mode: u32, connection: &Connection) -> anyhow::Result<Self> {
        if path == "-" {
            return Ok(Self { file: None, names: None, compression: None });
        }
        let cannot_write = || format!("cannot write {}", path.display());
        let existing = path.metadata().ok();
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Self {
                file: Some(File::create(path).with_context(cannot_write)?),
                names: None,
                compression: None,
            });
        }
        let path = path.canonicalize().or_else(|_| std::path::absolute(path)).with_context(cannot_write)?;
        let store = Location::find(&connection.folder)
            .ok()
            .and_then(|location| location.folder.store_file().canonicalize().ok());
        if store.as_ref() == Some(&path) || is_locked(&path) {
            return Err(Exit::Usage.because(format!("{} is a store in use. Name another file", path.display())));
        }
        let folder = path.parent().unwrap_or(&path);
        folder.metadata().with_context(cannot_write)?;
        let permissions = existing.map_or(Permissions::from_mode(mode), |existing| existing.permissions());
        let mut unfinished = tempfile::Builder::new();
        unfinished.prefix(".chatspool-").suffix(".part").permissions(permissions);
        // The kind alone, as the error itself names a file that the user never asked for.
        let made = unfinished.tempfile_in(folder).map_err(|error| io::Error::from(error.kind()));
        let (file, name) = made.with_context(cannot_write)?.into_parts();
        Ok(Self { file: Some(file), names: Some((name, path)), compression: None })
    }

    /// Applies to what it receives.
    pub fn with_compression(mut self, compression: Option<Compression>) -> Self {
        self.compression = compression;
        self
    }

    fn handle(&self) -> io::Result<File> {
        self.file.as_ref().map_or_else(|| io::stdout().as_fd().try_clone_to_owned().map(File::from), File::try_clone)
    }

    /// The empty file that `finish` gives its name, unless this is a pipe or a device.
    pub fn new_file(&self) -> io::Result<Option<File>> {
        self.names.as_ref().map(|_| self.handle()).transpose()
    }

    pub fn is_terminal(&self) -> bool {
        self.handle().is_ok_and(|file| file.is_terminal())
    }

    pub fn is_file(&self) -> bool {
        self.handle().and_then(|file| file.metadata()).is_ok_and(|file| file.is_file())
    }

    pub async fn receive(&self, mut response: Response, bar: &ProgressBar) -> anyhow::Result<()> {
        let mut file = tokio::fs::File::from_std(self.handle()?);
        let mut encoder = self.compression.map(Compression::encoder).transpose()?;
        while let Some(mut chunk) = next_chunk(&mut response).await? {
            bar.inc(chunk.len() as u64);
            if let Some(encoder) = &mut encoder {
                chunk = encoder.push(&chunk)?.into();
            }
            file.write_all(&chunk).await.map_err(output::write_failure)?;
        }
        if let Some(encoder) = encoder {
            file.write_all(&encoder.finish()?).await.map_err(output::write_failure)?;
        }
        file.flush().await.map_err(output::write_failure)
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        let Some((file, (unfinished, path))) = self.file.take().zip(self.names.take()) else { return Ok(()) };
        let put_in_place = || {
            file.sync_all()?;
            persist(NamedTempFile::from_parts(file, unfinished), &path, IfExists::Replace).map(drop)
        };
        put_in_place().with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Drop for Destination {
    /// Removes an unfinished file, also while root acts as the store's owner.
    fn drop(&mut self) {
        as_invoker(|| drop(self.names.take()));
    }
}
