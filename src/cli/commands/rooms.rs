//! `chatspool rooms`.

use clap::Args;

use crate::cli::{
    client::{self, Client},
    coverage::check_damage,
    link::{Connection, Need},
    output,
    room_list::{self, RoomList},
};
use crate::{
    archive::RoomInfo,
    model::{ChannelRef, RoomState, VideoId, api_name},
};

const EXAMPLES: &str = "\
Examples:
  chatspool rooms
  chatspool rooms --channel @channel -q karaoke
  chatspool rooms --json | jq -r 'select(.complete | not).videoId' | xargs chatspool fetch";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Rooms {
    /// Only these videos, by link or id
    #[arg(value_name = "VIDEO")]
    videos: Vec<VideoId>,

    /// Only this channel's chats, by @handle, id or link
    #[arg(long, short, value_name = "CHANNEL", conflicts_with = "videos")]
    channel: Option<ChannelRef>,

    /// Only chats with this text in their title or channel, or with any of several
    #[arg(long = "query", short = 'q', value_name = "TEXT", conflicts_with = "videos")]
    texts: Vec<String>,

    /// Print one JSON object for each room
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    connection: Connection,
}

impl Rooms {
    pub fn run(self) -> anyhow::Result<()> {
        client::run(&self.connection, Need::Store, async |client| {
            let RoomList { rooms, damaged_rooms, .. } = self.read(client).await?;
            if rooms.is_empty() && damaged_rooms.is_empty() {
                output::hint(match self.channel.is_some() || !self.texts.is_empty() {
                    true => "No stored chat matches.",
                    false => "Nothing is stored yet. Tail, fetch or follow something first.",
                });
            }
            let header = ["VIDEO", "STATE", "MESSAGES", "LAST MESSAGE", "CHANNEL", "TITLE"];
            output::print(match self.json {
                true => rooms.iter().map(output::as_json_line).collect(),
                false => output::table(header, &rooms.into_iter().map(row).collect::<Vec<_>>()),
            })
            .await?;
            check_damage(&damaged_rooms)
        })
    }

    async fn read(&self, client: &Client<'_>) -> anyhow::Result<RoomList> {
        if self.videos.is_empty() {
            return room_list::list(client, self.channel.as_ref(), &self.texts).await;
        }
        let mut list = RoomList::default();
        for video in &self.videos {
            list.rooms.push(client.get(&format!("/v1/rooms/{video}")).await?);
        }
        Ok(list)
    }
}

fn row(room: RoomInfo) -> [String; 6] {
    let is_complete = room.complete && room.state == RoomState::Ended;
    [
        room.video_id.to_string(),
        if is_complete { "complete".into() } else { api_name(room.state) },
        room.messages.to_string(),
        room.last_message_at.map(|time| output::local_time(time, "%F %H:%M")).unwrap_or_default(),
        room.channel.unwrap_or_default(),
        room.title.unwrap_or_default(),
    ]
}
