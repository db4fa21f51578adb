//! Reads the list of stored rooms.

use serde::Deserialize;

use super::{
    client::{Client, with_query},
    filters::text_parameters,
};
use crate::{
    archive::RoomInfo,
    model::{ChannelRef, Target},
};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoomList {
    pub rooms: Vec<RoomInfo>,
    #[serde(default)]
    pub damaged_rooms: Vec<String>,
    next: Option<String>,
}

/// Newest first: those of the channel, if one is given, that have any of the texts in their title or channel.
pub async fn list(client: &Client<'_>, channel: Option<&ChannelRef>, texts: &[String]) -> anyhow::Result<RoomList> {
    let own = [("limit", Some("1000".into())), ("channel", channel.map(ChannelRef::to_string))];
    let texts = text_parameters(texts);
    let mut list: RoomList = client.get(&with_query("/v1/rooms", own.into_iter().chain(texts))).await?;
    while let Some(path) = list.next.take() {
        let page: RoomList = client.get(&path).await?;
        list.rooms.extend(page.rooms);
        list.next = page.next;
    }
    Ok(list)
}

/// The rooms of these targets, or with none all rooms. It is for the warnings that follow a result, so a request that
/// fails costs only those.
pub async fn of_targets(client: &Client<'_>, targets: &[Target]) -> RoomList {
    if targets.is_empty() {
        return list(client, None, &[]).await.unwrap_or_default();
    }
    let mut all = RoomList::default();
    for target in targets {
        match target {
            Target::Video(video) => all.rooms.extend(client.get(&format!("/v1/rooms/{video}")).await.ok()),
            Target::Channel(channel) => {
                let of_channel = list(client, Some(channel), &[]).await.unwrap_or_default();
                all.rooms.extend(of_channel.rooms);
                all.damaged_rooms = of_channel.damaged_rooms;
            }
        }
    }
    all.rooms.sort_by_key(|room| room.video_id);
    all.rooms.dedup_by_key(|room| room.video_id);
    all
}
