//! `chatspool search`.

use anyhow::Context;
use clap::Args;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    cli::{
        chat,
        client::{self, with_query},
        coverage::{check_damage, warn_if_partial},
        filters::{Filters, text_parameters},
        link::{Connection, Need},
        output::{self, DIM},
        room_list,
    },
    model::{ChannelRef, Target, VideoId},
};

const EXAMPLES: &str = "\
Examples:
  chatspool search 'good morning'                  In every stored chat, oldest first
  chatspool search lol www --channel @channel      Either word, in one channel's streams
  chatspool search --author @ada --video VIDEO     All that one person said in one stream
  chatspool search --types superchat --since 7d    This week's paid messages";

#[derive(Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Search {
    /// Text to find anywhere in a message, whatever its case, width and accents. Of several, any one is enough
    #[arg(id = "text", value_name = "TEXT")]
    texts: Vec<String>,

    /// Only this video's chat, by link or id
    #[arg(long, short, value_name = "VIDEO", allow_hyphen_values = true)]
    video: Option<VideoId>,

    /// Only this channel's chats, by @handle, id or link
    #[arg(long, short, value_name = "CHANNEL", conflicts_with = "video")]
    channel: Option<ChannelRef>,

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
            ("channel", self.channel.as_ref().map(ChannelRef::to_string)),
            ("videoId", self.video.map(|video| video.to_string())),
            ("after", Some("0".into())),
            ("limit", Some(most.min(1000).to_string())),
        ];
        let texts = text_parameters(&self.texts);
        let mut next = Some(with_query("/v1/messages", texts.chain(own).chain(self.filters.parameters())));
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
                output::hint("No message matches.");
            }
            let target = self.video.map(Target::Video).or(self.channel.clone().map(Target::Channel));
            let searched = room_list::of_targets(client, target.as_slice()).await;
            warn_if_partial(&searched.rooms);
            check_damage(&searched.damaged_rooms)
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
