//! A channel's id, and which of its streams are running, still to come or over.

use super::{
    date,
    json::{Document, Json},
    limit,
    link::link_target,
    page,
    text::label,
    video::{Watch, has_members_badge},
};
use crate::{
    model::{ChannelId, ChannelRef, Listed, Listing, VideoId},
    youtube::{Browsed, Chat, Phase, Resolved, Tab, Unreadable},
};

/// Reads an answer of `navigation/resolve_url`.
pub fn resolved_channel(body: &[u8]) -> Result<Resolved, Unreadable> {
    let document = Document::whole(body)?;
    let endpoint = document.root().at("endpoint");
    if let Some(id) = ChannelId::exact(endpoint.at("browseEndpoint.browseId").word()) {
        return Ok(Resolved::Channel(id));
    }
    match endpoint.at("urlEndpoint.url").string(limit::URL).map(|link| link_target(&link)) {
        Some(Some(link)) if link.parse::<ChannelRef>().is_ok() => Ok(Resolved::Link(link)),
        Some(_) => Ok(Resolved::NoChannel),
        None if endpoint.at("browseEndpoint.browseId").or(endpoint.at("watchEndpoint")).exists() => {
            Ok(Resolved::NoChannel)
        }
        None => Err(Unreadable("no channel in the answer")),
    }
}

/// Reads the answer of `browse` to a request for one of a channel's tabs.
pub fn channel_tab(body: &[u8], tab: Tab) -> Result<Browsed, Unreadable> {
    requested_tab(body, tab, |root| listing(root, tab))
}

/// `read` is given the answer, if that is the tab that was asked for or the channel has no such tab.
pub fn requested_tab<T>(
    body: &[u8],
    tab: Tab,
    read: impl FnOnce(Json) -> Result<T, Unreadable>,
) -> Result<Browsed<T>, Unreadable> {
    let document = Document::whole(body)?;
    let root = document.root();
    if let Some(instead) = instead_of_tabs(root) {
        return Ok(instead);
    }
    if tabs(root).next().is_none() {
        return Err(Unreadable("no channel tabs in the answer"));
    }
    if tabs(root).any(|it| is_tab(it, tab)) && open_tab(root, tab).is_none() {
        return Err(Unreadable("the tab that was asked for is not the open one"));
    }
    read(root).map(Browsed::Listed)
}

pub fn instead_of_tabs<T>(root: Json) -> Option<Browsed<T>> {
    let onward = root.at("onResponseReceivedActions.navigateAction.endpoint.browseEndpoint.browseId");
    if let Some(id) = ChannelId::exact(onward.word()) {
        return Some(Browsed::MovedTo(id));
    }
    if tabs(root).any(|tab| tab.at("content.sectionListRenderer.contents.channelAgeGateRenderer").exists()) {
        return Some(Browsed::AgeRestricted);
    }
    let mut alerts = root.at("alerts").items().map(Json::typed);
    let error = alerts.find(|alert| alert.at("type").is("ERROR")).filter(|_| tabs(root).next().is_none())?;
    let words = label(error.at("text")).unwrap_or_default().to_lowercase();
    let passes = ["unknown error", "went wrong", "try again"].iter().any(|sign| words.contains(sign));
    Some(if passes { Browsed::Failed } else { Browsed::Missing })
}

/// Reads a channel's `/live` page, which is a watch page or else one of the channel's own, or its `/streams` page.
pub fn live_page(html: &[u8]) -> Result<Listing, Unreadable> {
    let data = page::initial_data(html)?;
    if tabs(data.root()).next().is_some() {
        if instead_of_tabs::<Listing>(data.root()).is_some() {
            return Err(Unreadable("the page lists no streams"));
        }
        return Ok(Listing { over: None, ..listing(data.root(), Tab::Streams)? });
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
        over_for: None,
        starts_at: video.starts_at,
    });
    Ok(listing)
}

pub fn tabs(root: Json) -> impl Iterator<Item = Json> {
    root.at("contents.twoColumnBrowseResultsRenderer.tabs").items().map(Json::typed)
}

/// Titles are translated, so a tab is known by where it leads.
fn is_tab(json: Json, tab: Tab) -> bool {
    let (path, params) = match tab {
        Tab::Streams => ("/streams", "EgdzdHJlYW1z"),
        Tab::Videos => ("/videos", "EgZ2aWRlb3"),
    };
    json.at("endpoint.commandMetadata.webCommandMetadata.url").word().ends_with(path.as_bytes())
        || json.at("endpoint.browseEndpoint.params").word().starts_with(params.as_bytes())
}

/// A channel with nothing for a tab does not have it, and opens its home tab instead.
pub fn open_tab(root: Json, tab: Tab) -> Option<Json> {
    let is_unnamed_grid = |json: Json| !json.at("endpoint").exists() && json.at("content.richGridRenderer").exists();
    tabs(root).find(|&json| json.at("selected").is_true() && (is_tab(json, tab) || is_unnamed_grid(json)))
}

fn listing(root: Json, tab: Tab) -> Result<Listing, Unreadable> {
    let about = root.at("metadata.channelMetadataRenderer");
    let listed = open_tab(root, tab).map(|tab| streams(tab.at("content"))).transpose()?.unwrap_or_default();
    let (over, streams): (Vec<_>, Vec<_>) = listed.into_iter().partition(|(phase, _)| *phase == Phase::Over);
    Ok(Listing {
        channel_id: ChannelId::exact(about.at("externalId").word()),
        channel: label(about.at("title")),
        streams: streams.into_iter().map(|(_, stream)| stream).collect(),
        // A premiere that is over looks like any upload.
        over: (tab == Tab::Streams).then(|| over.into_iter().map(|(_, stream)| stream).collect()),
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
        return Err(Unreadable("no item of the tab could be read"));
    }
    Ok(read)
}

pub fn stream(item: Json) -> Option<(Phase, Listed)> {
    let metadata = item.at("metadata.lockupMetadataViewModel");
    let beside = [item.at("publishedTimeText"), item.at("videoInfo")];
    let details = || metadata.at("metadata").find("text").chain(beside).filter_map(label);
    let phase = match item.key() {
        b"videoRenderer" | b"playlistVideoRenderer" => renderer_phase(item),
        b"lockupViewModel" => match lockup_phase(item)? {
            // A premiere has a length before it begins.
            Phase::Over if details().any(|detail| date::announced(&detail).is_some()) => Phase::Upcoming,
            phase => phase,
        },
        _ => return None,
    };
    let in_words = || details().find_map(|detail| date::english(date::announced(&detail)?));
    let listed = Listed {
        video: VideoId::exact(item.at("videoId").or(item.at("contentId")).word())?,
        title: label(item.at("title").or(metadata.at("title"))),
        live: phase == Phase::Live,
        members_only: has_members_badge(item) || metadata.find("badgeStyle").any(|it| it.is("BADGE_MEMBERS_ONLY")),
        over_for: details().find_map(|detail| date::ago(&detail)).filter(|_| phase == Phase::Over),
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
