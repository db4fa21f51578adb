//! The small rows of keys, quotas, follows and upgrades.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bincode::{Decode, Encode, de::Decoder, error::DecodeError};

use super::Row;
use crate::model::{ChannelId, Timestamp, VideoId};

/// Named by the key's name.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct KeyRow {
    pub token_sha256: [u8; 32],
    pub created: Timestamp,
    /// As `--limit` spells them, by name.
    pub limits: BTreeMap<String, String>,
    pub room_quota: Option<u32>,
    pub max_streams: Option<u32>,
}

impl Row for KeyRow {
    const KIND: &str = "key";
}

/// It stands for a key that was revoked, so that an older backup can be told of that.
#[derive(Clone, Copy, Debug, Encode, Decode)]
pub struct RevokedKeyRow;

impl RevokedKeyRow {
    /// By its token, as its name may be given to another key.
    pub fn name_for(key: &KeyRow) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(key.token_sha256)
    }
}

impl Row for RevokedKeyRow {
    const KIND: &str = "revoked key";
}

/// The rooms that a client started on one day, named `day client`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct QuotaRow(pub u32);

impl Row for QuotaRow {
    const KIND: &str = "quota";
}

/// Named by the video or channel that is followed.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct FollowRow {
    pub created: Timestamp,
}

impl Row for FollowRow {
    const KIND: &str = "follow";
}

/// Named by the channel that is followed.
#[derive(Clone, Debug, Default, PartialEq, Encode)]
pub struct PastStreamsRow {
    /// Listed as over at some check.
    pub seen: Vec<VideoId>,
    /// Of those, the ones that were missed and whose replay is still to be read, each with when it was found.
    pub owed: Vec<(VideoId, Timestamp)>,
    /// Format 1 did not keep it.
    pub first_checked: Option<Timestamp>,
}

impl<Context> Decode<Context> for PastStreamsRow {
    fn decode<D: Decoder<Context = Context>>(decoder: &mut D) -> Result<Self, DecodeError> {
        let (seen, owed) = Decode::decode(decoder)?;
        let first_checked = match Decode::decode(decoder) {
            Err(DecodeError::UnexpectedEnd { .. }) => None,
            decoded => decoded?,
        };
        Ok(Self { seen, owed, first_checked })
    }
}

impl Row for PastStreamsRow {
    const KIND: &str = "past streams";
}

/// Named by the handle that YouTube resolved to this id.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct HandleRow(pub ChannelId);

impl Row for HandleRow {
    const KIND: &str = "handle";
}

/// Named by a step that brings older data up to date, once it is done.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct UpgradedRow;

impl Row for UpgradedRow {
    const KIND: &str = "upgraded";
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::rows::{decode_row, encode_row};

    #[test]
    fn past_streams_are_read_from_both_formats() {
        let seen = vec![VideoId::exact("aaaaaaaaaaa").unwrap()];
        let row = PastStreamsRow { seen, owed: Vec::new(), first_checked: None };
        assert_eq!(decode_row::<PastStreamsRow>(&encode_row(&(&row.seen, &row.owed))).unwrap(), row);
        let row = PastStreamsRow { first_checked: Some(Timestamp::MAX), ..row };
        assert_eq!(decode_row::<PastStreamsRow>(&encode_row(&row)).unwrap(), row);
    }
}
