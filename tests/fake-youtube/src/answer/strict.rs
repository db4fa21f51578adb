//! What YouTube demands of a request.

use super::{HTML, Reply, consent, error, page, reply};
use crate::world::traffic::{Endpoint, Request};

pub(super) fn is_api(endpoint: Endpoint) -> bool {
    matches!(
        endpoint,
        Endpoint::Next
            | Endpoint::LiveChat
            | Endpoint::Replay
            | Endpoint::ResolveUrl
            | Endpoint::Browse
            | Endpoint::Player
    )
}

/// The reply to a request that does not look like a desktop browser's.
pub(super) fn refusal(request: &Request) -> Option<Reply> {
    if is_api(request.endpoint) {
        (!is_web_client(request)).then(|| error(400))
    } else if matches!(request.endpoint, Endpoint::CaptchaPage | Endpoint::Other) {
        None
    } else if !request.cookie("SOCS").is_some_and(|value| value.starts_with("CA")) {
        Some(consent())
    } else {
        let agent = request.header("user-agent").unwrap_or_default();
        let is_browser = agent.starts_with("Mozilla/5.0") && (agent.contains("Chrome/") || agent.contains("Firefox/"));
        (!is_browser || is_mobile(agent)).then(|| reply(200, HTML, page::OLD_BROWSER))
    }
}

fn is_web_client(request: &Request) -> bool {
    let client = &request.body["context"]["client"];
    let version = client["clientVersion"].as_str().unwrap_or_default();
    let parts: Vec<&str> = version.split('.').collect();
    client["clientName"] == "WEB"
        && matches!(parts[..], ["2", date, _, _] if date.len() == 8 && date.parse::<u32>().is_ok())
        && request.header("content-type").is_some_and(|value| value.starts_with("application/json"))
        && request.header("x-youtube-client-name").is_none_or(|name| name == "1")
        && request.header("x-youtube-client-version").is_none_or(|value| value == version)
        && !request.header("user-agent").is_some_and(is_mobile)
}

fn is_mobile(agent: &str) -> bool {
    ["Mobile", "Android", "iPhone", "com.google."].iter().any(|sign| agent.contains(sign))
}

/// Without `hl=en` the language follows the address, and the fake places every client in Germany.
pub(super) fn wants_english(request: &Request) -> bool {
    let language = if is_api(request.endpoint) {
        request.body["context"]["client"]["hl"].as_str().map(String::from)
    } else {
        let preferred = || request.cookie("PREF")?.split('&').find_map(|pair| pair.strip_prefix("hl="));
        request.query("hl").or_else(|| preferred().map(String::from))
    };
    language.is_some_and(|language| language == "en" || language.starts_with("en-"))
}
