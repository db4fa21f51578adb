//! Continuation tokens and item ids: protobuf in URL-safe base64, with padding that is absent or percent-encoded.

use std::ops::Range;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::{json::Json, limit};
use crate::model::{ChannelId, Timestamp, VideoId};

/// The one field of a live chat's token, and of a replay's.
const LIVE: u64 = 119_693_434;
const REPLAY: u64 = 156_074_452;

const TOP_CHAT: u8 = 4;
const ALL_CHAT: u8 = 1;

/// The token in a `…ContinuationData`.
pub fn read(data: Json) -> Option<String> {
    data.at("continuation").string(limit::TOKEN)
}

/// The same token for all chat instead of Top chat, or nothing if its shape is not known.
pub fn all_chat_token(token: &str) -> Option<String> {
    let (mut message, padding) = decode(token)?;
    let chat_type = field(&message, &[LIVE, 16, 1]).or_else(|| field(&message, &[REPLAY, 14, 1]))?;
    let [chat_type @ (TOP_CHAT | ALL_CHAT)] = &mut message[chat_type] else { return None };
    *chat_type = ALL_CHAT;
    Some(URL_SAFE_NO_PAD.encode(message) + padding)
}

/// The channel that a token's header names.
pub fn channel(token: &str) -> Option<ChannelId> {
    let (message, _) = decode(token)?;
    let header = field(&message, &[LIVE, 3]).or_else(|| field(&message, &[REPLAY, 3]))?;
    let (header, _) = decode(str::from_utf8(&message[header]).ok()?)?;
    ChannelId::exact(&header[field(&header, &[1, 5, 1])?])
}

/// The video and channel that the `params` of an item's menu name.
pub fn origin(params: &str) -> Option<(VideoId, ChannelId)> {
    let (inner, _) = decode(params)?;
    let (menu, _) = decode(str::from_utf8(&inner).ok()?)?;
    Some((VideoId::exact(&menu[field(&menu, &[3, 5, 2])?])?, ChannelId::exact(&menu[field(&menu, &[3, 5, 1])?])?))
}

/// The time at which YouTube made an item's id. A gift or a poll's result has no other.
pub fn time_in_id(id: &str) -> Option<Timestamp> {
    /// The years 2010 to 2100. Anything else is a number in an id of another form.
    const PLAUSIBLE_MICROS: Range<u64> = 1_262_304_000_000_000..4_102_444_800_000_000;

    let (id, _) = decode(id)?;
    let (key, _) = decode(str::from_utf8(&id[field(&id, &[1, 1])?]).ok()?)?;
    let micros = varint(&key, &mut field(&key, &[1])?.start).filter(|micros| PLAUSIBLE_MICROS.contains(micros))?;
    Timestamp::from_millis(micros / 1000)
}

/// Gives the bytes, and the padding as it was spelled.
fn decode(token: &str) -> Option<(Vec<u8>, &str)> {
    let (digits, padding) = token.split_at(token.find(['%', '=']).unwrap_or(token.len()));
    (token.len() <= limit::TOKEN).then(|| Some((URL_SAFE_NO_PAD.decode(digits).ok()?, padding)))?
}

/// Where the value at the end of a path of field numbers lies.
fn field(message: &[u8], path: &[u64]) -> Option<Range<usize>> {
    path.iter().try_fold(0..message.len(), |within, &number| {
        let message = &message[..within.end];
        let mut at = within.start;
        loop {
            let tag = varint(message, &mut at)?;
            let length = match tag & 7 {
                0 => message[at..].iter().position(|byte| byte & 0x80 == 0)? + 1,
                1 => 8,
                2 => varint(message, &mut at)?.try_into().ok()?,
                5 => 4,
                _ => return None,
            };
            let value = at..at.checked_add(length).filter(|&end| end <= message.len())?;
            if tag >> 3 == number {
                return Some(value);
            }
            at = value.end;
        }
    })
}

fn varint(message: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = message.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chat_type_changes() {
        for (top, all) in [
            ("0ofMyAMSGgAwAYIBCAgEGAAgACgBqAEB", "0ofMyAMSGgAwAYIBCAgBGAAgACgBqAEB"),
            ("op2w0wQOGgBAAXIICAQYACAAKAE%3D", "op2w0wQOGgBAAXIICAEYACAAKAE%3D"),
            ("op2w0wQOGgBAAXIICAQYACAAKAE=", "op2w0wQOGgBAAXIICAEYACAAKAE="),
            ("op2w0wQOGgBAAXIICAQYACAAKAE", "op2w0wQOGgBAAXIICAEYACAAKAE"),
        ] {
            assert_eq!(all_chat_token(top).as_deref(), Some(all));
            assert_eq!(all_chat_token(all).as_deref(), Some(all));
        }
    }

    #[test]
    fn an_id_holds_its_time_unless_it_is_of_another_form() {
        let time = time_in_id("ChwKGkNJZW0yOTdwX1kwREZYSXUxZ0FkZ1BVdGRn");
        assert_eq!(time.unwrap().to_string(), "2025-06-19T15:43:36.555Z");
        for id in ["", "g1", "delete:ChwKGkNJZW0yOTdwX1kwREZYSXUxZ0FkZ1BVdGRn", "CgYKBENBUUE"] {
            assert_eq!(time_in_id(id), None, "{id}");
        }
    }

    #[test]
    fn a_token_of_another_shape_is_not_rewritten() {
        let cut_short = "0ofMyAMSGgAwAYIBCAgE";
        let other_type = "0ofMyAMSGgAwAYIBCAgCGAAgACgBqAEB";
        for token in ["", "not a token", "CAQ", cut_short, other_type] {
            assert_eq!(all_chat_token(token), None, "{token}");
        }
    }
}
