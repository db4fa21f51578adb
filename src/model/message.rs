//! A chat message as clients see it: one shape for every type. `docs/api.md` describes each field.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{MessageType, Timestamp};

/// Far above any of YouTube's ids, and short enough for the index of any store.
const LONGEST_LINGERING_ID: usize = 1024;

/// Fields that most messages lack are boxed, to keep the common ones small.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "One shape for every type. Fields that do not apply are left out, and new ones may appear.")]
pub struct Message {
    pub r#type: MessageType,
    /// YouTube's id for the item, or one made for an event that has none.
    pub id: String,
    pub timestamp: Timestamp,
    pub author: String,
    /// Plain text. Custom emoji are `:shortcuts:`, and links their full target.
    pub message: String,
    pub author_id: Option<String>,
    /// An absolute https URL, like every image.
    pub avatar: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<Role>,
    pub badge: Option<Box<Image>>,
    /// The place on the leaderboard.
    pub rank: Option<u32>,
    /// Only with links or custom emoji. The texts join to `message`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    pub amount: Option<Box<Amount>>,
    /// `#rrggbb`.
    pub color: Option<Box<str>>,
    pub sticker: Option<Box<Image>>,
    pub membership: Option<Box<Membership>>,
    pub gift: Option<Box<Gift>>,
    /// Of `delete`, `pin` and `unpin`.
    pub target_id: Option<Box<str>>,
    /// Of `ban`.
    pub target_author_id: Option<Box<str>>,
    pub poll: Option<Box<Poll>>,
    pub raid: Option<Box<Raid>>,
    /// Of `notice` and `unknown`.
    pub kind: Option<Box<str>>,
    /// Messages may be missing between these times.
    pub gap: Option<Box<Gap>>,
    /// YouTube's JSON for an `unknown` item.
    pub raw: Option<RawJson>,
    /// Of `erased`. It is stored, and never sent.
    #[serde(skip)]
    pub tally: Option<Box<Tally>>,
    /// It is of a members-only chat, and makes any room private that takes it. Only history and exports show this.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub private: bool,
    /// The position in the video.
    pub offset_ms: Option<u64>,
    /// It takes the place of an earlier message with this id.
    #[serde(default, skip_serializing_if = "is_false")]
    pub replaces: bool,
    /// It was filled in later from the replay.
    #[serde(default, skip_serializing_if = "is_false")]
    pub recovered: bool,
}

impl Message {
    /// YouTube may repeat it in a ticker or banner for hours after it has scrolled out of the chat.
    pub fn lingers(&self) -> bool {
        use MessageType::{Notice, Pin, Raid};
        let is_banner = matches!(self.r#type, Pin | Raid | Notice) && !self.replaces;
        (self.counts_as_payment() || is_banner) && self.id.len() <= LONGEST_LINGERING_ID
    }

    /// How many gifts it stands for, if it is a gift.
    pub fn gift_count(&self) -> u32 {
        self.gift.as_ref().and_then(|gift| gift.count).unwrap_or(1)
    }

    pub fn gift_name(&self) -> &str {
        self.gift.as_ref().and_then(|gift| gift.name.as_deref()).unwrap_or_default()
    }

    /// What it adds to its room's figures, which stays the same when it is erased.
    pub fn tally(&self) -> Tally {
        if let Some(tally) = &self.tally {
            return Tally::clone(tally);
        }
        let amount = self.amount.as_ref().filter(|_| self.r#type.is_payment());
        Tally {
            is_payment: self.counts_as_payment(),
            is_replacement: self.replaces && !self.counts_as_payment(),
            paid: amount.and_then(|amount| amount.currency.clone().zip(amount.micros)),
        }
    }

    /// A Jewels gift is replaced as its combo grows, and stays one payment.
    pub fn counts_as_payment(&self) -> bool {
        self.r#type.is_payment() && !(self.r#type == MessageType::Jewels && self.replaces)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub is_payment: bool,
    /// It stands for an earlier message, which is counted already.
    pub is_replacement: bool,
    /// The currency, and millionths of it.
    pub paid: Option<(String, u64)>,
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Owner,
    Moderator,
    Member,
    Verified,
}

/// A member's badge or a sticker.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub label: Option<String>,
    pub url: Option<String>,
}

/// Plain text, a link (`url`) or a custom emoji (`emoji`, its image).
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub text: String,
    pub url: Option<String>,
    pub emoji: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Amount {
    pub text: String,
    pub micros: Option<u64>,
    /// ISO 4217.
    pub currency: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Membership {
    pub tier: Option<String>,
    pub months: Option<u32>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub upgrade: bool,
}

/// Memberships bought have a `count`, and one received a `from`. A Jewels gift has the rest, with `jewels` the price of
/// one, and a `count` if the message stands for several.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gift {
    pub count: Option<u32>,
    pub from: Option<String>,
    pub name: Option<String>,
    pub jewels: Option<u32>,
    pub url: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Poll {
    pub id: String,
    pub question: Option<String>,
    pub choices: Vec<Choice>,
    pub votes: Option<u64>,
    pub closed: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub text: String,
    /// From 0 to 1.
    pub ratio: Option<f64>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Raid {
    pub direction: Direction,
    pub channel: Option<String>,
    pub video_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    In,
    Out,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub from: Timestamp,
    pub to: Timestamp,
}

/// Valid JSON on one line, kept as text so that its depth and size cost nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Box<RawValue>")]
#[schemars(with = "serde_json::Value", inline)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    pub fn parse(json: String) -> serde_json::Result<Self> {
        RawValue::from_string(json).map(Self::from)
    }

    pub fn get(&self) -> &str {
        self.0.get()
    }
}

impl From<Box<RawValue>> for RawJson {
    fn from(raw: Box<RawValue>) -> Self {
        // Inside JSON strings line breaks are escaped, so these can only be layout.
        if !raw.get().contains(['\n', '\r']) {
            return Self(raw);
        }
        let one_line = raw.get().split(['\n', '\r']).map(|line| line.trim_matches([' ', '\t'])).collect();
        Self(RawValue::from_string(one_line).unwrap_or_default())
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}
