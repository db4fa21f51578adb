//! What a file's name says of its video.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::model::VideoId;

const ID_LENGTH: usize = 11;
/// An id is 64 bits, so its last character has two bits to spare.
const LAST_CHARACTERS: &str = "AEIMQUYcgkosw048";
const SEPARATORS: [char; 4] = [' ', '-', '_', '.'];

#[derive(Debug, Default, PartialEq)]
pub struct Name {
    pub video: Option<VideoId>,
    /// The id stands among other words, and only looks like one.
    pub is_guess: bool,
    pub title: Option<String>,
}

/// The name without the endings of chat, of an `.info.json` and of compression.
pub fn stem(file_name: &str) -> &str {
    const ENDINGS: [&str; 10] = ["gz", "zst", "part", "txt", "json", "jsonl", "ndjson", "info", "live_chat", "chat"];

    ENDINGS.iter().fold(file_name, |name, ending| match name.rsplit_once('.') {
        Some((rest, last)) if last.eq_ignore_ascii_case(ending) => rest,
        _ => name,
    })
}

impl Name {
    /// Takes yt-dlp's `Title [ID]`, youtube-dl's `Title-ID`, a bare id, and an id among other words.
    pub fn read(stem: &str) -> Self {
        let certain = in_last_brackets(stem).or_else(|| Some(0..stem.len()).filter(|_| is_id(stem) && !is_words(stem)));
        let is_guess = certain.is_none();
        let Some(id) = certain.or_else(|| among_words(stem)) else {
            return Self { title: title(stem), ..Self::default() };
        };
        let before = stem[..id.start].trim_end_matches(['[', '(']).trim_end_matches(SEPARATORS);
        let after = stem[id.end..].trim_start_matches([']', ')']).trim_start_matches(SEPARATORS);
        let rest = if is_guess || before.is_empty() { [before, after].join(" ") } else { before.into() };
        Self { video: VideoId::exact(&stem[id]), is_guess, title: title(&rest) }
    }
}

/// A second download, or a copy, adds ` (1)` or the like.
fn in_last_brackets(stem: &str) -> Option<Range<usize>> {
    let end = stem.rfind(']')?;
    let id = stem[..end].rfind('[')? + 1..end;
    let text = &stem[id.clone()];
    (is_id(text) && (end + 1 == stem.len() || is_likely_id(text))).then_some(id)
}

/// Nothing if two words could be one.
fn among_words(stem: &str) -> Option<Range<usize>> {
    let is_edge = |neighbour: Option<char>| neighbour.is_none_or(|c| !c.is_ascii_alphanumeric());
    let mut ids = stem.char_indices().map(|(start, _)| start..start + ID_LENGTH).filter(|id| {
        stem.get(id.clone()).is_some_and(is_likely_id)
            && is_edge(stem[..id.start].chars().next_back())
            && is_edge(stem[id.end..].chars().next())
    });
    ids.next().filter(|_| ids.next().is_none())
}

fn is_id(text: &str) -> bool {
    VideoId::exact(text).is_some()
}

fn is_likely_id(text: &str) -> bool {
    static CAMEL_CASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^([A-Z]?[a-z]{3,}|[0-9]+|[-_])+$").expect("it is a constant"));
    is_id(text)
        && text.ends_with(|last| LAST_CHARACTERS.contains(last))
        && !is_words(text)
        && !CAMEL_CASE.is_match(text)
}

/// Such as `chat_export` and `Minecraft_1`, which have an id's length. Chat must never land in a room of that name.
fn is_words(text: &str) -> bool {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("^([A-Z]?[a-z]*|[A-Z]+)[0-9]{0,4}$|^[0-9]+$").expect("it is a constant"));
    let lower = text.to_ascii_lowercase();
    lower.contains("chat") || lower.contains("stream") || text.split(['-', '_']).all(|word| WORD.is_match(word))
}

fn title(words: &str) -> Option<String> {
    let words = words.trim();
    let is_generic =
        ["", "chat", "live_chat", "livechat", "messages", "output"].contains(&&*words.to_ascii_lowercase());
    // yt-dlp's other stand-ins, such as `：`, are also what Japanese titles really have.
    (!is_generic).then(|| words.replace('⧸', "/").replace('⧹', "\\"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_names_give_their_video_and_title() {
        const ID: Option<&str> = Some("zvwJ29RF-ww");
        for (file, video, title) in [
            ("Tea ⧸ talk [zvwJ29RF-ww].live_chat.json", ID, Some("Tea / talk")),
            ("[Minecraft_1] Day 2 [zvwJ29RF-ww].live_chat.json.part", ID, Some("[Minecraft_1] Day 2")),
            ("Tea [zvwJ29RF-ww] (1).JSONL.zst", ID, Some("Tea")),
            ("[Minecraft_1] お茶-zvwJ29RF-ww.live_chat.json.gz", ID, Some("[Minecraft_1] お茶")),
            ("Tea (zvwJ29RF-ww).json", ID, Some("Tea")),
            ("zvwJ29RF-ww - Tea v1.2.json", ID, Some("Tea v1.2")),
            ("zvwJ29RF-ww_chat.json", ID, None),
            ("zvwJ29RF-ww.chat.jsonl", ID, None),
            ("chat_export.json", None, Some("chat_export")),
            ("Minecraft_1.json", None, Some("Minecraft_1")),
            ("2024-01-014 MarioKart64 Subnauticas.json", None, Some("2024-01-014 MarioKart64 Subnauticas")),
            ("zvwJ29RF-ww vs dQw4w9WgXcQ.json", None, Some("zvwJ29RF-ww vs dQw4w9WgXcQ")),
            ("live_chat.json", None, None),
        ] {
            let name = Name::read(stem(file));
            assert_eq!((name.video, name.title.as_deref()), (video.and_then(VideoId::exact), title), "{file}");
        }
    }
}
