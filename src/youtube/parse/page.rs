//! What pages and answers of every kind have in common: embedded data, the envelope, and the walls put in their place.

use memchr::memmem;

use super::{
    json::{Document, Json},
    limit,
};
use crate::youtube::Unreadable;

/// A page that YouTube serves in place of the one asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wall {
    Consent,
    Captcha,
}

/// Tells whether a body that could not be read is a wall.
pub fn wall(body: &[u8]) -> Option<Wall> {
    let has_any = |signs: &[&str]| signs.iter().any(|sign| memmem::find(body, sign.as_bytes()).is_some());
    // Real pages link to the consent form too, and a title or message can say anything.
    if body.trim_ascii_start().starts_with(b"{") || initial_data(body).is_ok() {
        let player = player_data(body)?;
        return player.root().at("playabilityStatus.reason").str()?.contains("not a bot").then_some(Wall::Captcha);
    }
    if has_any(&["/sorry/index", "g-recaptcha", "captcha-form", "unusual traffic"]) {
        return Some(Wall::Captcha);
    }
    has_any(&["consent.youtube.com", "consent.google.com", "Before you continue to YouTube"]).then_some(Wall::Consent)
}

/// The version of the web client that a page was made for, such as `2.20260708.00.00`.
pub fn client_version(html: &[u8]) -> Option<String> {
    after(html, "INNERTUBE_CLIENT_VERSION").find_map(|rest| {
        let quoted = skip(rest, b"\"' :,");
        let version = str::from_utf8(&quoted[..quoted.iter().take(24).position(|byte| b"\"'".contains(byte))?]).ok()?;
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let parts: Vec<&str> = version.split('.').collect();
        (parts.len() == 4 && parts[1].len() == 8 && parts.into_iter().all(is_number)).then(|| version.to_owned())
    })
}

pub fn initial_data(html: &[u8]) -> Result<Document<'_>, Unreadable> {
    embedded(html, "ytInitialData", "yt-initial-data").ok_or(Unreadable("no data in the page"))
}

pub fn player_data(html: &[u8]) -> Option<Document<'_>> {
    embedded(html, "ytInitialPlayerResponse", "yt-initial-player-response")
}

/// Finds `var name = {…}`, `window["name"] = {…}` or `<script id="id" …>{…}`. The name occurs in script text too.
fn embedded<'a>(html: &'a [u8], name: &'static str, id: &'static str) -> Option<Document<'a>> {
    // Each try may read to the end of the page.
    const TRIES: usize = 8;
    const LONGEST_TAG: usize = 256;

    let assigned = after(html, name).filter_map(|rest| skip(rest, b"\"'] \t\r\n").strip_prefix(b"="));
    let tagged =
        after(html, id).filter_map(|rest| Some(&rest[rest.iter().take(LONGEST_TAG).position(|&b| b == b'>')? + 1..]));
    let objects = assigned.chain(tagged).map(<[u8]>::trim_ascii_start).filter(|rest| rest.starts_with(b"{"));
    objects.take(TRIES).filter_map(|rest| Document::leading(rest).ok()).find(|data| data.root().members().count() > 0)
}

/// What follows each occurrence of `marker`.
fn after<'a>(html: &'a [u8], marker: &'static str) -> impl Iterator<Item = &'a [u8]> {
    memmem::find_iter(html, marker).map(move |at| &html[at + marker.len()..])
}

fn skip<'a>(text: &'a [u8], bytes: &[u8]) -> &'a [u8] {
    &text[text.iter().take_while(|byte| bytes.contains(byte)).count()..]
}

/// Whether this is YouTube's envelope with nothing in it.
pub fn is_bare(root: Json) -> bool {
    let is_envelope = |it: Json| it.is_tracking() || matches!(it.key(), b"responseContext" | b"frameworkUpdates");
    root.at("responseContext").is_object() && root.members().all(is_envelope)
}

/// It is sent back in a header, so only visible ASCII will do.
pub fn visitor_data(root: Json) -> Option<String> {
    let context = root.at("responseContext");
    let data = context.at("visitorData").or(context.at("webResponseContextExtensionData.ytConfigData.visitorData"));
    data.string(limit::TOKEN).filter(|data| data.bytes().all(|byte| byte.is_ascii_graphic()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn page_data_is_found_in_every_spelling_past_its_lookalikes() {
        let decoys = "if (window.ytInitialData == null) ytInitialData = {a: 1}; ytInitialData = {}; ytInitialData";
        for spelling in [
            r#"var ytInitialData = {"a":"};"};"#,
            r#"window["ytInitialData"] = {"a":"};"};"#,
            r#"<script id="yt-initial-data" type="application/json">{"a":"};"}</script>"#,
            r#"<script type="application/json" nonce="n" id="yt-initial-data"> {"a":"};"}</script>"#,
        ] {
            let html = format!("<script>{decoys}</script>{spelling}");
            assert!(initial_data(html.as_bytes()).unwrap().root().at("a").is("};"), "{spelling}");
        }
        assert!(initial_data(decoys.as_bytes()).is_err());
    }

    #[test]
    fn only_a_well_formed_client_version_is_taken() {
        let read = |version| client_version(format!(r#"{{"INNERTUBE_CLIENT_VERSION": "{version}"}}"#).as_bytes());
        assert_eq!(read("2.20260708.00.00").unwrap(), "2.20260708.00.00");
        assert_eq!(["", "2.2026.00.00", "2.20260708.00", "2.20260708.00.0\r\n"].map(read), [None, None, None, None]);
    }

    #[test]
    fn walls_are_told_from_pages_that_mention_them() {
        let bot_check = r#"var ytInitialData = {"responseContext":{}};
            var ytInitialPlayerResponse = {"playabilityStatus":{"reason":"Sign in to confirm you’re not a bot"}};"#;
        for (body, expected) in [
            (r#"<form action="https://consent.youtube.com/save">"#, Some(Wall::Consent)),
            (r#"<div class="g-recaptcha">"#, Some(Wall::Captcha)),
            (bot_check, Some(Wall::Captcha)),
            (r#"var ytInitialData = {"link":"https://consent.youtube.com/save"};"#, None),
            (r#"{"message":"unusual traffic"#, None),
            ("<h1>Bad Gateway</h1>", None),
        ] {
            assert_eq!(wall(body.as_bytes()), expected, "{body}");
        }
    }
}
