//! Playlists, which `browse` serves as `VL` and their id.

use serde_json::{Value, json};

use super::channel::alert;
use super::listing::{lockup, playlist_video};
use super::with_context;
use crate::proto::Proto;
use crate::settings::StreamsTab;
use crate::token::{from_base64, to_base64};
use crate::world::{Playlist, World};

const PAGE: usize = 100;
/// The field of a token that holds the playlist's id. A channel's token does not have it.
const ID_FIELD: u64 = 35;

pub(super) fn first_page(world: &World, id: &str) -> String {
    let Some(playlist) = world.playlists.get(id) else { return alert("The playlist does not exist.") };
    let items = items(world, id, playlist, 0);
    let section = match playlist.layout {
        _ if items.is_empty() => {
            json!([{"messageRenderer": {"text": {"simpleText": "No videos in this playlist yet"}}}])
        }
        StreamsTab::VideoRenderer => json!([{"playlistVideoListRenderer": {"contents": items, "playlistId": id}}]),
        _ => items.into(),
    };
    let recommendations = json!({"continuationItemRenderer": {
        "continuationEndpoint": {"continuationCommand": {"token": "4qmFsgIGEgRyZWNz"}},
    }});
    let sections = json!([{"itemSectionRenderer": {"contents": section}}, recommendations]);
    let tab = json!({"selected": true, "content": {"sectionListRenderer": {"contents": sections}}});
    with_context(&json!({
        "contents": {"twoColumnBrowseResultsRenderer": {"tabs": [{"tabRenderer": tab}]}},
        "metadata": {"playlistMetadataRenderer": {"title": format!("Playlist {id}")}},
    }))
}

pub(super) fn next_page(world: &World, token: &str) -> Option<String> {
    let token = from_base64(token)?;
    let id = token.text(ID_FIELD)?;
    let items = items(world, &id, world.playlists.get(&id)?, token.number(3)?.try_into().ok()?);
    let action = json!({"appendContinuationItemsAction": {"continuationItems": items, "targetId": id}});
    Some(with_context(&json!({
        "contents": {"twoColumnBrowseResultsRenderer": {"tabs": [{"tabRenderer": {"selected": true}}]}},
        "onResponseReceivedActions": [action],
    })))
}

/// One page, and then the token of the next.
fn items(world: &World, id: &str, playlist: &Playlist, start: usize) -> Vec<Value> {
    let is_old_layout = playlist.layout == StreamsTab::VideoRenderer;
    let item = if is_old_layout { playlist_video } else { lockup };
    let mut items: Vec<Value> =
        playlist.videos.iter().skip(start).take(PAGE).map(|id| item(&world.videos[id])).collect();
    if playlist.videos.len().saturating_sub(start) > PAGE {
        let token = to_base64(Proto::new().varint(3, (start + PAGE) as u64).bytes(ID_FIELD, id));
        let command = json!({"continuationCommand": {"token": token, "request": "CONTINUATION_REQUEST_TYPE_BROWSE"}});
        items.push(match is_old_layout {
            true => json!({"continuationItemRenderer": {"continuationEndpoint": command}}),
            false => json!({"continuationItemViewModel": {"continuationCommand": {"innertubeCommand": command}}}),
        });
    }
    items
}
