//! What is shown above the chat: banners and polls.

use serde_json::{Value, json};

use super::{Author, Poll, grouped, text_runs};

fn banner(id: &str, kind: &str, mut renderer: Value) -> Value {
    renderer["actionId"] = id.into();
    renderer["targetId"] = "live-chat-banner".into();
    renderer["bannerType"] = format!("LIVE_CHAT_BANNER_TYPE_{kind}").into();
    json!({"addBannerToLiveChatCommand": {"bannerRenderer": {"liveChatBannerRenderer": renderer}}})
}

pub(super) fn pin(id: &str, owner: &Author, item: Value) -> Value {
    let header = json!({"icon": {"iconType": "KEEP"}, "text": text_runs(&["Pinned by ", &owner.name])});
    banner(id, "PINNED_MESSAGE", json!({"header": {"liveChatBannerHeaderRenderer": header}, "contents": item}))
}

pub(super) fn raid(id: &str, other: &Author, to_video: Option<&str>) -> Value {
    let name = json!({"text": other.name, "bold": true});
    let (runs, button, command) = match to_video {
        Some(video) => (
            json!([{"text": "Don't miss out! People are going to watch something from "}, name]),
            "Go now",
            json!({"watchEndpoint": {"videoId": video}}),
        ),
        None => (
            json!([name, {"text": " and their viewers just joined. Say hello!"}]),
            "Learn more",
            json!({"urlEndpoint": {"url": "https://support.google.com/youtube/answer/10359590?hl=en"}}),
        ),
    };
    let redirect = json!({
        "bannerMessage": {"runs": runs},
        "authorPhoto": other.photo(),
        "inlineActionButton": {"buttonRenderer": {"text": text_runs(&[button]), "command": command}},
    });
    banner(id, "CROSS_CHANNEL_REDIRECT", json!({"contents": {"liveChatBannerRedirectRenderer": redirect}}))
}

pub(super) fn summary(id: &str, text: &str) -> Value {
    let summary = json!({"liveChatSummaryId": id, "icon": {"iconType": "SPARK"}, "chatSummary": {"runs": [
        {"text": "Chat summary", "bold": true}, {"text": "\n"},
        {"text": "Auto-generated experiment • Quality may vary", "deemphasize": true}, {"text": "\n"},
        {"text": text},
    ]}});
    banner(id, "CHAT_SUMMARY", json!({"contents": {"liveChatBannerChatSummaryRenderer": summary}}))
}

impl Poll {
    pub(super) fn opening(&self, owner: &Author) -> Value {
        let panel = json!({"id": self.id, "targetId": "live-chat-action-panel", "contents": self.renderer(owner, &[])});
        json!({"showLiveChatActionPanelAction": {"panelToShow": {"liveChatActionPanelRenderer": panel}}})
    }

    pub(super) fn standing(&self, owner: &Author, votes: &[u64]) -> Value {
        json!({"updateLiveChatPollAction": {"pollToUpdate": self.renderer(owner, votes)}})
    }

    pub(super) fn closing(&self) -> Value {
        json!({"closeLiveChatActionPanelAction": {"targetPanelId": self.id, "skipOnDismissCommand": true}})
    }

    /// The winner comes first.
    pub(super) fn result(&self, id: &str, votes: &[u64]) -> Value {
        let mut ranked: Vec<(&String, f64)> = self.choices.iter().zip(ratios(votes)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let lines = ranked.iter().map(|(choice, ratio)| format!("{choice} ({})", percentage(*ratio)));
        let mut runs = vec![json!({"text": self.question, "bold": true})];
        runs.extend(lines.flat_map(|line| [json!({"text": "\n"}), json!({"text": line})]));
        let item = json!({"id": id, "icon": {"iconType": "POLL"}, "message": {"runs": runs}});
        json!({"addChatItemAction": {"item": {"liveChatViewerEngagementMessageRenderer": item}}})
    }

    fn renderer(&self, owner: &Author, votes: &[u64]) -> Value {
        let mut choices: Vec<Value> =
            self.choices.iter().map(|choice| json!({"text": text_runs(&[choice]), "selected": false})).collect();
        for (choice, ratio) in choices.iter_mut().zip(ratios(votes)) {
            choice["voteRatio"] = ratio.into();
            choice["votePercentage"] = json!({"simpleText": percentage(ratio)});
        }
        let total = match votes.iter().sum() {
            1 => "1 vote".into(),
            total => format!("{} votes", grouped(total)),
        };
        json!({"pollRenderer": {"liveChatPollId": self.id, "choices": choices, "header": {"pollHeaderRenderer": {
            "pollQuestion": text_runs(&[&self.question]),
            "thumbnail": owner.photo(),
            "metadataText": text_runs(&[&owner.name, " • ", "just now", " • ", &total]),
            "liveChatPollType": "LIVE_CHAT_POLL_TYPE_CREATOR",
        }}}})
    }
}

fn ratios(votes: &[u64]) -> impl Iterator<Item = f64> {
    let total = votes.iter().sum::<u64>().max(1) as f64;
    votes.iter().map(move |count| *count as f64 / total)
}

fn percentage(ratio: f64) -> String {
    format!("{:.0}%", ratio * 100.0)
}
