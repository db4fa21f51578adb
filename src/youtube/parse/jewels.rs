//! Gifts bought with Jewels: an item of the chat list, and the card that is laid over the video.

use super::{
    json::Json,
    link::image,
    text::{count, label},
};
use crate::model::{Gift, Message, MessageType};

/// An item is one gift, also when it reads "comboed x8 Heart for 80 Jewels": the other seven are items too.
pub fn item(message: &mut Message, item: Json) {
    let described = label(item.at("giftImageA11yLabel"));
    let line = label(item.at("text")).or(described.clone()).unwrap_or_default();
    let mut gift = gift_in_line(&line);
    gift.name = gift.name.or_else(|| name_in_label(&described?));
    gift.url = image(item.at("giftImage"));
    fill(message, item, line, gift);
}

/// Only a card has the giver's id, and a `count`: how far the combo has come, not how many gifts are new.
pub fn card(message: &mut Message, card: Json, holder: Json) {
    let options = card.at("elementRenderer").or(holder.at("elementRenderer")).at("compatibilityOptions");
    message.id = options.at("liveChatId").or(card.at("id")).id().unwrap_or_default();
    message.author_id = options.at("liveChatAuthorExternalChannelId").id();
    let described = label(card.at("giftA11yLabel"));
    let line = label(card.at("detailText")).or(described.clone()).unwrap_or_default();
    let mut gift = gift_in_line(&line);
    gift.name = gift.name.or_else(|| name_in_label(&described?));
    gift.url = image(card.at("attributionImage"));
    gift.count = Some(card.at("comboCount").number().unwrap_or(1).max(1));
    gift.jewels = gift.jewels.filter(|_| gift.count == Some(1));
    fill(message, card, line, gift);
}

fn fill(message: &mut Message, item: Json, line: String, gift: Gift) {
    message.r#type = MessageType::Jewels;
    message.avatar = image(item.at("authorAvatar.avatarViewModel.image"));
    message.message = line;
    message.parts.clear();
    message.gift = Some(Box::new(gift));
}

/// Reads "sent Rose", "sent Rose for 10 Jewels" or "comboed x8 Rose for 80 Jewels".
fn gift_in_line(line: &str) -> Gift {
    let (words, jewels) = match line.rsplit_once(" for ") {
        Some((words, price)) if price.contains("Jewel") => (words, count(price)),
        _ => (line, None),
    };
    let (verb, rest) = words.split_once(' ').unwrap_or_default();
    match verb {
        "sent" | "Sent" if rest != "a gift" => Gift { name: Some(rest.into()), jewels, ..Gift::default() },
        // A combo's figure is sometimes its total, and sometimes the price of one.
        "comboed" | "Comboed" => Gift { name: rest.split_once(' ').map(|(_, name)| name.into()), ..Gift::default() },
        _ => Gift::default(),
    }
}

/// Reads "@ann sent a gift, Rose". A handle has no comma.
fn name_in_label(description: &str) -> Option<String> {
    description.split_once(", ").map(|(_, name)| name.into())
}
