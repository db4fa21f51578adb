//! The items of the chat list.

use serde_json::Value;

use super::{
    amount, jewels,
    json::{Json, lossy},
    limit,
    link::image,
    text::{self, count, label},
};
use crate::model::{Gift, Image, Membership, Message, MessageType, RawJson, Role, Timestamp};

/// Reads a renderer by the key that it is under. Gives nothing for one that is not part of the chat's record.
pub fn read(item: Json) -> Option<Message> {
    let mut message = common(item);
    match item.key() {
        b"liveChatTextMessageRenderer" => {}
        b"liveChatPaidMessageRenderer" => paid(&mut message, MessageType::Superchat, item),
        b"liveChatPaidStickerRenderer" => paid(&mut message, MessageType::Sticker, item),
        b"liveChatMembershipItemRenderer" => membership(&mut message, item),
        b"liveChatSponsorshipsGiftPurchaseAnnouncementRenderer" => gift_bought(&mut message, item),
        b"liveChatSponsorshipsGiftRedemptionAnnouncementRenderer" => {
            let from = text::runs(item.at("message")).nth(1).and_then(|run| label(run.at("text")));
            gift(&mut message, MessageType::GiftReceived, Gift { from, ..Gift::default() });
        }
        b"giftMessageViewModel" => jewels::item(&mut message, item),
        b"liveChatPlaceholderItemRenderer" => return None,
        b"liveChatViewerEngagementMessageRenderer" => {
            let kind = engagement_kind(item.at("icon.iconType"), &message.message)?;
            notice(&mut message, kind, item, &[]);
        }
        b"liveChatModeChangeMessageRenderer" => notice(&mut message, "mode_change", item, &["text", "subtext"]),
        b"liveChatDonationAnnouncementRenderer" => notice(&mut message, "donation", item, &["text", "subtext"]),
        b"liveChatModerationMessageRenderer" => notice(&mut message, "moderation", item, &[]),
        b"liveChatAutoModMessageRenderer" => notice(&mut message, "held_for_review", item, &["headerText"]),
        b"liveChatRestrictedParticipationRenderer" => notice(&mut message, "restricted", item, &[]),
        b"liveChatProductItemRenderer" => notice(&mut message, "product", item, &["title", "price", "vendorName"]),
        b"liveChatBannerChatSummaryRenderer" => notice(&mut message, "summary", item, &["chatSummary"]),
        b"liveChatCallForQuestionsRenderer" => {
            message.author = label(item.at("creatorAuthorName")).unwrap_or_default();
            message.avatar = image(item.at("creatorAvatar"));
            notice(&mut message, "question", item, &["questionMessage"]);
        }
        _ => return Some(unknown(item)),
    }
    Some(message)
}

/// The kind of notice, if it is one that is kept.
pub fn engagement_kind(icon: Json, text: &str) -> Option<&'static str> {
    match icon.word() {
        b"POLL" => Some("poll_result"),
        b"" if text.contains("Poll complete") => Some("poll_result"),
        // The welcome and its like are made anew, with a new id, for each viewer and reload.
        b"YOUTUBE_ROUND" | b"" => None,
        _ => Some("engagement"),
    }
}

/// A ticker stands for a chat item, and usually holds a copy of it.
pub fn ticker(ticker: Json) -> Option<Message> {
    let r#type = match ticker.key() {
        b"liveChatTickerPaidMessageItemRenderer" => MessageType::Superchat,
        b"liveChatTickerPaidStickerItemRenderer" => MessageType::Sticker,
        b"liveChatTickerSponsorItemRenderer" => MessageType::Membership,
        b"liveChatTickerCreatorGoalViewModel" => return None,
        _ => return Some(unknown(ticker)),
    };
    let copy = ticker.at("showItemEndpoint.showLiveChatItemEndpoint.renderer").typed();
    if copy.exists() {
        return read(copy);
    }
    Some(Message {
        r#type,
        author: label(ticker.at("authorUsername")).unwrap_or_default(),
        avatar: image(ticker.at("authorPhoto").or(ticker.at("sponsorPhoto"))),
        amount: label(ticker.at("amount")).map(|text| Box::new(amount(&text))),
        ..common(ticker)
    })
}

/// Keeps a value that is not understood, with whatever it has in common with known items. Its JSON is left out
/// if a strict parser would refuse it: a stored message that a client cannot read would stop that client for good.
pub fn unknown(value: Json) -> Message {
    let kind = text::clipped(&lossy(value.key())).unwrap_or_else(|| "action".to_owned());
    let mut message = Message { r#type: MessageType::Unknown, kind: Some(kind.into()), ..heading(value) };
    if value.raw().len() <= limit::ACTION {
        (message.message, message.parts) = text::rich(value.at("message"));
        let raw = lossy(value.raw());
        let is_readable = serde_json::from_str(&raw).is_ok_and(|json| depth(&json) <= limit::RAW_DEPTH);
        message.raw = is_readable.then(|| RawJson::parse(raw.into_owned()).ok()).flatten();
    }
    message
}

fn depth(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A `chat` message of the fields that most items share.
pub fn common(item: Json) -> Message {
    let mut message = heading(item);
    (message.message, message.parts) = text::rich(item.at("message"));
    message
}

fn heading(item: Json) -> Message {
    let sent = item.at("timestampUsec").number::<u64>().and_then(|micros| Timestamp::from_millis(micros / 1000));
    let mut message = Message {
        id: item.at("id").id().unwrap_or_default(),
        timestamp: sent.unwrap_or_default(),
        author_id: item.at("authorExternalChannelId").id(),
        ..Message::default()
    };
    author(&mut message, item);
    message
}

fn author(message: &mut Message, item: Json) {
    message.author = label(item.at("authorName")).unwrap_or_default();
    message.avatar = image(item.at("authorPhoto"));
    for badge in item.at("authorBadges").items().map(Json::typed) {
        let role = match badge.at("icon.iconType").word() {
            b"OWNER" => Role::Owner,
            b"MODERATOR" => Role::Moderator,
            b"VERIFIED" => Role::Verified,
            _ if badge.at("customThumbnail").exists() => {
                let label = label(badge.at("tooltip"));
                let url = image(badge.at("customThumbnail"));
                message.badge = Some(Box::new(Image { label, url }));
                Role::Member
            }
            _ => continue,
        };
        if !message.roles.contains(&role) {
            message.roles.push(role);
        }
    }
    let buttons = item.at("beforeContentButtons").items().map(Json::typed);
    let mut crowns = buttons.filter(|button| button.at("iconName").is("CROWN"));
    let crown = crowns.next().unwrap_or_else(|| item.at("leaderboardBadge.buttonViewModel"));
    message.rank = label(crown.at("title")).and_then(|title| count(&title));
}

fn paid(message: &mut Message, r#type: MessageType, item: Json) {
    message.r#type = r#type;
    message.amount = label(item.at("purchaseAmountText")).map(|text| Box::new(amount(&text)));
    // A message's body and a sticker have the same colour in the same tier.
    let argb = item.at("bodyBackgroundColor").or(item.at("backgroundColor")).or(item.at("headerBackgroundColor"));
    message.color = argb.number::<u32>().map(|argb| format!("#{:06x}", argb & 0xff_ffff).into());
    let sticker = item.at("sticker");
    message.sticker = sticker.is_object().then(|| {
        Box::new(Image { label: label(sticker.at("accessibility.accessibilityData.label")), url: image(sticker) })
    });
}

fn membership(message: &mut Message, item: Json) {
    let tenure = item.at("headerPrimaryText");
    let subtext = item.at("headerSubtext");
    let membership = if let Some(words) = label(tenure) {
        message.r#type = MessageType::Milestone;
        Membership { tier: label(subtext), months: months(&words, figure(tenure)), upgrade: false }
    } else {
        message.r#type = MessageType::Membership;
        let line = label(subtext).unwrap_or_default();
        let upgrade = line.starts_with("Upgraded");
        if message.message.is_empty() {
            message.message = line;
        }
        // The tier stands between "Welcome to " and "!". A channel without tiers has one run.
        let runs: Vec<_> = text::runs(subtext).filter_map(text::shown).collect();
        let tier = if let [_, tier @ .., _] = &runs[..] { text::clipped(&tier.concat()) } else { None };
        Membership { tier, months: None, upgrade }
    };
    message.membership = Some(Box::new(membership));
}

/// From words such as "Member for 2 years", and the figure in them.
pub fn months(words: &str, figure: Option<u32>) -> Option<u32> {
    figure?.checked_mul(if words.contains("year") { 12 } else { 1 })
}

fn gift_bought(message: &mut Message, item: Json) {
    let header = item.at("header").typed().or(item);
    author(message, header);
    (message.message, message.parts) = text::rich(header.at("primaryText"));
    gift(message, MessageType::Gift, Gift { count: figure(header.at("primaryText")), ..Gift::default() });
}

fn gift(message: &mut Message, r#type: MessageType, gift: Gift) {
    message.r#type = r#type;
    message.gift = Some(Box::new(gift));
}

/// Unless the item has a `message`, its text is that of `fields`, one to a line.
fn notice(message: &mut Message, kind: &str, item: Json, fields: &[&str]) {
    message.r#type = MessageType::Notice;
    message.kind = Some(kind.into());
    if message.message.is_empty() {
        let lines = fields.iter().map(|field| text::rich(item.at(field)).0).filter(|line| !line.is_empty());
        message.message = lines.collect::<Vec<_>>().join("\n");
    }
}

/// The number in a sentence. In every language it is a run of its own, unless the sentence is all one run.
fn figure(sentence: Json) -> Option<u32> {
    text::runs(sentence).find_map(|run| run.at("text").number()).or_else(|| count(&label(sentence)?))
}
