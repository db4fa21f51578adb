//! A message as a line for people.

use anstyle::{AnsiColor, Style};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::output::{DIM, local_time, paint};
use crate::{
    archive::text::{inert, label},
    model::{Message, MessageType, Role},
};

/// What history and a backfill add to a message.
#[derive(Deserialize)]
struct Marks {
    #[serde(default)]
    deleted: bool,
}

/// `time [label] author: text`, from a message as the API sends it. Only the terminal's own palette is used, so that
/// it suits light and dark themes.
pub fn line(json: &str, time_format: &str) -> serde_json::Result<String> {
    let message: &Message = &serde_json::from_str(json)?;
    let Marks { deleted } = serde_json::from_str(json)?;
    let mut parts = vec![paint(DIM, local_time(message.timestamp, time_format))];
    parts.extend(deleted.then(|| paint(DIM, "[deleted]")));
    parts.extend(label(message).map(|label| paint(label_style(message.r#type), format_args!("[{label}]"))));
    if !message.author.is_empty() {
        let colon = if message.message.is_empty() { "" } else { ":" };
        parts.push(paint(author_style(message), inert(&message.author)) + colon);
    }
    parts.extend((!message.message.is_empty()).then(|| inert(&message.message).into_owned()));
    Ok(parts.join(" ") + "\n")
}

fn label_style(message_type: MessageType) -> Style {
    use MessageType::*;
    match message_type {
        Superchat | Sticker | Jewels => AnsiColor::Yellow.on_default().invert(),
        Membership | Milestone | Gift | GiftReceived => AnsiColor::Green.on_default().bold(),
        Gap => AnsiColor::Red.on_default().bold(),
        Pin | Poll | Raid => AnsiColor::Magenta.on_default().bold(),
        _ => DIM,
    }
}

/// Roles have YouTube's colours. Anyone else keeps one of the remaining ones.
fn author_style(message: &Message) -> Style {
    use AnsiColor::*;
    const OTHERS: [AnsiColor; 6] = [Cyan, Magenta, Red, BrightCyan, BrightMagenta, BrightRed];
    match |role| message.roles.contains(&role) {
        is if is(Role::Owner) => Yellow.on_default().bold().underline(),
        is if is(Role::Moderator) => BrightBlue.on_default().bold(),
        is if is(Role::Member) => Green.on_default(),
        _ => OTHERS[(xxh3_64(message.author.as_bytes()) % OTHERS.len() as u64) as usize].on_default(),
    }
}
