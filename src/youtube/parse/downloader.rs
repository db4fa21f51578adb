//! chat-downloader's messages, which are YouTube's items under other names.

use super::{
    action, amount, item,
    json::Json,
    limit,
    link::{image_url, link_target},
    text::{self, count, label},
    token,
};
use crate::{
    model::{Gift, Image, Membership, Message, MessageType, Part, Role, Timestamp},
    youtube::{Event, Source, Unreadable},
};

/// The year 2010. A smaller number is in another unit, as a data frame leaves it.
const EARLIEST_MICROS: f64 = 1.262e15;

/// Reads the messages of one file, in order.
#[derive(Default)]
pub struct Downloader {
    /// The file has no ids of banners, so a removal is taken to be that of the last one.
    last_pin: Option<String>,
}

pub fn is_message(json: Json) -> bool {
    json.is_object() && json.at("message_type").exists()
}

impl Downloader {
    /// Gives nothing for what is no part of the chat's record. An event for which the file has no time has the default one.
    pub fn read(&mut self, json: Json) -> Result<Option<Event>, Unreadable> {
        let (message, source) = match json.at("action_type").word() {
            b"add_chat_item" => (chat_item(json)?, Source::Item),
            b"replace_chat_item" => (chat_item(json)?, Source::Replacement),
            b"add_live_chat_ticker_item" => (chat_item(json)?, Source::Aside),
            b"mark_chat_item_as_deleted" | b"remove_chat_item" => {
                let target = json.at("target_message_id").id().ok_or(Unreadable("it has no `target_message_id`"))?;
                (Some(action::deletion(target)), Source::Aside)
            }
            b"mark_chat_items_by_author_as_deleted" | b"remove_chat_item_by_author" => {
                let author = json.at("author.id").id().ok_or(Unreadable("it has no `author.id`"))?;
                (Some(action::ban(author)), Source::Aside)
            }
            b"add_banner_to_live_chat" => (self.pin(json)?, Source::Aside),
            b"remove_banner_for_live_chat" => (self.last_pin.take().map(action::unpin), Source::Aside),
            b"show_live_chat_tooltip" => (None, Source::Aside),
            _ => return Err(Unreadable("its `action_type` is none of YouTube's, so it may be another site's chat")),
        };
        let seconds = json.at("time_in_seconds").number::<f64>().filter(|seconds| seconds.abs() < 1e9);
        let offset_ms = seconds.map(|seconds| (seconds * 1000.0).round() as u64);
        Ok(message.map(|message| Event { message: Message { offset_ms, ..message }, source }))
    }

    /// Other banners leave no text in the file.
    fn pin(&mut self, json: Json) -> Result<Option<Message>, Unreadable> {
        let pinned = json.at("message_id").id().filter(|_| json.at("author.id").exists());
        self.last_pin = pinned.as_ref().map(|pinned| format!("pin:{pinned}"));
        let Some(id) = self.last_pin.clone() else { return Ok(None) };
        Ok(Some(Message { r#type: MessageType::Pin, id, target_id: pinned.map(Into::into), ..common(json)? }))
    }
}

fn chat_item(json: Json) -> Result<Option<Message>, Unreadable> {
    let mut message = common(json)?;
    let notice = |message: &mut Message, kind: &str| {
        message.r#type = MessageType::Notice;
        message.kind = Some(kind.into());
    };
    match json.at("message_type").word() {
        b"text_message" => {}
        b"paid_message" | b"ticker_paid_message_item" => paid(&mut message, MessageType::Superchat, json),
        b"paid_sticker" | b"ticker_paid_sticker_item" => paid(&mut message, MessageType::Sticker, json),
        b"membership_item" => membership(&mut message, json),
        b"ticker_sponsor_item" if json.at("header_secondary_text").or(json.at("header_primary_text")).exists() => {
            membership(&mut message, json);
        }
        b"sponsorships_gift_purchase_announcement" | b"ticker_sponsor_item" => {
            message.r#type = MessageType::Gift;
            message.gift = Some(Box::new(Gift { count: count(&message.message), ..Gift::default() }));
        }
        b"sponsorships_gift_redemption_announcement" => {
            let from = message.message.split_once(" by ").and_then(|(_, from)| text::clipped(from));
            message.r#type = MessageType::GiftReceived;
            message.gift = Some(Box::new(Gift { from, ..Gift::default() }));
        }
        b"viewer_engagement_message" => match item::engagement_kind(json.at("icon"), &message.message) {
            Some(kind) => notice(&mut message, kind),
            None => return Ok(None),
        },
        b"mode_change_message" => notice(&mut message, "mode_change"),
        b"donation_announcement" => notice(&mut message, "donation"),
        b"placeholder_item" | b"ticker_creator_goal_view_model" => return Ok(None),
        _ => {
            message.r#type = MessageType::Unknown;
            message.kind = label(json.at("message_type")).map(Into::into);
        }
    }
    if message.id.is_empty() {
        if message.r#type.is_timed() {
            return Err(Unreadable("it has no `message_id`"));
        }
        message.id = format!("{}:{:016x}", message.r#type.name(), json.fingerprint());
    }
    Ok(Some(message))
}

fn common(json: Json) -> Result<Message, Unreadable> {
    let author = json.at("author");
    let id = json.at("message_id").id().unwrap_or_default();
    let timestamp = match json.at("timestamp") {
        micros if micros.exists() => {
            let micros = micros.number::<f64>().filter(|micros| *micros >= EARLIEST_MICROS);
            let time = micros.and_then(|micros| Timestamp::from_millis(micros as u64 / 1000));
            time.ok_or(Unreadable("its `timestamp` is not a time in microseconds"))?
        }
        _ => token::time_in_id(&id).unwrap_or_default(),
    };
    let (text, parts) = rich(json);
    let mut message = Message {
        id,
        timestamp,
        author: label(author.at("name")).unwrap_or_default(),
        author_id: author.at("id").id(),
        avatar: image(author.at("images")),
        message: text,
        parts,
        ..Message::default()
    };
    for badge in author.at("badges").items() {
        let role = match badge.at("icon_name").word() {
            b"owner" => Role::Owner,
            b"moderator" => Role::Moderator,
            b"verified" => Role::Verified,
            _ if badge.at("icons").exists() => {
                message.badge =
                    Some(Box::new(Image { label: label(badge.at("title")), url: image(badge.at("icons")) }));
                Role::Member
            }
            _ => continue,
        };
        if !message.roles.contains(&role) {
            message.roles.push(role);
        }
    }
    Ok(message)
}

/// The file spells every emoji as its `:name:`, and a link as its target.
fn rich(json: Json) -> (String, Vec<Part>) {
    /// YouTube takes 200 characters.
    const MOST_PARTS: usize = 256;

    let text = json.at("message").str().unwrap_or_default();
    let emotes = json.at("emotes").items().take(MOST_PARTS);
    let emotes: Vec<_> = emotes.filter_map(|emote| Some((emote.at("name").string(limit::ID)?, emote))).collect();
    let mut parts = Vec::<Part>::new();
    let mut rest = &*text;
    while let Some(first) = rest.chars().next() {
        let emote = emotes.iter().find(|(name, _)| rest.starts_with(name));
        let (length, part) = match (emote, leading_link(rest)) {
            _ if parts.len() == MOST_PARTS || text.len() > limit::URL => (rest.len(), plain(rest)),
            (Some((name, emote)), _) => (name.len(), emoji(name, *emote)),
            (None, Some(link)) => (link.len(), Part { url: link_target(link), ..plain(link) }),
            (None, None) => (first.len_utf8(), plain(&rest[..first.len_utf8()])),
        };
        rest = &rest[length..];
        match parts.last_mut() {
            Some(last) if is_plain(last) && is_plain(&part) => last.text.push_str(&part.text),
            _ => parts.push(part),
        }
    }
    let whole = parts.iter().map(|part| &*part.text).collect();
    (whole, if parts.iter().all(is_plain) { Vec::new() } else { parts })
}

fn leading_link(text: &str) -> Option<&str> {
    (text.starts_with("https://") || text.starts_with("http://")).then(|| text.split_whitespace().next())?
}

fn emoji(name: &str, emote: Json) -> Part {
    let is_custom = emote.at("is_custom_emoji").is_true() || emote.at("id").word().contains(&b'/');
    match emote.at("id").id().filter(|_| !is_custom) {
        Some(character) => plain(&character),
        None => Part { emoji: image(emote.at("images")), ..plain(name) },
    }
}

fn plain(text: &str) -> Part {
    Part { text: text.into(), ..Part::default() }
}

fn is_plain(part: &Part) -> bool {
    part.url.is_none() && part.emoji.is_none()
}

/// The last is the largest that YouTube listed.
fn image(images: Json) -> Option<String> {
    image_url(images.items().last()?.at("url"))
}

/// The file's own `amount` and `currency` are guesses from the same text.
fn paid(message: &mut Message, r#type: MessageType, json: Json) {
    message.r#type = r#type;
    message.amount = label(json.at("money.text").or(json.at("amount"))).map(|text| Box::new(amount(&text)));
    let rgba = json.at("body_background_colour").or(json.at("background_colour")).word();
    let rgb = rgba.get(..7).filter(|rgb| rgb[0] == b'#' && rgb[1..].iter().all(u8::is_ascii_hexdigit));
    message.color = rgb.map(|rgb| String::from_utf8_lossy(rgb).into());
    message.sticker = image(json.at("sticker_images")).map(|url| Box::new(Image { label: None, url: Some(url) }));
}

fn membership(message: &mut Message, json: Json) {
    let subtext = label(json.at("header_secondary_text"));
    let membership = if let Some(tenure) = label(json.at("header_primary_text")) {
        message.r#type = MessageType::Milestone;
        Membership { tier: subtext, months: item::months(&tenure, count(&tenure)), upgrade: false }
    } else {
        message.r#type = MessageType::Membership;
        let line = subtext.unwrap_or_default();
        let upgraded_to = line.strip_prefix("Upgraded membership to ");
        let tier =
            upgraded_to.or(line.strip_prefix("Welcome to ")).and_then(|tier| text::clipped(tier.strip_suffix('!')?));
        let membership = Membership { tier, months: None, upgrade: upgraded_to.is_some() };
        // A ticker's own words are only its label.
        if !line.is_empty() {
            message.message = line;
            message.parts.clear();
        }
        membership
    };
    message.membership = Some(Box::new(membership));
}
