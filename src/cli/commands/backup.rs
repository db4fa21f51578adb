//! `chatspool backup`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use reqwest::Method;

use crate::cli::{
    client,
    destination::Destination,
    exit::Exit,
    link::{Connection, Need},
    output,
};

const EXAMPLES: &str = "\
To restore, stop the server and copy the file over chatspool.redb in the data folder.

Examples:
  chatspool backup chat.redb && chatspool check chat.redb
  chatspool backup - | zstd > chat.redb.zst";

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
        let mut size = 0;
        client::run(&self.connection, Need::Store, async |client| {
            let bar = output::progress("{spinner:.cyan} Copying the store {elapsed:.dim}", "Saving");
            let response = client.send(Method::GET, "/v1/backup", None).await?;
            bar.set_length(response.content_length().unwrap_or_default());
            bar.set_style(output::style(output::BYTES_BAR));
            destination.receive(response, &bar).await?;
            size = bar.position();
            Ok(())
        })?;
        destination.finish()?;
        output::aside(format_args!("Backed up {}.", ByteSize(size)));
        Ok(())
    }
}
