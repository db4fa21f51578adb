//! YouTube's three spellings of text: `simpleText`, `content` and `runs`.

use std::borrow::Cow;

use super::{json::Json, limit, link};
use crate::model::Part;

/// A message's text, with links in full, and its parts if it has links or custom emoji.
pub fn rich(text: Json) -> (String, Vec<Part>) {
    let mut whole = String::new();
    let mut parts = Vec::new();
    let plain = |text: &str| (!text.is_empty()).then(|| Part { text: text.to_owned(), ..Part::default() });
    let mut plain_from = 0;
    for run in runs(text) {
        let Some(shown) = shown(run) else { continue };
        // A hashtag or mention links to a page too, but what was written is the word.
        let url = link::endpoint_target(run.at("navigationEndpoint")).filter(|_| !shown.starts_with(['#', '@']));
        let emoji = Some(run.at("emoji")).filter(|emoji| is_custom(*emoji)).and_then(|it| link::image(it.at("image")));
        if url.is_none() && emoji.is_none() {
            whole.push_str(&shown);
            continue;
        }
        let text = url.clone().unwrap_or_else(|| shown.into_owned());
        parts.extend(plain(&whole[plain_from..]));
        whole.push_str(&text);
        plain_from = whole.len();
        parts.push(Part { text, url, emoji });
    }
    if !parts.is_empty() {
        parts.extend(plain(&whole[plain_from..]));
    }
    (whole, parts)
}

/// A name, title or other short text as it is shown, trimmed. Never empty.
pub fn label(text: Json) -> Option<String> {
    clipped(&runs(text).filter_map(shown).reduce(|whole, run| Cow::Owned(whole.into_owned() + &run))?)
}

pub fn clipped(text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty()).then(|| text[..text.floor_char_boundary(limit::LABEL)].to_owned())
}

/// The runs of a text. Any other spelling is one run.
pub fn runs(text: Json) -> impl Iterator<Item = Json> {
    let runs = text.at("runs");
    runs.items().chain((!runs.exists()).then(|| text.at("simpleText").or(text.at("content")).or(text)))
}

/// The first word that is a whole number, such as `1,301` or `#3`. A rounded one, such as `1.9K`, is not.
pub fn count<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.split_whitespace().find_map(|word| word.trim_start_matches('#').replace(',', "").parse().ok())
}

pub fn shown(run: Json<'_>) -> Option<Cow<'_, str>> {
    run.at("text").or(run).str().or_else(|| {
        let emoji = run.at("emoji");
        let character = emoji.at("emojiId").str().filter(|_| !is_custom(emoji));
        let name = || emoji.at("image.accessibility.accessibilityData.label").str();
        let named = || Some(format!(":{}:", name()?.trim_matches(':')).into());
        character.or_else(|| emoji.at("shortcuts").items().next()?.str()).or_else(named)
    })
}

fn is_custom(emoji: Json) -> bool {
    emoji.exists() && (emoji.at("isCustomEmoji").is_true() || emoji.at("emojiId").word().contains(&b'/'))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::json::Document, *};

    fn read<T>(reader: impl Fn(Json) -> T, text: Value) -> T {
        reader(Document::whole(text.to_string().as_bytes()).unwrap().root())
    }

    #[test]
    fn every_spelling_reads_alike() {
        let runs = json!({"runs": [{"text": "a"}, 7, {"text": " b"}]});
        for text in [json!("a b"), json!({"simpleText": "a b"}), json!({"content": "a b"}), runs] {
            assert_eq!(read(rich, text.clone()), ("a b".into(), vec![]));
            assert_eq!(read(label, text).unwrap(), "a b");
        }
        assert_eq!(read(label, json!({})), None);
        assert_eq!(read(label, json!("日".repeat(400))).unwrap(), "日".repeat(341));
    }

    #[test]
    fn parts_join_to_the_text_with_plain_runs_merged() {
        let image = json!({"thumbnails": [{"url": "//i.example/24"}, {"url": "http://i.example/48"}]});
        let text = json!({"runs": [
            {"text": "hi "},
            {"emoji": {"emojiId": "👋🏽", "image": image}},
            {"emoji": {"emojiId": "UCa/b", "shortcuts": [":_cat:", ":cat:"], "isCustomEmoji": true, "image": image}},
            {"text": "a.exam...", "navigationEndpoint": {"urlEndpoint": {"url": "/redirect?q=https://a.example/b"}}},
            {"text": " #tag", "navigationEndpoint": {"browseEndpoint": {"browseId": "FEhashtag"}}},
            {"text": " bad ", "navigationEndpoint": {"urlEndpoint": {"url": "javascript:1"}}},
            {"text": "yt", "navigationEndpoint": {"watchEndpoint": {"videoId": "abcdefghijk", "startTimeSeconds": 9}}},
            {"emoji": {"emojiId": "", "shortcuts": [":new:"]}},
        ]});
        let (whole, parts) = read(rich, text);
        let video = "https://www.youtube.com/watch?v=abcdefghijk&t=9s";
        assert_eq!(whole, format!("hi 👋🏽:_cat:https://a.example/b #tag bad {video}:new:"));
        let expected = json!([
            {"text": "hi 👋🏽"},
            {"text": ":_cat:", "emoji": "https://i.example/48"},
            {"text": "https://a.example/b", "url": "https://a.example/b"},
            {"text": " #tag bad "},
            {"text": video, "url": video},
            {"text": ":new:"},
        ]);
        assert_eq!(json!(parts), expected);
    }
}
