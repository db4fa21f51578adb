//! Events as plain lines for people.

use std::collections::HashMap;

use crate::{
    archive::text::{inert, line},
    model::{Message, MessageType, counted},
    outputs::event::{Event, Kind, link},
};

/// In characters. With these, a heading and one line fit every service, however they are escaped.
const LONGEST_HEADING: usize = 100;
const LONGEST_LINE: usize = 600;

/// One post.
pub struct Note {
    pub subject: Subject,
    /// At least one.
    pub sections: Vec<Section>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Live,
    Ended,
    Chat,
}

/// Lines of one room.
pub struct Section {
    pub heading: String,
    pub link: Option<String>,
    pub lines: Vec<String>,
}

impl Note {
    pub fn of(events: &[Event]) -> Self {
        let subject = match events[0].kind {
            Kind::Live => Subject::Live,
            Kind::Ended => Subject::Ended,
            _ => Subject::Chat,
        };
        Self { subject, sections: events.chunk_by(|one, other| one.video == other.video).map(Section::of).collect() }
    }

    pub fn test() -> Self {
        let lines = vec!["This is a test. The output works.".into()];
        Self { subject: Subject::Chat, sections: vec![Section { heading: "chatspool".into(), link: None, lines }] }
    }
}

impl Section {
    fn of(events: &[Event]) -> Self {
        let Event { video, room, kind, .. } = &events[0];
        let channel = clip(room.channel.as_deref().unwrap_or("A channel"), LONGEST_HEADING);
        let title =
            || vec![room.title.clone().filter(|title| !title.trim().is_empty()).unwrap_or_else(|| video.to_string())];
        let (heading, lines) = match kind {
            // After an outage, it may be old news.
            Kind::Live if room.live_is_over || room.was_deleted() => (format!("{channel} was live"), title()),
            Kind::Live => (format!("{channel} is live"), title()),
            Kind::Ended => (format!("{channel} has ended a stream"), title()),
            _ => (channel, lines(events.iter().filter_map(Event::message).map(|sent| sent.message))),
        };
        Self { heading, link: Some(link(*video)), lines: lines.iter().map(|line| clip(line, LONGEST_LINE)).collect() }
    }
}

/// All that one person has sent of one gift.
struct Combo<'a> {
    line: usize,
    /// By message id, after replacements.
    counts: HashMap<&'a str, u32>,
    /// Its start was in an earlier post.
    continues: bool,
}

fn lines<'a>(messages: impl Iterator<Item = &'a Message>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut combos: HashMap<_, Combo> = HashMap::new();
    for message in messages {
        if message.r#type != MessageType::Jewels {
            lines.push(sentence(message));
            continue;
        }
        let combo = combos.entry((&message.author, message.gift_name())).or_insert_with(|| {
            lines.push(String::new());
            Combo { line: lines.len() - 1, counts: HashMap::new(), continues: false }
        });
        let is_new = combo.counts.insert(&message.id, message.gift_count()).is_none();
        combo.continues |= is_new && message.replaces;
        let count: u64 = combo.counts.values().copied().map(u64::from).sum();
        let gift = Some(message.gift_name()).filter(|name| !name.is_empty()).unwrap_or("a gift");
        lines[combo.line] = match count {
            _ if combo.continues => format!("{} has now sent {count} × {gift}", message.author),
            1 => format!("{} sent {gift}", message.author),
            _ => format!("{} sent {count} × {gift}", message.author),
        };
    }
    lines
}

fn sentence(message: &Message) -> String {
    let Message { author, message: text, .. } = message;
    let amount = message.amount.as_ref().map(|amount| amount.text.as_str());
    let months = message.membership.as_ref().and_then(|membership| membership.months);
    let is_upgrade = message.membership.as_ref().is_some_and(|membership| membership.upgrade);
    let said = if text.is_empty() { String::new() } else { format!(": {text}") };
    match (message.r#type, amount, months) {
        (MessageType::Superchat, Some(amount), _) => format!("{author} sent {amount}{said}"),
        (MessageType::Sticker, Some(amount), _) => format!("{author} sent a {amount} sticker"),
        (MessageType::Membership, ..) if is_upgrade => format!("{author} upgraded their membership"),
        (MessageType::Membership, ..) => format!("{author} became a member"),
        (MessageType::Milestone, _, Some(months)) => {
            format!("{author} has been a member for {}{said}", counted(months, "month"))
        }
        (MessageType::Gift, ..) => format!("{author} gave {}", counted(message.gift_count(), "membership")),
        (MessageType::GiftReceived, ..) => format!("{author} was given a membership"),
        (MessageType::Gap, ..) if !text.is_empty() => text.clone(),
        _ => line(message),
    }
}

/// On one line.
fn clip(text: &str, most: usize) -> String {
    let text = inert(text);
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}
