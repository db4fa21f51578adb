//! Properties that several fuzz targets assert.

use chatspool::{
    model::{Message, Timestamp, write_json},
    youtube::{ChatAnswer, Event, Next},
};
use url::Url;

/// A fixed time of receipt, so that a finding repeats.
pub fn received() -> Timestamp {
    Timestamp::from_millis(1_771_329_600_000).unwrap()
}

/// The message's JSON is one line for every reader, and reads back as the same JSON.
pub fn assert_travels(message: &Message) {
    let line = json(message);
    assert!(!line.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']), "more than one line: {line:?}");
    let read: Message = serde_json::from_str(&line).unwrap_or_else(|error| panic!("{error}: {line}"));
    assert_eq!(json(&read), line);
}

pub fn assert_sound_answer(answer: &ChatAnswer) {
    assert_sound_events(&answer.events);
    if let Next::Continue(token) | Next::Reload(token) | Next::SeekOnly(token) = &answer.next {
        assert!(!token.is_empty());
    }
    assert_fits_a_header(answer.visitor_data.as_deref());
}

pub fn assert_sound_events(events: &[Event]) {
    for Event { message, .. } in events {
        assert_travels(message);
        // `Message` takes any `raw`, where a client's parser has limits.
        serde_json::from_str::<serde_json::Value>(&json(message)).unwrap();
        if !message.parts.is_empty() {
            assert_eq!(message.parts.iter().map(|part| part.text.as_str()).collect::<String>(), message.message);
            assert!(message.parts.iter().any(|part| part.url.is_some() || part.emoji.is_some()), "{message:?}");
        }
        message.parts.iter().filter_map(|part| part.url.as_deref()).for_each(assert_web_link);

        let pictures = [&message.badge, &message.sticker].into_iter().flatten().map(|image| &image.url);
        let emoji = message.parts.iter().map(|part| &part.emoji);
        for image in pictures.chain(emoji).chain([&message.avatar]).flatten() {
            assert!(image.starts_with("https://"), "{image:?}");
        }
        if let Some(color) = &message.color {
            let digits = color.strip_prefix('#').unwrap_or_default();
            assert!(digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()), "{color:?}");
        }
        for ratio in message.poll.iter().flat_map(|poll| &poll.choices).filter_map(|choice| choice.ratio) {
            assert!((0.0..=1.0).contains(&ratio), "{ratio}");
        }
    }
}

/// An absolute link to the web, with nothing in it that would end an HTML attribute or a line.
pub fn assert_web_link(link: &str) {
    assert!(link.starts_with("http://") || link.starts_with("https://"), "{link:?}");
    assert!(Url::parse(link).is_ok_and(|url| url.has_host()), "{link:?}");
    assert!(!link.contains(|c: char| c.is_whitespace() || c.is_control() || "\"<>".contains(c)), "{link:?}");
}

pub fn assert_fits_a_header(value: Option<&str>) {
    assert!(value.unwrap_or_default().bytes().all(|byte| byte.is_ascii_graphic()), "{value:?}");
}

fn json(message: &Message) -> String {
    let mut line = Vec::new();
    write_json(&mut line, message);
    String::from_utf8(line).unwrap()
}
