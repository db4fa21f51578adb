//! A message as a viewer of the video sees it, with nothing in it that a player would act on.

use unicode_width::UnicodeWidthChar;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Message, MessageType, Role};

/// In characters. YouTube's longest messages have 350.
const LONGEST_TEXT: usize = 500;
const LONGEST_NAME: usize = 60;
/// Enough for any script and for a flag's tags. More marks on one letter would be drawn over the lines around it.
const MOST_MARKS: usize = 6;

const OWNER: Rgb = 0xffd600;
const MODERATOR: Rgb = 0x7c9dff;
const MEMBER: Rgb = 0x4cd964;
/// Light enough for a black outline, and unlike those of the roles.
const OTHERS: [Rgb; 6] = [0xff9e80, 0xf48fb1, 0xce93d8, 0x80deea, 0xbcaaa4, 0xb0bec5];
const PAID: Rgb = 0x1565c0;
const MEMBERSHIP: Rgb = 0x0f9d58;
const JEWELS: Rgb = 0x8e24aa;
const EVENT: Rgb = 0x455a64;

pub type Rgb = u32;

pub struct Cue {
    /// Milliseconds into the video.
    pub at: u64,
    /// What kind of event it is, such as the amount paid, and its colour. `None` for plain chat.
    pub label: Option<(String, Rgb)>,
    /// With its colon, if there is text.
    pub name: String,
    pub name_color: Rgb,
    pub text: String,
    /// Worth showing even when there is no room for all of the chat.
    pub is_important: bool,
}

/// A subtitle format. It gets cues in the order of their times.
pub trait Writer: Send {
    fn header(&self) -> String;
    fn push(&mut self, cue: Cue, out: &mut String);
    fn finish(&mut self, out: &mut String);
}

impl Cue {
    /// `None` for what is not shown in a chat's column, such as a deletion, a pin or a poll's votes.
    pub fn new(at: u64, message: &Message) -> Option<Self> {
        use MessageType::*;
        let label = match message.r#type {
            Chat | GiftReceived => None,
            Superchat | Sticker => Some((amount(message), parse_color(message).unwrap_or(PAID))),
            Membership => Some(("Member".into(), MEMBERSHIP)),
            Milestone => Some((tenure(message), MEMBERSHIP)),
            Gift => Some((format!("{} × membership", message.gift_count()), MEMBERSHIP)),
            Jewels => Some((jewels(message), JEWELS)),
            Raid => Some(("Raid".into(), EVENT)),
            Gap => Some(("Messages may be missing".into(), EVENT)),
            Notice if matches!(message.kind.as_deref(), Some("donation" | "mode_change" | "poll_result")) => {
                Some(("Notice".into(), EVENT))
            }
            _ => return None,
        };
        let text = match message.r#type {
            // Its words are those of one gift, whatever the combo came to.
            Jewels if !message.gift_name().is_empty() => "",
            Sticker => message.sticker.as_ref().and_then(|sticker| sticker.label.as_deref()).unwrap_or("Sticker"),
            _ => &message.message,
        };
        let text = clean(text, LONGEST_TEXT);
        if label.is_none() && text.is_empty() {
            return None;
        }
        let mut name = clean(&message.author, LONGEST_NAME);
        if !name.is_empty() && !text.is_empty() {
            name.push(':');
        }
        let is_staff = message.roles.iter().any(|role| matches!(role, Role::Owner | Role::Moderator));
        Some(Self {
            at,
            // Jewels can come by the hundred, and would crowd out the other payments.
            is_important: is_staff || (label.is_some() && message.r#type != Jewels),
            label: label.map(|(label, color)| (clean(&label, LONGEST_NAME), color)),
            name,
            name_color: name_color(message),
            text,
        })
    }

    /// About what it takes in memory.
    pub fn size(&self) -> usize {
        let label = self.label.as_ref().map_or(0, |(label, _)| label.capacity());
        2 * size_of::<Self>() + label + self.name.capacity() + self.text.capacity()
    }
}

fn amount(message: &Message) -> String {
    message.amount.as_ref().map_or("Paid", |amount| &amount.text).into()
}

fn tenure(message: &Message) -> String {
    match message.membership.as_ref().and_then(|membership| membership.months) {
        Some(1) => "Member for 1 month".into(),
        Some(months) => format!("Member for {months} months"),
        None => "Member".into(),
    }
}

fn jewels(message: &Message) -> String {
    let name = Some(message.gift_name()).filter(|name| !name.is_empty());
    format!("{} × {}", message.gift_count(), name.unwrap_or("gift"))
}

fn parse_color(message: &Message) -> Option<Rgb> {
    let digits = message.color.as_deref()?.strip_prefix('#').filter(|digits| digits.len() == 6)?;
    Rgb::from_str_radix(digits, 16).ok()
}

fn name_color(message: &Message) -> Rgb {
    let of_roles = [(Role::Owner, OWNER), (Role::Moderator, MODERATOR), (Role::Member, MEMBER)];
    match of_roles.into_iter().find(|(role, _)| message.roles.contains(role)) {
        Some((_, color)) => color,
        None => OTHERS[(xxh3_64(message.author.as_bytes()) % OTHERS.len() as u64) as usize],
    }
}

/// One line of words with single spaces between them.
///
/// Players read the override tags of ASS in SRT and WebVTT too, and agree on no way to escape them. So braces and
/// backslashes become their full-width forms.
fn clean(text: &str, longest: usize) -> String {
    let is_hidden = |c: char| {
        let steers_direction =
            matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        c.is_control() || steers_direction || c == '\u{feff}'
    };
    let mut line = String::with_capacity(text.len().min(longest) + 1);
    let mut length = 0;
    let mut marks = 0;
    for c in text.chars() {
        let shown = match c {
            c if c.is_whitespace() && (line.is_empty() || line.ends_with(' ')) => continue,
            c if c.is_whitespace() => ' ',
            c if is_hidden(c) => continue,
            '{' => '｛',
            '}' => '｝',
            '\\' => '＼',
            c => c,
        };
        marks = if shown.width() == Some(0) { marks + 1 } else { 0 };
        if marks > MOST_MARKS {
            continue;
        }
        if length == longest {
            line.push('…');
            break;
        }
        line.push(shown);
        length += 1;
    }
    line.truncate(line.trim_end().len());
    line
}
