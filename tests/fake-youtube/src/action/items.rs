//! The renderers of chat items, and their tickers.

use std::time::Duration;

use serde_json::{Value, json};

use super::runs::{label, text_runs, thumbnails};
use super::{Action, Author, Item, Role};
use crate::ids;

/// The header colour, the body colour and the ticker's seconds, for each tier of payment.
const TIERS: [(u32, u32, u64); 7] = [
    (4279592384, 4280191205, 60),
    (4278237396, 4278248959, 60),
    (4278239141, 4280150454, 120),
    (4294947584, 4294953512, 300),
    (4293284096, 4294278144, 600),
    (4290910299, 4293467747, 1800),
    (4291821568, 4293271831, 3600),
];
const WHITE: u32 = 4294967295;
const BLACK: u32 = 4278190080;

impl Action {
    /// `{"<renderer name>": {…}}`.
    pub(super) fn renderer(&self, item: &Item, owner: &Author, usec: u64) -> Value {
        let (header_colour, body_colour, _) = TIERS[self.tier - 1];
        let (name, mut body) = match item {
            Item::Text => {
                let mut body = self.signed(owner, json!({"message": {}}));
                if let Some(rank) = self.rank {
                    body["beforeContentButtons"] = json!([crown(rank)]);
                }
                ("liveChatTextMessageRenderer", body)
            }
            Item::SuperChat { amount } => {
                let mut body = json!({
                    "purchaseAmountText": {"simpleText": amount}, "isV2Style": true,
                    "headerBackgroundColor": header_colour, "headerTextColor": BLACK,
                    "bodyBackgroundColor": body_colour, "bodyTextColor": BLACK,
                });
                if let Some(rank) = self.rank {
                    body["leaderboardBadge"] = crown(rank);
                }
                ("liveChatPaidMessageRenderer", self.signed(owner, body))
            }
            Item::Sticker { amount, label } => {
                let body = json!({
                    "purchaseAmountText": {"simpleText": amount}, "sticker": sticker(label),
                    "backgroundColor": body_colour, "moneyChipBackgroundColor": body_colour,
                    "moneyChipTextColor": WHITE, "stickerDisplayWidth": 40, "stickerDisplayHeight": 40,
                });
                ("liveChatPaidStickerRenderer", self.signed(owner, body))
            }
            Item::Membership { greeting, level } => {
                let subtext = match level.as_str() {
                    "" => text_runs(&["Welcome!"]),
                    level => text_runs(&[greeting, level, "!"]),
                };
                ("liveChatMembershipItemRenderer", self.signed(owner, json!({"headerSubtext": subtext})))
            }
            Item::Milestone { months, level } => {
                let unit = if *months == 1 { " month" } else { " months" };
                let mut body = json!({"headerPrimaryText": text_runs(&["Member for ", &months.to_string(), unit])});
                if !level.is_empty() {
                    body["headerSubtext"] = json!({"simpleText": level});
                }
                if self.message.is_empty() {
                    body["empty"] = true.into();
                }
                ("liveChatMembershipItemRenderer", self.signed(owner, body))
            }
            Item::GiftPurchase { count } => {
                let words = ["Sent ", &count.to_string(), " ", owner.channel_title(), " gift memberships"];
                let runs = words.map(|text| json!({"text": text, "bold": true}));
                let mut header = json!({"primaryText": {"runs": runs}});
                self.author.describe(&mut header);
                let body = json!({
                    "authorExternalChannelId": self.author.channel_id,
                    "header": {"liveChatSponsorshipsHeaderRenderer": header},
                });
                ("liveChatSponsorshipsGiftPurchaseAnnouncementRenderer", body)
            }
            Item::GiftRedemption { giver } => {
                let body = json!({"message": {"runs": [
                    {"text": "received a gift membership by ", "italics": true},
                    {"text": giver, "bold": true, "italics": true},
                ]}});
                ("liveChatSponsorshipsGiftRedemptionAnnouncementRenderer", self.signed(owner, body))
            }
            Item::Jewels { gift, jewels } => {
                return json!({"giftMessageViewModel": self.jewel_gift(gift, *jewels)});
            }
            Item::Placeholder => ("liveChatPlaceholderItemRenderer", json!({})),
            Item::ModeChange { icon, subtext } => {
                let body = json!({
                    "icon": {"iconType": icon},
                    "text": {"runs": [{"text": self.plain_text(), "bold": true}]},
                    "subtext": {"runs": [{"text": subtext, "italics": true}]},
                });
                ("liveChatModeChangeMessageRenderer", body)
            }
            Item::Notice => {
                let body = json!({"icon": {"iconType": "YOUTUBE_ROUND"}, "message": text_runs(&[&self.plain_text()])});
                ("liveChatViewerEngagementMessageRenderer", body)
            }
            Item::Donation { amount, cause } => {
                let body =
                    json!({"text": text_runs(&["Anonymous donated ", amount]), "subtext": text_runs(&["to ", cause])});
                ("liveChatDonationAnnouncementRenderer", body)
            }
            Item::Unknown { renderer } => (renderer.as_str(), self.signed(owner, json!({}))),
        };
        body["id"] = self.id.as_str().into();
        body["timestampUsec"] = usec.to_string().into();
        Value::from_iter([(name, body)])
    }

    /// Adds the author, and the message if there is one.
    fn signed(&self, owner: &Author, mut body: Value) -> Value {
        self.author.describe(&mut body);
        body["authorExternalChannelId"] = self.author.channel_id.as_str().into();
        body["contextMenuEndpoint"] = json!({
            "commandMetadata": {"webCommandMetadata": {"ignoreNavigation": true}},
            "liveChatItemContextMenuEndpoint": {"params": format!("Q2g0S0hBb2FR{}", ids::opaque(&self.id, 200))},
        });
        body["contextMenuAccessibility"] = label("Chat actions");
        if !self.message.is_empty() {
            body["message"]["runs"] = self.message.iter().map(|run| run.json(&owner.channel_id)).collect();
        }
        body
    }

    fn jewel_gift(&self, gift: &str, jewels: Option<u32>) -> Value {
        let price = jewels.map(|count| format!(" for {count} Jewels")).unwrap_or_default();
        let image = format!("//www.gstatic.com/youtube/img/pdg/gift/assets/{}.png", ids::opaque(gift, 12));
        json!({
            "id": self.id,
            "text": {"content": format!("sent {gift}{price}")},
            "authorName": {"content": format!("{} ", self.author.name)},
            "authorAvatar": {"avatarViewModel": {"image": {"sources": self.author.photo()["thumbnails"]}}},
            "giftImage": {"sources": thumbnails(&image, &[480, 640], "")["thumbnails"]},
            "giftImageA11yLabel": format!("{} sent a gift, {gift}", self.author.name),
        })
    }

    pub(super) fn card(&self, id: &str, gift: &str, combo: u32) -> Value {
        let card = json!({
            "id": id,
            "authorName": {"content": self.author.name},
            "detailText": {"content": "Sent a gift"},
            "giftA11yLabel": format!("{} sent a gift, Image of a {}", self.author.name, gift.to_lowercase()),
            "comboCount": combo,
            "elementRenderer": {
                "compatibilityOptions": {"liveChatId": id, "liveChatAuthorExternalChannelId": self.author.channel_id},
            },
        });
        let widget =
            json!({"interactivityWidgetRenderer": {"id": id, "content": {"giftAttributionItemViewModel": card}}});
        json!({"updateOrAddInteractivityWidgetAction": {"widgetRenderer": widget}})
    }

    /// The ticker has the item's id, and a copy of the item.
    pub(super) fn ticker(&self, item: &Item, renderer: &Value) -> Option<(Role, Value)> {
        let (dark, light, seconds) = TIERS[self.tier - 1];
        let sponsor = |detail: String| {
            let body = json!({"detailText": {"simpleText": detail}, "sponsorPhoto": self.author.photo()});
            ("liveChatTickerSponsorItemRenderer", body)
        };
        let (name, mut body) = match item {
            _ if !self.ticker => return None,
            Item::SuperChat { .. } => (
                "liveChatTickerPaidMessageItemRenderer",
                json!({"authorPhoto": self.author.photo(), "authorUsername": {"simpleText": self.author.name}}),
            ),
            Item::Sticker { label, .. } => (
                "liveChatTickerPaidStickerItemRenderer",
                json!({"authorPhoto": self.author.photo(), "tickerThumbnails": [sticker(label)]}),
            ),
            Item::Membership { .. } => sponsor("Member".into()),
            Item::Milestone { months, .. } => sponsor(format!("{months} mths")),
            Item::GiftPurchase { count } => sponsor(count.to_string()),
            _ => return None,
        };
        let mut copy = renderer.clone();
        if let Some(Value::Object(gift)) = copy.get_mut("liveChatSponsorshipsGiftPurchaseAnnouncementRenderer") {
            gift.retain(|key, _| key != "id" && key != "timestampUsec");
        }
        body["id"] = self.id.as_str().into();
        body["authorExternalChannelId"] = self.author.channel_id.as_str().into();
        body["startBackgroundColor"] = light.into();
        body["endBackgroundColor"] = dark.into();
        body["durationSec"] = seconds.into();
        body["fullDurationSec"] = seconds.into();
        body["showItemEndpoint"]["showLiveChatItemEndpoint"]["renderer"] = copy;
        let action = json!({"addLiveChatTickerItemAction": {"item": {name: body}, "durationSec": seconds.to_string()}});
        Some((Role::Ticker(Duration::from_secs(seconds)), action))
    }
}

fn crown(rank: u32) -> Value {
    json!({"buttonViewModel": {"iconName": "CROWN", "title": format!("#{rank}"), "accessibilityText": format!("#{rank}")}})
}

fn sticker(description: &str) -> Value {
    let mut image =
        thumbnails(&format!("//lh3.googleusercontent.com/{}", ids::opaque(description, 72)), &[40, 80], "-rp");
    image["accessibility"] = label(description);
    image
}
