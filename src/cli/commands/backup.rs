//! `chatspool backup`.

use std::path::PathBuf;

use anyhow::Context;
use bytesize::ByteSize;
use clap::Args;
use reqwest::Method;

use crate::{
    cli::{
        client,
        destination::Destination,
        exit::Exit,
        interruptible,
        link::{Connection, Need},
        location::Location,
        output,
    },
    store,
};

const EXAMPLES: &str = "\
To go back to a backup, stop the server and run `chatspool restore FILE`.

Examples:
  chatspool backup chat.redb && chatspool check chat.redb
  chatspool backup - | zstd > chat.redb.zst";

const COPYING: &str = "{spinner:.cyan} Copying the store {elapsed:.dim}";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Backup {
    /// The file to write, whole or not at all, or - for standard output
    file: PathBuf,

    #[command(flatten)]
    connection: Connection,
}

impl Backup {
    pub fn run(self) -> anyhow::Result<()> {
        let destination = Destination::open(&self.file, 0o600, &self.connection)?;
        if destination.is_terminal() {
            return Err(Exit::Usage.because("a backup is not text. Name a file, or send it down a pipe"));
        }
        let size = match self.copy_stopped_store(&destination)? {
            Some(size) => size,
            None => self.download(&destination)?,
        };
        destination.finish()?;
        output::hint(format_args!("Backed up {}.", ByteSize(size)));
        Ok(())
    }

    /// Straight into the destination, if no server has the store. That needs no space in the data folder.
    fn copy_stopped_store(&self, destination: &Destination) -> anyhow::Result<Option<u64>> {
        let Some(file) = destination.new_file()?.filter(|_| self.connection.server.is_none()) else { return Ok(None) };
        let location = Location::find(&self.connection.folder)?;
        if location.is_of_a_cluster() {
            return Ok(None);
        }
        let Some(disk) = location.lock_store(false)? else { return Ok(None) };
        let _spinner = output::progress(COPYING, "Saving");
        let size = interruptible::run(move || {
            store::back_up(disk, file.try_clone()?)?;
            Ok(file.metadata()?.len())
        });
        size.map(Some).with_context(|| format!("cannot back up the store {}", location.folder.store_file().display()))
    }

    fn download(&self, destination: &Destination) -> anyhow::Result<u64> {
        let mut size = 0;
        client::run(&self.connection, Need::Store, async |client| {
            let bar = output::progress(COPYING, "Saving");
            let response = client.send(Method::GET, "/v1/backup", None).await?;
            bar.set_length(response.content_length().unwrap_or_default());
            bar.set_style(output::style(output::BYTES_BAR));
            destination.receive(response, &bar).await?;
            size = bar.position();
            Ok(())
        })?;
        Ok(size)
    }
}
