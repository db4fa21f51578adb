//! A channel's id, and which of its streams are running, still to come or over.

use super::{
    date,
    json::{Document, Json},
    page,
    text::label,
    video::{Phase, Watch, has_members_badge},
};
use crate::{
    model::{ChannelId, Listed, Listing, VideoId},
    youtube::{Chat, Unreadable},
};

/// Reads an answer of `navigation/resolve_url`.
pub fn resolved_channel(body: &[u8]) -> Result<ChannelId, Unreadable> {
    ChannelId::exact(Document::whole(body)?.root().at("endpoint.browseEndpoint.browseId").word())
        .ok_or(Unreadable("no channel in the answer"))
}

/// Reads the answer of `browse` to a request for the streams tab.
pub fn streams_tab(body: &[u8]) -> Result<Listing, Unreadable> {
    let document = Document::whole(body)?;
    let root = document.root();
    if tabs(root).any(is_streams_tab) && open_streams_tab(root).is_none() {
        return Err(Unreadable("the streams tab is not the open one"));
    }
    listing(root)
}

/// Reads a channel's `/live` page, which is a watch page or else one of the channel's own, or its `/streams` page.
pub fn live_page(html: &[u8]) -> Result<Listing, Unreadable> {
    let data = page::initial_data(html)?;
    if tabs(data.root()).next().is_some() {
        return Ok(Listing { over: None, ..listing(data.root())? });
    }
    let player = page::player_data(html);
    let watch = Watch::new(data.root(), player.as_ref());
    let video = watch.video()?;
    let mut listing = Listing { channel_id: video.channel_id, channel: video.channel, ..Listing::default() };
    let live = match (video.chat, watch.phase()) {
        (Chat::Replay(_), _) | (_, Some(Phase::Over)) | (Chat::Closed(_), None) => return Ok(listing),
        (_, phase) => phase != Some(Phase::Upcoming),
    };
    listing.streams.push(Listed {
        video: video.id.ok_or(Unreadable("the page names no video"))?,
        title: video.title,
        live,
        members_only: watch.is_members_only(),
        starts_at: video.starts_at,
    });
    Ok(listing)
}

fn tabs(root: Json) -> impl Iterator<Item = Json> {
    root.at("contents.twoColumnBrowseResultsRenderer.tabs").items().map(Json::typed)
}

/// Titles are translated, so a tab is known by where it leads.
fn is_streams_tab(tab: Json) -> bool {
    tab.at("endpoint.commandMetadata.webCommandMetadata.url").word().ends_with(b"/streams")
        || tab.at("endpoint.browseEndpoint.params").word().starts_with(b"EgdzdHJlYW1z")
}

/// A channel that never streamed has none, and opens its home tab instead.
fn open_streams_tab(root: Json) -> Option<Json> {
    let is_unnamed_grid = |tab: Json| !tab.at("endpoint").exists() && tab.at("content.richGridRenderer").exists();
    tabs(root).find(|&tab| tab.at("selected").is_true() && (is_streams_tab(tab) || is_unnamed_grid(tab)))
}

fn listing(root: Json) -> Result<Listing, Unreadable> {
    if tabs(root).next().is_none() {
        return Err(Unreadable("no channel tabs in the answer"));
    }
    let about = root.at("metadata.channelMetadataRenderer");
    let listed = open_streams_tab(root).map(|tab| streams(tab.at("content"))).transpose()?.unwrap_or_default();
    let (mut streams, mut over) = (Vec::new(), Vec::new());
    for (phase, stream) in listed {
        if phase == Phase::Over { &mut over } else { &mut streams }.push(stream);
    }
    Ok(Listing {
        channel_id: ChannelId::exact(about.at("externalId").word()),
        channel: label(about.at("title")),
        streams,
        over: Some(over),
    })
}

fn streams(content: Json) -> Result<Vec<(Phase, Listed)>, Unreadable> {
    // A page of the tab has 30.
    const MOST_ITEMS: usize = 500;

    let grid = content.at("richGridRenderer.contents");
    let items = grid.items().take(MOST_ITEMS).map(|item| item.at("richItemRenderer.content").typed());
    let read: Vec<_> = items.filter_map(stream).collect();
    let is_empty = (grid.raw().starts_with(b"[") && grid.items().next().is_none())
        || ["messageRenderer", "channelOwnerEmptyStateRenderer"].iter().any(|key| content.find(key).next().is_some());
    if read.is_empty() && !is_empty {
        return Err(Unreadable("no item of the streams tab could be read"));
    }
    Ok(read)
}

fn stream(item: Json) -> Option<(Phase, Listed)> {
    let phase = match item.key() {
        b"videoRenderer" => renderer_phase(item),
        b"lockupViewModel" => lockup_phase(item)?,
        _ => return None,
    };
    let metadata = item.at("metadata.lockupMetadataViewModel");
    let in_words = || metadata.at("metadata").find("text").find_map(|it| date::english(date::announced(&label(it)?)?));
    let listed = Listed {
        video: VideoId::exact(item.at("videoId").or(item.at("contentId")).word())?,
        title: label(item.at("title").or(metadata.at("title"))),
        live: phase == Phase::Live,
        members_only: has_members_badge(item) || metadata.find("badgeStyle").any(|it| it.is("BADGE_MEMBERS_ONLY")),
        starts_at: date::epoch_seconds(item.at("upcomingEventData.startTime")).or_else(in_words),
    };
    Some((phase, listed))
}

fn renderer_phase(video: Json) -> Phase {
    match video.at("thumbnailOverlays.thumbnailOverlayTimeStatusRenderer.style").word() {
        b"LIVE" => Phase::Live,
        b"UPCOMING" => Phase::Upcoming,
        _ if video.at("upcomingEventData").exists() => Phase::Upcoming,
        _ => Phase::Over,
    }
}

/// A finished stream's badge is its length. "Upcoming" has the same style, but no digits in any language.
fn lockup_phase(lockup: Json) -> Option<Phase> {
    let badges = || lockup.at("contentImage").find("thumbnailBadgeViewModel");
    if badges().any(|badge| badge.at("badgeStyle").is("THUMBNAIL_OVERLAY_BADGE_STYLE_LIVE")) {
        return Some(Phase::Live);
    }
    let has_length =
        badges().filter_map(|badge| label(badge.at("text"))).map(|it| it.contains(char::is_numeric)).max()?;
    Some(if has_length { Phase::Over } else { Phase::Upcoming })
}
