//! `chatspool fetch`.

mod catalogue;
mod video;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use crate::cli::{
    client::{self, Client},
    exit::{self, Exit},
    link::{Connection, Need},
    output,
};
use crate::{
    config::Upstream,
    model::{Catalogue, VideoId},
};

const EXAMPLES: &str = "\
A download that is interrupted carries on where it stopped, and one that is complete is not repeated.

Examples:
  chatspool fetch VIDEO && chatspool export VIDEO -o chat.csv
  chatspool fetch @channel --since 2026-01-01
  chatspool fetch 'https://www.youtube.com/playlist?list=PL…'
  xargs chatspool fetch < videos.txt";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fetch {
    /// Finished streams, channels and playlists: links, ids or @handles
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,

    /// Of channels and playlists, only streams from this day in UTC on (2026-02-17), or from a time ago (30d)
    #[arg(long, value_name = "DATE")]
    since: Option<String>,

    /// Print one JSON object for each video, channel or playlist that is named
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,

    #[command(flatten)]
    upstream: Upstream,
}

impl Fetch {
    pub fn run(self) -> anyhow::Result<()> {
        let names: Vec<&str> = self.targets.iter().map(|name| name.trim()).collect();
        if self.since.is_some() && names.iter().all(|name| name.parse::<VideoId>().is_ok()) {
            return Err(
                Exit::Usage.because("--since chooses among the streams of a channel or playlist, and none is named")
            );
        }
        client::run(&self.connection, Need::Fetch(&self.upstream), async |client| {
            let mut place = 0;
            exit::for_each(&names, async |name| {
                place += 1;
                let tally = if names.len() > 1 { format!("[{place}/{}] ", names.len()) } else { String::new() };
                // A link to a video within a playlist means the video.
                match (name.parse(), name.parse()) {
                    (Ok(video), _) => self.fetch_video(client, name, video, &tally).await,
                    (_, Ok(catalogue)) => self.fetch_catalogue(client, name, catalogue, &tally).await,
                    _ => {
                        let advice =
                            "that is not a YouTube video, channel or playlist. Give a link, an id or an @handle";
                        self.print::<()>(name, Err(Exit::Usage.because(advice))).await
                    }
                }
            })
            .await
        })
    }

    async fn fetch_video(&self, client: &Client<'_>, name: &str, video: VideoId, tally: &str) -> anyhow::Result<()> {
        let room = self.print(name, video::fetch(client, video, self.upstream.upstream_patience, tally).await).await?;
        let messages = output::count(room.messages, "message");
        if !room.complete {
            return Err(Exit::Partial.because(format!("{messages} stored, but that may not be the whole chat")));
        }
        let title = room.title.map(|title| format!(" · {title}")).unwrap_or_default();
        output::note(format_args!("{}: {messages}, complete{title}", room.video_id));
        Ok(())
    }

    async fn fetch_catalogue(
        &self,
        client: &Client<'_>,
        name: &str,
        catalogue: Catalogue,
        tally: &str,
    ) -> anyhow::Result<()> {
        let outcome =
            catalogue::fetch(client, &catalogue, self.since.as_deref(), self.upstream.upstream_patience, tally).await;
        catalogue::summarize(&self.print(name, outcome).await?)
    }

    /// Gives the outcome back.
    async fn print<T: Serialize>(&self, name: &str, outcome: anyhow::Result<T>) -> anyhow::Result<T> {
        if self.json {
            let result = match &outcome {
                Ok(result) => json!(result),
                Err(error) => json!({ "input": name, "complete": false, "failure": format!("{error:#}") }),
            };
            // The downloads are the point, and go on when nobody reads about them.
            let _ = output::print(output::as_json_line(&result)).await;
        }
        outcome
    }
}
