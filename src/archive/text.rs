//! Messages as lines for people, with nothing in them that a terminal or an editor would act on.

use std::borrow::Cow;

use crate::model::{Direction, Message, MessageType};

/// Control characters become U+FFFD, and line breaks and tabs a space. Marks that reverse the text after them go too.
pub fn inert(text: &str) -> Cow<'_, str> {
    let acts = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let tame = |c: char| match c {
        c if !acts(c) => c,
        c if c.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    if text.contains(acts) { text.chars().map(tame).collect() } else { text.into() }
}

/// What kind of event this is, with its particulars. `None` for plain chat.
pub fn label(message: &Message) -> Option<String> {
    let particulars = match message.r#type {
        MessageType::Chat => return message.replaces.then(|| "edited".into()),
        MessageType::Superchat | MessageType::Sticker => message.amount.as_ref().map(|amount| amount.text.clone()),
        MessageType::Milestone => {
            message.membership.as_ref().and_then(|member| Some(format!("{} months", member.months?)))
        }
        MessageType::Jewels => message.gift.as_ref().and_then(|gift| {
            let count = gift.count.map(|count| format!("{count} ×"));
            let total = message.replaces.then(|| "in all".into());
            [count, gift.name.clone(), total].into_iter().flatten().reduce(|words, word| format!("{words} {word}"))
        }),
        MessageType::Delete | MessageType::Unpin => message.target_id.as_deref().map(String::from),
        MessageType::Ban => message.target_author_id.as_deref().map(String::from),
        MessageType::Poll => message.poll.as_ref().map(|poll| {
            let choices = poll
                .choices
                .iter()
                .map(|choice| format!("{} {:.0}%", choice.text, choice.ratio.unwrap_or(0.0) * 100.0));
            choices.chain(poll.closed.then(|| "closed".into())).collect::<Vec<_>>().join(", ")
        }),
        MessageType::Raid => {
            message.raid.as_ref().map(|raid| if raid.direction == Direction::In { "in" } else { "out" }.into())
        }
        MessageType::Gap => {
            message.gap.as_ref().map(|gap| format!("messages may be missing from {} to {}", gap.from, gap.to))
        }
        _ => message.kind.as_deref().map(String::from),
    };
    let name = message.r#type.name();
    Some(particulars.map_or_else(|| name.into(), |particulars| format!("{name} {}", inert(&particulars))))
}

/// `[label] author: text`, with what does not apply left out.
pub fn line(message: &Message) -> String {
    let separator = if message.author.is_empty() || message.message.is_empty() { "" } else { ": " };
    let label = label(message).map(|label| format!("[{label}] ")).unwrap_or_default();
    format!("{label}{}{separator}{}", inert(&message.author), inert(&message.message)).trim_end().to_owned()
}
