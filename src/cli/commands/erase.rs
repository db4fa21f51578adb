//! `chatspool erase`.

use clap::Args;
use reqwest::Method;
use serde::Deserialize;

use crate::cli::{
    client::{self, Client},
    exit::{self, Exit},
    link::{Connection, Need},
    output::{self, count},
    prompt,
};
use crate::model::AuthorId;

const EXAMPLES: &str = "\
This cannot be undone. It asks first on a terminal, and not in a script. Their text stays in the free space of the
store's file until `chatspool compact`, and in earlier backups and exports for good.

Example:
  chatspool search --author @ann --json --limit 1    Find their authorId
  chatspool erase UCxxxxxxxxxxxxxxxxxxxxxx";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Erase {
    /// The authorId of their messages, or a link to their channel with that id in it
    #[arg(required = true, value_name = "AUTHOR_ID")]
    authors: Vec<AuthorId>,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct Erased {
    erased: u64,
    rooms: u64,
}

impl Erase {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Store, async |client| {
            exit::for_each(&self.authors, async |author| self.erase(client, author).await).await
        })
    }

    async fn erase(&self, client: &Client<'_>, author: &AuthorId) -> anyhow::Result<()> {
        let question = format!("Erase all that {author} has written, in every room?");
        if !self.yes && prompt::is_possible() && !prompt::confirm(&question).await? {
            return Err(Exit::Failed.because("not erased"));
        }
        let _spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", format_args!("Erasing {author}"));
        let path = format!("/v1/authors/{}", client::escaped(author));
        let Erased { erased, rooms } = client::json(client.send(Method::DELETE, &path, None).await?).await?;
        match erased {
            0 => output::note(format_args!("{author}: no stored message has this author id, so none was erased")),
            _ => {
                output::note(format_args!("{author}: {} erased in {}", count(erased, "message"), count(rooms, "room")))
            }
        }
        Ok(())
    }
}
