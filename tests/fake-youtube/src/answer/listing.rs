//! A video as a channel's tab or a playlist lists it, in either layout.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::watch::{format_time, members_badges};
use crate::action::text_runs;
use crate::world::Broadcast;

/// Such as "Streamed 6 months ago". A premiere that is over looks like an upload.
fn age(video: &Broadcast) -> String {
    const UNITS: [(&str, u64); 6] = [
        ("year", 365 * 86_400),
        ("month", 30 * 86_400),
        ("week", 7 * 86_400),
        ("day", 86_400),
        ("hour", 3600),
        ("minute", 60),
    ];

    let seconds =
        SystemTime::now().duration_since(video.ended.unwrap_or(video.settings.started)).unwrap_or_default().as_secs();
    let (unit, length) = UNITS.into_iter().find(|(_, length)| seconds >= *length).unwrap_or(("second", 1));
    let verb = if video.is_on_videos_tab() { "" } else { "Streamed " };
    format!("{verb}{} {unit}{} ago", seconds / length, if seconds / length == 1 { "" } else { "s" })
}

/// The text and the style of the mark on a thumbnail.
fn marker(video: &Broadcast) -> (&'static str, &'static str) {
    match video.state.scheduled() {
        Some(_) => ("Upcoming", "UPCOMING"),
        None if video.state.is_on_air() => (if video.settings.premiere { "PREMIERE" } else { "LIVE" }, "LIVE"),
        None => ("1:11:21", "DEFAULT"),
    }
}

pub(super) fn video_renderer(video: &Broadcast) -> Value {
    let (text, style) = marker(video);
    let mut renderer = json!({
        "videoId": video.id,
        "title": text_runs(&[&video.settings.title]),
        "thumbnailOverlays": [{"thumbnailOverlayTimeStatusRenderer": {"text": {"simpleText": text}, "style": style}}],
    });
    if let Some(start) = video.state.scheduled() {
        let text = text_runs(&["Scheduled for ", "DATE_PLACEHOLDER"]);
        renderer["upcomingEventData"] = json!({"startTime": format_time(start, "%s"), "upcomingEventText": text});
    } else if !video.state.is_on_air() {
        renderer["publishedTimeText"] = json!({"simpleText": age(video)});
    }
    if video.is_members_only() {
        renderer["badges"] = members_badges();
    }
    json!({"videoRenderer": renderer})
}

pub(super) fn playlist_video(video: &Broadcast) -> Value {
    let mut renderer = video_renderer(video)["videoRenderer"].take();
    if renderer.as_object_mut().and_then(|fields| fields.remove("publishedTimeText")).is_some() {
        renderer["videoInfo"] = text_runs(&["1.2K views", " • ", &age(video)]);
    }
    json!({"playlistVideoRenderer": renderer})
}

pub(super) fn lockup(video: &Broadcast) -> Value {
    let (style, detail) = match video.state.scheduled() {
        Some(start) if video.settings.premiere => ("DEFAULT", format_time(start, "Premieres %-m/%-d/%y, %-I:%M %p")),
        Some(start) => ("DEFAULT", format_time(start, "Scheduled for %-m/%-d/%y, %-I:%M %p")),
        None if video.state.is_on_air() => ("LIVE", "1.2K watching".into()),
        None => ("DEFAULT", age(video)),
    };
    let badge = json!({"text": marker(video).0, "badgeStyle": format!("THUMBNAIL_OVERLAY_BADGE_STYLE_{style}")});
    let overlay = json!({"thumbnailBottomOverlayViewModel": {"badges": [{"thumbnailBadgeViewModel": badge}]}});
    let mut rows = vec![json!({"metadataParts": [{"text": {"content": detail}}]})];
    if video.is_members_only() {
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
