//! `chatspool search`.

use anyhow::Context;
use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cli::{
    chat,
    client::{self, with_query},
    filters::Filters,
    link::{Connection, Need},
    output::{self, DIM},
};
use crate::model::VideoId;

const EXAMPLES: &str = "\
Examples:
  chatspool search 'good morning'                  In every stored chat, oldest first
  chatspool search --author @ada --video VIDEO     All that one person said in one stream
  chatspool search --types superchat --since 7d    This week's paid messages";

#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Search {
    /// Text to find anywhere in a message, in any letter case
    text: Option<String>,

    /// Only this video's chat, by link or id
    #[arg(long, short, value_name = "VIDEO", allow_hyphen_values = true)]
    video: Option<VideoId>,

    #[command(flatten)]
    filters: Filters,

    /// Stop after this many messages
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,

    /// Print one JSON object for each message
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Deserialize)]
struct Page {
    messages: Vec<Box<RawValue>>,
    next: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Origin {
    video_id: VideoId,
}

impl Search {
    pub fn run(self) -> anyhow::Result<()> {
        let most = self.limit.unwrap_or(usize::MAX);
        let own = [
            ("q", self.text.clone()),
            ("videoId", self.video.map(|video| video.to_string())),
            ("after", Some("0".into())),
            ("limit", Some(most.min(1000).to_string())),
        ];
        let mut next = Some(with_query("/v1/messages", own.into_iter().chain(self.filters.parameters())));
        client::run(&self.connection, Need::Store, async |client| {
            let mut shown = 0;
            while let Some(path) = next.take().filter(|_| shown < most) {
                let mut page: Page = client.get(&path).await?;
                page.messages.truncate(most - shown);
                let text = page.messages.iter().map(|row| self.line(row.get())).collect::<Result<String, _>>();
                output::print(text.context("cannot read a message")?).await?;
                shown += page.messages.len();
                next = page.next;
            }
            if shown == 0 {
                output::aside("No message matches.");
            }
            Ok(())
        })
    }

    fn line(&self, row: &str) -> serde_json::Result<String> {
        if self.json {
            return Ok(output::json_line(row));
        }
        let line = chat::line(row, "%F %H:%M:%S")?;
        Ok(match self.video {
            Some(_) => line,
            None => format!("{} {line}", output::paint(DIM, serde_json::from_str::<Origin>(row)?.video_id)),
        })
    }
}
