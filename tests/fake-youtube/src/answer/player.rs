//! The answer of `player`, which is also a watch page's `ytInitialPlayerResponse`.

use serde_json::{Value, json};

use super::watch::format_time;
use crate::settings::State;
use crate::world::Broadcast;

const ISO_8601: &str = "%Y-%m-%dT%H:%M:%S+00:00";

pub(super) fn response(video: Option<&Broadcast>) -> Value {
    let status = match video {
        Some(video) if video.settings.bot_check => refusal("LOGIN_REQUIRED", "Sign in to confirm you’re not a bot"),
        Some(video) if video.state == State::Private => json!({
            "status": "LOGIN_REQUIRED",
            "messages": ["This is a private video. Please sign in to verify that you may see it."],
            "errorScreen": error_screen("Private video"),
        }),
        Some(video) if video.state != State::Removed => return playable(video),
        _ => refusal("ERROR", "Video unavailable"),
    };
    json!({"playabilityStatus": status})
}

fn playable(video: &Broadcast) -> Value {
    let state = video.state;
    let settings = &video.settings;
    let mut details = json!({
        "videoId": video.id, "title": settings.title, "channelId": video.owner.channel_id,
        "author": video.owner.channel_title(), "isLiveContent": state != State::Upload && !settings.premiere,
        "shortDescription": "Today's code: var ytInitialData = {broken}; if (x) {y};</script>",
    });
    let flags = [
        ("isLive", state.is_on_air()),
        ("isUpcoming", state.scheduled().is_some()),
        ("isPostLiveDvr", state == State::Processing),
    ];
    for (flag, _) in flags.into_iter().filter(|(_, set)| *set) {
        details[flag] = true.into();
    }
    let mut microformat = json!({"externalChannelId": video.owner.channel_id});
    if state != State::Upload {
        let start = format_time(state.scheduled().unwrap_or(settings.started), ISO_8601);
        microformat["liveBroadcastDetails"] = json!({"isLiveNow": state.is_on_air(), "startTimestamp": start});
    }
    if let Some(ended) = video.ended {
        microformat["liveBroadcastDetails"]["endTimestamp"] = format_time(ended, ISO_8601).into();
    }
    json!({
        "playabilityStatus": playability(video),
        "videoDetails": details,
        "microformat": {"playerMicroformatRenderer": microformat},
    })
}

fn playability(video: &Broadcast) -> Value {
    match video.state {
        State::Upcoming(start) | State::UpcomingChatDisabled(start) => {
            let slate = json!({"scheduledStartTime": format_time(start, "%s")});
            json!({
                "status": "LIVE_STREAM_OFFLINE", "reason": "This live event will begin in a few moments.",
                "errorScreen": {"ypcTrailerRenderer": {"fullVideoMessage": {"simpleText": "Trailer"}}},
                "liveStreamability": {"liveStreamabilityRenderer": {
                    "videoId": video.id, "offlineSlate": {"liveStreamOfflineSlateRenderer": slate},
                }},
            })
        }
        State::MembersOnly => json!({
            "status": "UNPLAYABLE", "reason": "Join this channel to get access to members-only content like this video.",
            "errorScreen": {"playerLegacyDesktopYpcOfferRenderer": {"offerId": "sponsors_only_video"}},
        }),
        State::NoRecording => refusal("UNPLAYABLE", "This live stream recording is not available."),
        _ => json!({"status": "OK", "playableInEmbed": true}),
    }
}

fn refusal(status: &str, reason: &str) -> Value {
    json!({"status": status, "reason": reason, "errorScreen": error_screen(reason)})
}

fn error_screen(reason: &str) -> Value {
    json!({"playerErrorMessageRenderer": {"reason": {"simpleText": reason}}})
}
