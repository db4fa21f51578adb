//! The types of message, and sets of them.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Error, text::comma_separated};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageType {
    #[default]
    Chat,
    Superchat,
    Sticker,
    Membership,
    Milestone,
    Gift,
    GiftReceived,
    Jewels,
    Delete,
    Ban,
    Pin,
    Unpin,
    Poll,
    Raid,
    Notice,
    Gap,
    Unknown,
    Erased,
}

impl MessageType {
    pub const NAMED: [(Self, &str); 18] = [
        (Self::Chat, "chat"),
        (Self::Superchat, "superchat"),
        (Self::Sticker, "sticker"),
        (Self::Membership, "membership"),
        (Self::Milestone, "milestone"),
        (Self::Gift, "gift"),
        (Self::GiftReceived, "gift_received"),
        (Self::Jewels, "jewels"),
        (Self::Delete, "delete"),
        (Self::Ban, "ban"),
        (Self::Pin, "pin"),
        (Self::Unpin, "unpin"),
        (Self::Poll, "poll"),
        (Self::Raid, "raid"),
        (Self::Notice, "notice"),
        (Self::Gap, "gap"),
        (Self::Unknown, "unknown"),
        (Self::Erased, "erased"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1
    }

    /// Someone paid for it, so it must never count twice.
    pub fn is_payment(self) -> bool {
        matches!(self, Self::Superchat | Self::Sticker | Self::Membership | Self::Milestone | Self::Gift | Self::Jewels)
    }

    /// Whether messages of this type bear the time at which they took their place in the chat. The others have the
    /// time of their receipt or, like a pin, that of an older message.
    pub fn is_timed(self) -> bool {
        use MessageType::*;
        matches!(self, Chat | Superchat | Sticker | Membership | Milestone | Gift | GiftReceived)
    }
}

/// The types that a reader asked for. `gap` is in every set: no filter may hide that messages are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeSet(u32);

impl TypeSet {
    pub const ALL: Self = Self((1 << MessageType::NAMED.len()) - 1);

    pub fn with(self, message_type: MessageType) -> Self {
        Self(self.0 | 1 << message_type as u32)
    }

    pub fn contains(self, message_type: MessageType) -> bool {
        self.0 & (1 << message_type as u32) != 0
    }

    /// Whether it counts toward a number of messages that was asked for. A gap that only passes does not.
    pub fn counts(self, message_type: MessageType) -> bool {
        self.contains(message_type) && (message_type != MessageType::Gap || self.0.is_power_of_two())
    }
}

impl Default for TypeSet {
    fn default() -> Self {
        Self::ALL
    }
}

impl FromStr for TypeSet {
    type Err = Error;

    /// Reads a comma-separated list. An empty one means every type.
    fn from_str(list: &str) -> Result<Self, Error> {
        let mut bits = 0;
        for name in comma_separated(list) {
            let Some((found, _)) = MessageType::NAMED.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)) else {
                let known = MessageType::NAMED.map(|(_, name)| name).join(", ");
                return Err(Error::invalid(format!("{name:?} is not a message type. `types` takes any of: {known}.")));
            };
            bits |= 1 << *found as u32;
        }
        Ok(if bits == 0 { Self::ALL } else { Self(bits | 1 << MessageType::Gap as u32) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_one_name_in_filters_and_in_json() {
        for (message_type, name) in MessageType::NAMED {
            assert_eq!(message_type.name(), name);
            assert_eq!(serde_json::to_value(message_type).unwrap(), name);
        }
    }

    #[test]
    fn gaps_pass_every_filter() {
        let set: TypeSet = " superchat ,Sticker,".parse().unwrap();
        let passed: Vec<_> = MessageType::NAMED.iter().filter(|(t, _)| set.contains(*t)).map(|(_, n)| *n).collect();
        assert_eq!(passed, ["superchat", "sticker", "gap"]);
    }
}
