//! The answer of `next`, which is also a watch page's `ytInitialData`.

use std::time::SystemTime;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::chat::{self, DISABLED, REPLAY_OFF};
use crate::action::{grouped, text_runs};
use crate::settings::State;
use crate::token::Token;
use crate::world::Broadcast;

const VIEWERS: u64 = 1234;

pub(super) fn next(video: Option<&Broadcast>) -> Value {
    let Some(video) = video.filter(|video| !matches!(video.state, State::Removed | State::Private)) else {
        let promo = json!({"backgroundPromoRenderer": {"title": text_runs(&["This video isn't available any more"])}});
        let results = json!({"results": {"contents": [{"itemSectionRenderer": {"contents": [promo]}}]}});
        return json!({"contents": {"twoColumnWatchNextResults": {"results": results}}});
    };
    // The comments have a continuation too, and it is not the chat's.
    let comments = json!({"itemSectionRenderer": {"contents": [{"continuationItemRenderer": {
        "continuationEndpoint": {"continuationCommand": {"token": "Eg0SC2NvbW1lbnRzGAY%3D"}},
    }}]}});
    let contents = json!([
        {"videoPrimaryInfoRenderer": primary_info(video)},
        {"videoSecondaryInfoRenderer": {"owner": {"videoOwnerRenderer": owner(video)}}},
        comments,
    ]);
    let mut columns = json!({"secondaryResults": {"secondaryResults": {"targetId": "watch-next-feed"}}});
    if !video.settings.without_results {
        columns["results"] = json!({"results": {"contents": contents}});
    }
    let header = json!({"title": text_runs(&[&video.settings.title]), "publishDate": {"simpleText": date_text(video)}});
    let description =
        json!({"structuredDescriptionContentRenderer": {"items": [{"videoDescriptionHeaderRenderer": header}]}});
    if let Some(bar) = conversation_bar(video) {
        columns["conversationBar"] = bar;
    }
    json!({
        "contents": {"twoColumnWatchNextResults": columns},
        "currentVideoEndpoint": {"watchEndpoint": {"videoId": video.id}},
        "engagementPanels": [{"engagementPanelSectionListRenderer": {"content": description}}],
    })
}

fn conversation_bar(video: &Broadcast) -> Option<Value> {
    let reason = match video.state {
        State::Live | State::Upcoming(_) | State::Replay => {
            let token = video.bootstrap_token();
            let mut renderer = json!({
                "continuations": [{"reloadContinuationData": {"continuation": token.encode()}}],
                "header": chat::header(&token, |view| Token::stub(token.replay, view)),
            });
            if token.replay {
                renderer["isReplay"] = true.into();
            }
            return Some(json!({"liveChatRenderer": renderer}));
        }
        State::MembersOnly | State::ChatDisabled | State::UpcomingChatDisabled(_) | State::NoRecording => DISABLED,
        State::ReplayOff => REPLAY_OFF,
        State::Processing | State::Upload | State::Removed | State::Private => return None,
    };
    Some(json!({"conversationBarRenderer": {"availabilityMessage": chat::message_renderer(reason)}}))
}

fn primary_info(video: &Broadcast) -> Value {
    let live_count = |words| json!({"viewCount": text_runs(&[&grouped(VIEWERS), words]), "isLive": true, "originalViewCount": VIEWERS.to_string()});
    let count = match video.state {
        State::MembersOnly => json!({"viewCount": {}, "originalViewCount": "0"}),
        state if state.is_on_air() => live_count(" watching now"),
        state if state.scheduled().is_some() => live_count(" waiting"),
        _ => json!({"viewCount": {"simpleText": format!("{} views", grouped(VIEWERS))}, "originalViewCount": "0"}),
    };
    let mut info = json!({
        "title": text_runs(&[&video.settings.title]),
        "viewCount": {"videoViewCountRenderer": count},
        "dateText": {"simpleText": date_text(video)},
    });
    // Fresh uploads have it too, and very likely a stream that has just ended.
    let refresh_ms = match video.state {
        State::Upload | State::Upcoming(_) | State::UpcomingChatDisabled(_) => Some(300_000),
        state if state.is_on_air() || state == State::Processing => Some(5000),
        _ => None,
    };
    if let Some(ms) = refresh_ms {
        info["updatedMetadataEndpoint"] =
            json!({"updatedMetadataEndpoint": {"videoId": video.id, "initialDelayMs": ms}});
    }
    if video.is_members_only() {
        info["badges"] = members_badges();
    }
    info
}

fn date_text(video: &Broadcast) -> String {
    let day = format_time(video.state.scheduled().unwrap_or(video.settings.started), "%b %-d, %Y");
    match (video.state, video.settings.premiere) {
        (State::NoRecording, _) => "Start date not available".into(),
        (State::Upload, _) => day,
        (state, false) if state.scheduled().is_some() => format!("Scheduled for {day}"),
        (state, true) if state.scheduled().is_some() => format!("Premieres {day}"),
        (state, false) if state.is_on_air() => format!("Started streaming on {day}"),
        (state, true) if state.is_on_air() => format!("Premiere in progress. Started {day}"),
        (_, false) => format!("Streamed live on {day}"),
        (_, true) => format!("Premiered {day}"),
    }
}

fn owner(video: &Broadcast) -> Value {
    let owner = &video.owner;
    let link =
        json!({"browseEndpoint": {"browseId": owner.channel_id, "canonicalBaseUrl": format!("/{}", owner.name)}});
    json!({
        "thumbnail": owner.photo(),
        "title": {"runs": [{"text": owner.channel_title(), "navigationEndpoint": link}]},
        "navigationEndpoint": link,
    })
}

pub(super) fn members_badges() -> Value {
    json!([{"metadataBadgeRenderer": {
        "icon": {"iconType": "SPONSORSHIP_STAR"}, "style": "BADGE_STYLE_TYPE_MEMBERS_ONLY", "label": "Members only",
    }}])
}

/// In UTC.
pub(super) fn format_time(time: SystemTime, format: &str) -> String {
    Timestamp::try_from(time).unwrap_or_default().strftime(format).to_string()
}
