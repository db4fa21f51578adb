//! Channels: `resolve_url`, `browse` and the `/live` page.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::watch::{format_time, members_badges};
use super::{Outcome, page, with_context};
use crate::action::text_runs;
use crate::ids;
use crate::settings::{State, StreamsTab};
use crate::world::{Broadcast, ChannelState, World};

const STREAMS_PARAMS: &str = "EgdzdHJlYW1z8gYECgJ6AA";

pub(super) fn resolve(world: &World, url: Option<&str>) -> Outcome {
    let path = url.and_then(|url| url.strip_prefix("https://www.youtube.com"));
    let path = path.filter(|path| !path.ends_with("/live")).ok_or(400_u16)?;
    let id = &find(world, path)?.owner.channel_id;
    Ok(with_context(&json!({"endpoint": {"browseEndpoint": {"browseId": id, "params": "EgC4AQCSAwDyBgQKAjIA"}}})))
}

pub(super) fn browse(world: &World, body: &Value) -> Outcome {
    let channel = world.channels.get(body["browseId"].as_str().ok_or(400_u16)?).ok_or(404_u16)?;
    let wants_streams = body["params"].as_str().is_some_and(|params| params.starts_with(STREAMS_PARAMS));
    Ok(tabs(world, channel, wants_streams))
}

/// Lands on a public live stream, or else on a waiting room however far ahead, or else on the channel.
pub(super) fn live_page(world: &mut World, path: &str) -> Outcome {
    let channel = find(world, path.trim_end_matches("/live"))?;
    let videos = listed(world, channel);
    let live = videos.iter().find(|video| matches!(video.state, State::Live | State::ChatDisabled));
    let video = live.or_else(|| videos.iter().rfind(|video| video.state.scheduled().is_some()));
    Ok(match video.map(|video| video.id.clone()) {
        Some(id) => page::watch(world, &id),
        None => {
            let (id, data) = (channel.owner.channel_id.clone(), tabs(world, channel, false));
            page::channel(world, &id, &data)
        }
    })
}

fn find<'a>(world: &'a World, path: &str) -> Result<&'a ChannelState, u16> {
    let path = percent_decode_str(path).decode_utf8_lossy();
    let id = match path.trim_matches('/').split_once('/') {
        Some(("channel", id)) => id.into(),
        Some(("c" | "user", name)) => ids::channel_id(&format!("@{name}")),
        _ => ids::channel_id(path.trim_matches('/')),
    };
    world.channels.get(&id).ok_or(404)
}

/// Waiting rooms come first, the furthest ahead on top; then live streams; then the rest, newest first.
fn listed<'a>(world: &'a World, channel: &ChannelState) -> Vec<&'a Broadcast> {
    let mut videos: Vec<&Broadcast> = channel.videos.iter().rev().map(|id| &world.videos[id]).collect();
    videos.retain(|video| !matches!(video.state, State::Removed | State::Private | State::Upload | State::NoRecording));
    videos.sort_by_key(|video| Reverse((video.state.scheduled(), video.state.is_on_air())));
    videos
}

fn tabs(world: &World, channel: &ChannelState, wants_streams: bool) -> String {
    let owner = &channel.owner;
    let tab = |title: &str, path: &str, params: &str| {
        json!({"title": title, "endpoint": {
            "commandMetadata": {"webCommandMetadata": {"url": format!("/{}/{path}", owner.name)}},
            "browseEndpoint": {"browseId": owner.channel_id, "params": params, "canonicalBaseUrl": format!("/{}", owner.name)},
        }})
    };
    let mut tabs =
        vec![tab("Home", "featured", "EghmZWF0dXJlZPIGBAoCMgA%3D"), tab("Videos", "videos", "EgZ2aWRlb3PyBgQKAjoA")];
    if channel.tab != StreamsTab::Missing {
        tabs.push(tab("Live", "streams", &format!("{STREAMS_PARAMS}%3D%3D")));
    }
    let (selected, content) = if wants_streams && channel.tab != StreamsTab::Missing {
        let item = if channel.tab == StreamsTab::Lockup { lockup } else { video_renderer };
        let videos = listed(world, channel).into_iter().filter(|video| !video.settings.premiere);
        let mut items: Vec<Value> = videos.map(|video| json!({"richItemRenderer": {"content": item(video)}})).collect();
        if !items.is_empty() {
            items.push(json!({"continuationItemRenderer": {"trigger": "CONTINUATION_TRIGGER_ON_ITEM_SHOWN"}}));
        }
        (2, json!({"richGridRenderer": {"contents": items}}))
    } else {
        let trailer = json!({"channelVideoPlayerRenderer": {"videoId": "decoyDecoy0"}});
        (0, json!({"sectionListRenderer": {"contents": [{"itemSectionRenderer": {"contents": [trailer]}}]}}))
    };
    tabs[selected]["selected"] = true.into();
    tabs[selected]["content"] = content;
    let tabs: Value = tabs.into_iter().map(|tab| json!({"tabRenderer": tab})).collect();
    with_context(&json!({
        "contents": {"twoColumnBrowseResultsRenderer": {"tabs": tabs}},
        "header": {"pageHeaderRenderer": {"pageTitle": owner.channel_title()}},
        "metadata": {"channelMetadataRenderer": {
            "title": owner.channel_title(), "externalId": owner.channel_id, "avatar": owner.photo(),
            "vanityChannelUrl": format!("http://www.youtube.com/{}", owner.name),
        }},
    }))
}

/// The text and the style of the mark on a thumbnail.
fn marker(state: State) -> (&'static str, &'static str) {
    match state.scheduled() {
        Some(_) => ("Upcoming", "UPCOMING"),
        None if state.is_on_air() => ("LIVE", "LIVE"),
        None => ("1:11:21", "DEFAULT"),
    }
}

fn video_renderer(video: &Broadcast) -> Value {
    let (text, style) = marker(video.state);
    let mut renderer = json!({
        "videoId": video.id,
        "title": text_runs(&[&video.settings.title]),
        "thumbnailOverlays": [{"thumbnailOverlayTimeStatusRenderer": {"text": {"simpleText": text}, "style": style}}],
    });
    if let Some(start) = video.state.scheduled() {
        let text = text_runs(&["Scheduled for ", "DATE_PLACEHOLDER"]);
        renderer["upcomingEventData"] = json!({"startTime": format_time(start, "%s"), "upcomingEventText": text});
    }
    if video.state == State::MembersOnly {
        renderer["badges"] = members_badges();
    }
    json!({"videoRenderer": renderer})
}

fn lockup(video: &Broadcast) -> Value {
    let (style, detail) = match video.state.scheduled() {
        Some(start) => ("DEFAULT", format_time(start, "Scheduled for %-m/%-d/%y, %-I:%M %p")),
        None if video.state.is_on_air() => ("LIVE", "1.2K watching".into()),
        None => ("DEFAULT", "Streamed 1 hour ago".into()),
    };
    let badge = json!({"text": marker(video.state).0, "badgeStyle": format!("THUMBNAIL_OVERLAY_BADGE_STYLE_{style}")});
    let overlay = json!({"thumbnailBottomOverlayViewModel": {"badges": [{"thumbnailBadgeViewModel": badge}]}});
    let mut rows = vec![json!({"metadataParts": [{"text": {"content": detail}}]})];
    if video.state == State::MembersOnly {
        rows.push(
            json!({"badges": [{"badgeViewModel": {"badgeText": "Members only", "badgeStyle": "BADGE_MEMBERS_ONLY"}}]}),
        );
    }
    json!({"lockupViewModel": {
        "contentId": video.id,
        "contentType": "LOCKUP_CONTENT_TYPE_VIDEO",
        "contentImage": {"thumbnailViewModel": {"overlays": [overlay]}},
        "metadata": {"lockupMetadataViewModel": {
            "title": {"content": video.settings.title},
            "metadata": {"contentMetadataViewModel": {"metadataRows": rows}},
        }},
    }})
}
