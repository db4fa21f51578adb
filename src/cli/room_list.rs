//! Reads the list of stored rooms.

use serde::Deserialize;

use super::{
    client::{Client, with_query},
    coverage,
};
use crate::{
    archive::RoomInfo,
    model::{ChannelRef, Target},
};

#[derive(Deserialize)]
struct Page {
    rooms: Vec<RoomInfo>,
    next: Option<String>,
}

/// Newest first: those of the channel, if one is given, that have any of the texts in their title or channel.
pub async fn list(
    client: &Client<'_>,
    channel: Option<&ChannelRef>,
    texts: &[String],
) -> anyhow::Result<Vec<RoomInfo>> {
    let own = [("limit", Some("1000".into())), ("channel", channel.map(ChannelRef::to_string))];
    let texts = texts.iter().map(|text| ("q", Some(text.clone())));
    let mut next = Some(with_query("/v1/rooms", own.into_iter().chain(texts)));
    let mut rooms = Vec::new();
    while let Some(path) = next {
        let page: Page = client.get(&path).await?;
        rooms.extend(page.rooms);
        next = page.next;
    }
    Ok(rooms)
}

/// For the rooms of these targets, or with none for all rooms. Someone may read a channel's chat and not list its
/// rooms, so a refusal costs only the warning.
pub async fn warn_if_partial(client: &Client<'_>, targets: &[Target]) {
    let mut rooms = if targets.is_empty() { list(client, None, &[]).await.unwrap_or_default() } else { Vec::new() };
    for target in targets {
        match target {
            Target::Video(video) => rooms.extend(client.get(&format!("/v1/rooms/{video}")).await.ok()),
            Target::Channel(channel) => rooms.extend(list(client, Some(channel), &[]).await.unwrap_or_default()),
        }
    }
    rooms.sort_by_key(|room| room.video_id);
    rooms.dedup_by_key(|room| room.video_id);
    coverage::warn_if_partial(&rooms);
}
