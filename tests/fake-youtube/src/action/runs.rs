//! The pieces of a message, and the small shapes that many renderers share.

use serde_json::{Value, json};

use crate::ids;

/// One piece of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Run {
    Text(String),
    /// A link to this URL. It goes through YouTube's redirect, and long link text is cut short.
    Link(String),
    /// A link to the video with this id.
    Video(String),
    /// A standard emoji, given as its characters.
    Emoji(String),
    /// A channel's emoji, given as its shortcut, such as `:_wave:`.
    CustomEmoji(String),
}

impl Run {
    /// Turns each word that is a URL, a `:_shortcut:` or an emoji into a run of that kind.
    pub fn split(text: &str) -> Vec<Self> {
        let mut runs = Vec::new();
        for piece in text.split_inclusive(' ') {
            let word = piece.trim_end_matches(' ');
            let special = Self::special(word);
            let plain = if special.is_some() { &piece[word.len()..] } else { piece };
            runs.extend(special);
            match runs.last_mut() {
                Some(Self::Text(before)) => before.push_str(plain),
                _ if plain.is_empty() => {}
                _ => runs.push(Self::Text(plain.into())),
            }
        }
        runs
    }

    fn special(word: &str) -> Option<Self> {
        if word.starts_with("https://") || word.starts_with("http://") {
            Some(Self::Link(word.into()))
        } else if word.starts_with(":_") && word.ends_with(':') {
            Some(Self::CustomEmoji(word.into()))
        } else {
            let is_emoji = word.starts_with(|c| matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}'));
            is_emoji.then(|| Self::Emoji(word.into()))
        }
    }

    /// What the writer typed.
    pub(super) fn plain(&self) -> String {
        match self {
            Self::Video(id) => format!("https://youtu.be/{id}"),
            Self::Text(text) | Self::Link(text) | Self::Emoji(text) | Self::CustomEmoji(text) => text.clone(),
        }
    }

    pub(super) fn json(&self, channel_id: &str) -> Value {
        match self {
            Self::Text(text) => json!({"text": text}),
            Self::Link(url) => {
                let shown = url.char_indices().nth(37).map_or(url.clone(), |(end, _)| format!("{}...", &url[..end]));
                let target: String = form_urlencoded::byte_serialize(url.as_bytes()).collect();
                let token = ids::opaque(url, 60);
                let url = format!("https://www.youtube.com/redirect?event=live_chat&redir_token={token}&q={target}");
                let endpoint = json!({"url": url, "target": "TARGET_NEW_WINDOW", "nofollow": true});
                json!({"text": shown, "navigationEndpoint": {"urlEndpoint": endpoint}})
            }
            Self::Video(id) => json!({"text": self.plain(), "navigationEndpoint": {"watchEndpoint": {"videoId": id}}}),
            Self::Emoji(emoji) => {
                let points: Vec<String> = emoji.chars().map(|c| format!("{:x}", u32::from(c))).collect();
                let url = format!("https://fonts.gstatic.com/s/e/notoemoji/15.1/{}/72.png", points.join("_"));
                let image = json!({"thumbnails": [{"url": url}], "accessibility": label(emoji)});
                let mut body = json!({"emojiId": emoji, "image": image});
                let has_skin_tone = emoji.contains(|c| matches!(c, '\u{1f3fb}'..='\u{1f3ff}'));
                if !has_skin_tone {
                    body["shortcuts"] = json!([format!(":u{}:", points.join("_"))]);
                    body["searchTerms"] = json!(points);
                }
                json!({"emoji": body})
            }
            Self::CustomEmoji(shortcut) => {
                let name = shortcut.trim_matches(':');
                let mut image =
                    thumbnails(&format!("https://yt3.ggpht.com/{}", ids::opaque(name, 72)), &[24, 48], "-c-k");
                image["accessibility"] = label(name.trim_start_matches('_'));
                json!({"emoji": {
                    "emojiId": format!("{channel_id}/{}", ids::opaque(name, 22)),
                    "shortcuts": [shortcut], "searchTerms": [name], "image": image, "isCustomEmoji": true,
                }})
            }
        }
    }
}

pub(crate) fn text_runs(texts: &[&str]) -> Value {
    json!({"runs": texts.iter().map(|text| json!({"text": text})).collect::<Value>()})
}

pub(super) fn label(text: &str) -> Value {
    json!({"accessibilityData": {"label": text}})
}

pub(super) fn thumbnails(base: &str, sizes: &[u32], suffix: &str) -> Value {
    let image = |size: &u32| json!({"url": format!("{base}=s{size}{suffix}"), "width": size, "height": size});
    json!({"thumbnails": sizes.iter().map(image).collect::<Value>()})
}

/// A number with commas between its thousands.
pub(crate) fn grouped(number: u64) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
