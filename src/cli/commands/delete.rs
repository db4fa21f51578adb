//! `chatspool delete`.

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
use crate::{
    archive::{RoomInfo, text::inert},
    model::VideoId,
};

const EXAMPLES: &str = "\
This cannot be undone. It asks first on a terminal, and not in a script.

Example:
  chatspool delete VIDEO && chatspool compact";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Delete {
    /// Links or ids
    #[arg(required = true, value_name = "VIDEO")]
    videos: Vec<VideoId>,

    /// Do not ask
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct Deleted {
    removed: u64,
}

impl Delete {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Store, async |client| {
            exit::for_each(&self.videos, async |video| self.delete(client, *video).await).await
        })
    }

    async fn delete(&self, client: &Client<'_>, video: VideoId) -> anyhow::Result<()> {
        let path = format!("/v1/rooms/{video}");
        if !self.yes && prompt::is_possible() && !confirm(client.get(&path).await?).await? {
            return Err(Exit::Failed.because("not deleted"));
        }
        let _spinner = output::progress("{spinner:.cyan} {prefix}", format_args!("Deleting {video}"));
        let Deleted { removed } = client::json(client.send(Method::DELETE, &path, None).await?).await?;
        output::note(format_args!("{video}: {} deleted", count(removed, "message")));
        Ok(())
    }
}

async fn confirm(room: RoomInfo) -> anyhow::Result<bool> {
    let title = room.title.map(|title| format!(" ({})", inert(&title))).unwrap_or_default();
    prompt::confirm(&format!("Delete {} of {}{title}?", count(room.messages, "message"), room.video_id)).await
}
