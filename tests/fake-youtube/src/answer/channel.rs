//! Channels: `resolve_url`, `browse` and the `/live` page.

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::listing::{lockup, video_renderer};
use super::{Outcome, page, playlist, with_context};
use crate::ids;
use crate::proto::Proto;
use crate::settings::{Access, State, StreamsTab};
use crate::token::{from_base64, to_base64};
use crate::world::{Broadcast, ChannelState, World};

const STREAMS_PARAMS: &str = "EgdzdHJlYW1z8gYECgJ6AA";
const VIDEOS_PARAMS: &str = "EgZ2aWRlb3PyBgQKAjoA";
const PAGE: usize = 30;

/// In the order of the tabs.
#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Home,
    Videos,
    Streams,
}

pub(super) fn resolve(world: &World, url: Option<&str>) -> Outcome {
    let path = url.and_then(|url| url.strip_prefix("https://www.youtube.com"));
    let path = path.filter(|path| !path.ends_with("/live")).ok_or(400_u16)?;
    let channel = find(world, path)?;
    if !path.contains('@') && path.matches('/').count() == 1 {
        let url = format!("https://www.youtube.com/{}", channel.owner.name);
        return Ok(with_context(&json!({"endpoint": {"urlEndpoint": {"url": url}}})));
    }
    let id = &channel.owner.channel_id;
    Ok(with_context(&json!({"endpoint": {"browseEndpoint": {"browseId": id, "params": "EgC4AQCSAwDyBgQKAjIA"}}})))
}

pub(super) fn browse(world: &World, body: &Value) -> Outcome {
    if let Some(token) = body["continuation"].as_str() {
        return next_page(world, token).or_else(|| playlist::next_page(world, token)).ok_or(400);
    }
    if let Some(id) = body["browseId"].as_str().and_then(|id| id.strip_prefix("VL")) {
        return Ok(playlist::first_page(world, id));
    }
    let channel = world.channels.get(body["browseId"].as_str().ok_or(400_u16)?);
    let Some(channel) = channel else { return Ok(alert("This channel does not exist.")) };
    let tab = match body["params"].as_str().unwrap_or_default() {
        params if params.starts_with(STREAMS_PARAMS) && channel.tab != StreamsTab::Missing => Tab::Streams,
        VIDEOS_PARAMS => Tab::Videos,
        _ => Tab::Home,
    };
    Ok(visit(world, channel, tab))
}

fn visit(world: &World, channel: &ChannelState, tab: Tab) -> String {
    match &channel.access {
        Access::Open => tabs(world, channel, tab),
        Access::Terminated => alert("This account has been terminated for a violation of YouTube's Terms of Service."),
        Access::AgeGated => {
            let gate = json!({"channelAgeGateRenderer": {"channelTitle": channel.owner.channel_title()}});
            let tab = json!({"selected": true, "content": {"sectionListRenderer": {"contents": [gate]}}});
            with_context(&json!({"contents": {"twoColumnBrowseResultsRenderer": {"tabs": [{"tabRenderer": tab}]}}}))
        }
        Access::MovedTo(id) => {
            let action = json!({"navigateAction": {"endpoint": {"browseEndpoint": {"browseId": id}}}});
            with_context(&json!({"onResponseReceivedActions": [action]}))
        }
    }
}

pub(super) fn alert(text: &str) -> String {
    with_context(&json!({"alerts": [{"alertRenderer": {"type": "ERROR", "text": {"simpleText": text}}}]}))
}

fn next_page(world: &World, token: &str) -> Option<String> {
    let token = from_base64(token)?;
    let channel = world.channels.get(&token.text(1)?)?;
    let tab = if token.number(2)? == Tab::Videos as u64 { Tab::Videos } else { Tab::Streams };
    let items = grid(world, channel, tab, token.number(3)?.try_into().ok()?);
    let action = json!({"appendContinuationItemsAction": {"continuationItems": items}});
    Some(with_context(&json!({"onResponseReceivedActions": [action]})))
}

/// One page of a tab, and then the token of the next.
fn grid(world: &World, channel: &ChannelState, tab: Tab, start: usize) -> Vec<Value> {
    let item = if channel.tab == StreamsTab::VideoRenderer { video_renderer } else { lockup };
    let mut videos = listed(world, channel);
    videos.retain(|video| video.is_on_videos_tab() == (tab == Tab::Videos));
    let page = videos.iter().skip(start).take(PAGE);
    let mut items: Vec<Value> = page.map(|video| json!({"richItemRenderer": {"content": item(video)}})).collect();
    if videos.len().saturating_sub(start) > PAGE {
        let token =
            Proto::new().bytes(1, &channel.owner.channel_id).varint(2, tab as u64).varint(3, (start + PAGE) as u64);
        items.push(json!({"continuationItemRenderer": {
            "trigger": "CONTINUATION_TRIGGER_ON_ITEM_SHOWN",
            "continuationEndpoint": {"continuationCommand": {"token": to_base64(token)}},
        }}));
    }
    items
}

/// Lands on a public live stream, or else on a waiting room however far ahead, or else on the channel.
pub(super) fn live_page(world: &mut World, path: &str) -> Outcome {
    let channel = find(world, path.trim_end_matches("/live"))?;
    let videos = if channel.access == Access::Open { listed(world, channel) } else { Vec::new() };
    let live = videos.iter().find(|video| matches!(video.state, State::Live | State::ChatDisabled));
    let video = live.or_else(|| videos.iter().rfind(|video| video.state.scheduled().is_some()));
    Ok(match video.map(|video| video.id.clone()) {
        Some(id) => page::watch(world, &id),
        None => {
            let id = channel.owner.channel_id.clone();
            let data = visit(world, channel, Tab::Home);
            page::channel(world, &id, &data)
        }
    })
}

fn find<'a>(world: &'a World, path: &str) -> Result<&'a ChannelState, u16> {
    let path = percent_decode_str(path).decode_utf8_lossy();
    let id = match path.trim_matches('/').split_once('/') {
        Some(("channel", id)) => id.into(),
        Some(("c" | "user", name)) => ids::channel_id(&format!("@{name}")),
        _ => ids::channel_id(&format!("@{}", path.trim_matches(['/', '@']))),
    };
    world.channels.get(&id).ok_or(404)
}

/// Waiting rooms come first, the furthest ahead on top; then live streams; then the rest, newest first.
fn listed<'a>(world: &'a World, channel: &ChannelState) -> Vec<&'a Broadcast> {
    let mut videos: Vec<&Broadcast> = channel.videos.iter().rev().map(|id| &world.videos[id]).collect();
    videos.retain(|video| !matches!(video.state, State::Removed | State::Private | State::NoRecording));
    videos.sort_by_key(|video| Reverse((video.state.scheduled(), video.state.is_on_air())));
    videos
}

fn tabs(world: &World, channel: &ChannelState, open: Tab) -> String {
    let owner = &channel.owner;
    let tab = |title: &str, path: &str, params: &str| {
        json!({"title": title, "endpoint": {
            "commandMetadata": {"webCommandMetadata": {"url": format!("/{}/{path}", owner.name)}},
            "browseEndpoint": {"browseId": owner.channel_id, "params": params, "canonicalBaseUrl": format!("/{}", owner.name)},
        }})
    };
    let mut tabs = vec![tab("Home", "featured", "EghmZWF0dXJlZPIGBAoCMgA%3D"), tab("Videos", "videos", VIDEOS_PARAMS)];
    if channel.tab != StreamsTab::Missing {
        tabs.push(tab("Live", "streams", &format!("{STREAMS_PARAMS}%3D%3D")));
    }
    let content = if open == Tab::Home {
        let trailer = json!({"channelVideoPlayerRenderer": {"videoId": "decoyDecoy0"}});
        json!({"sectionListRenderer": {"contents": [{"itemSectionRenderer": {"contents": [trailer]}}]}})
    } else {
        json!({"richGridRenderer": {"contents": grid(world, channel, open, 0)}})
    };
    tabs[open as usize]["selected"] = true.into();
    tabs[open as usize]["content"] = content;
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
