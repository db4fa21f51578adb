//! What the store holds beside messages. Every row starts with its version, so a later one can add fields.

use std::collections::BTreeMap;

use bincode::{
    Decode, Encode,
    config::{Configuration, Limit, LittleEndian, Varint},
    de::Decoder,
    enc::Encoder,
    error::{DecodeError, EncodeError},
    impl_borrow_decode,
};

use super::{Moves, StoreError};
use crate::model::{ChannelId, Coverage, Cursor, Ending, Message, MessageType, Tally, Timestamp, VideoId};

const VERSION: u8 = 1;

/// The limit keeps a damaged length from asking for gigabytes.
pub(super) const BINCODE: Configuration<LittleEndian, Varint, Limit<{ 64 << 20 }>> =
    bincode::config::standard().with_limit();

pub(super) fn encode_row(row: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec((VERSION, row), BINCODE).expect("a Vec takes every write")
}

pub(super) fn decode_row<T: Decode<()>>(bytes: &[u8]) -> Result<T, StoreError> {
    match bytes.split_first() {
        Some((&VERSION, row)) => Ok(bincode::decode_from_slice(row, BINCODE)?.0),
        _ => Err(StoreError::Damaged("a row of an unknown version".into())),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct RoomRecord {
    pub head: Cursor,
    /// Messages up to this cursor are gone.
    pub removed: Cursor,
    /// `head` outlives a deletion, so that no cursor is ever used twice.
    pub deleted: bool,
    /// The commit that made the room. It orders rooms without trusting the clock.
    pub serial: u64,
    pub title: Option<String>,
    pub channel: Option<String>,
    pub channel_id: Option<ChannelId>,
    /// Read from a finished stream's replay.
    pub replay: bool,
    pub ending: Option<Ending>,
    /// For a replay, the next page. For a live chat, the token that fetched the last batch: its answer overlaps
    /// what is stored if it still reaches back that far, which shows that nothing was missed.
    pub token: Option<String>,
    /// The head before that batch.
    pub token_after: Cursor,
    /// Once any message is removed: YouTube's time on the newest timed one. A backlog must not bring older ones back.
    pub removed_until: Option<Timestamp>,
    /// How far into the video its replay has been read.
    pub offset_ms: u64,
    /// Recorded live from the chat's first message, with no answer that could have been cut.
    pub unbroken: bool,
    /// Ended, and known to hold the whole chat.
    pub complete: bool,
    pub ever_followed: bool,
    /// No replay will fill what is missing, so there is no point in asking again.
    pub beyond_repair: bool,
    pub last_message_at: Option<Timestamp>,
    pub totals: Figures,
    /// The part of the disk that the room's messages take.
    pub bytes: u64,
    /// Not yet added to the activity table, which would otherwise cost each room one more page per commit.
    pub(super) open_minute: Option<(u64, Minute)>,
    // Format 1 ends here. A field that is added must have a default that is encoded as zeros.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    /// Read with the owner's cookies. Only a caller with a token may learn of it.
    pub private: bool,
    /// It has been followed, named by an output, or opened by the owner.
    pub ever_owners: bool,
    /// It has been seen on air, and has ended since. Neither is ever unset, so each is announced once.
    pub was_live: bool,
    pub live_is_over: bool,
    /// Of the first timed message that it stored. It is set once, so that the room keeps its place among the others.
    pub first_message_at: Option<Timestamp>,
    /// Up to this time it may have an `erased` message for any that an erasure covers.
    pub erased_until: Option<Timestamp>,
    /// Counts the changes to messages that were stored already.
    pub rewrites: u64,
    pub moves: Moves,
}

impl RoomRecord {
    pub(super) fn decode_format_1(row: &[u8]) -> Result<Self, StoreError> {
        const EMPTY_IN_FORMAT_1: usize = 25;
        decode_row(&[row, &encode_row(&Self::default())[EMPTY_IN_FORMAT_1..]].concat())
    }

    /// Of a room that the store has never held, which differs from a deleted one only in its head.
    pub fn absent() -> Self {
        Self { deleted: true, ..Self::default() }
    }

    /// Whether no replay could add anything to it.
    pub fn is_settled(&self) -> bool {
        self.ending.is_some() && (self.complete || self.beyond_repair || self.removed_until.is_some())
    }

    /// Whether it counts as ended only because it came from a file. The stream may still be on.
    pub fn is_only_imported(&self) -> bool {
        self.replay && self.token.is_none() && !self.complete && !self.beyond_repair
    }

    /// When the chat took place, as well as that is known. One that is empty and has not ended is still to come.
    pub fn took_place(&self) -> Timestamp {
        let known = self.started_at.or(self.first_message_at).or(self.last_message_at).or(self.ended_at);
        known.unwrap_or(if self.ending.is_some() { Timestamp::default() } else { Timestamp::MAX })
    }

    pub fn coverage(&self) -> Coverage {
        match self.complete {
            false => Coverage::Partial,
            true if self.unbroken && !self.replay && self.totals.gaps == 0 => Coverage::Live,
            true => Coverage::Replay,
        }
    }

    /// What is left once all messages are removed and the room is deleted.
    pub fn tombstone(&self) -> Self {
        // A page of rooms may still continue from this one.
        let first_message_at =
            Some(self.took_place()).filter(|time| (1..Timestamp::MAX.millis()).contains(&time.millis()));
        let Self { head, removed, serial, was_live, live_is_over, moves, .. } = *self;
        // By these, an output that is behind knows that it has missed the room.
        let channel_id = self.channel_id.filter(|_| !self.private);
        let ever_owners = self.ever_owners && !self.private;
        Self {
            head,
            removed,
            serial,
            was_live,
            live_is_over,
            first_message_at,
            channel_id,
            ever_owners,
            moves,
            ..Self::absent()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Figures {
    pub messages: u64,
    pub gaps: u64,
    pub payments: u64,
    /// Millionths, by currency.
    pub paid: BTreeMap<String, u64>,
}

impl Figures {
    pub fn of(message: &Message) -> Self {
        let tally = message.tally();
        Self {
            messages: 1,
            gaps: (message.r#type == MessageType::Gap).into(),
            payments: tally.is_payment.into(),
            paid: tally.paid.into_iter().collect(),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    pub fn add_tally(&mut self, tally: &Tally) {
        let paid = tally.paid.clone().into_iter().collect();
        self.add(&Self { payments: tally.is_payment.into(), paid, ..Self::default() });
    }

    pub fn subtract(&mut self, other: &Self) {
        self.combine(other, u64::saturating_sub);
    }

    fn combine(&mut self, other: &Self, with: fn(u64, u64) -> u64) {
        self.messages = with(self.messages, other.messages);
        self.gaps = with(self.gaps, other.gaps);
        self.payments = with(self.payments, other.payments);
        for (currency, micros) in &other.paid {
            match with(self.paid.get(currency).copied().unwrap_or(0), *micros) {
                0 => self.paid.remove(currency),
                sum => self.paid.insert(currency.clone(), sum),
            };
        }
    }
}

/// The messages whose timestamps fall in one minute. They lie between `first` and `last`, perhaps among others.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Minute {
    pub figures: Figures,
    pub first: Cursor,
    pub last: Cursor,
}

impl Minute {
    pub fn of(timestamp: Timestamp) -> u64 {
        timestamp.millis() / 60_000
    }

    pub fn add(&mut self, other: &Self) {
        self.figures.add(&other.figures);
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
    }
}

/// A small named row.
pub trait Row: Encode + Decode<()> {
    const KIND: &str;
}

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

/// Stores a model type as a plain value, so that the model knows nothing of the format.
macro_rules! stored_as {
    ($model:ty, $plain:ty, $to_plain:expr, $from_plain:expr) => {
        impl Encode for $model {
            fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
                let to_plain: fn(&$model) -> $plain = $to_plain;
                to_plain(self).encode(encoder)
            }
        }

        impl<Context> Decode<Context> for $model {
            fn decode<D: Decoder<Context = Context>>(decoder: &mut D) -> Result<Self, DecodeError> {
                let from_plain: fn($plain) -> Option<$model> = $from_plain;
                from_plain(Decode::decode(decoder)?).ok_or(DecodeError::Other(concat!("bad ", stringify!($model))))
            }
        }

        impl_borrow_decode!($model);
    };
}

/// Stores a value as its place in a list, which may only ever grow at its end.
macro_rules! stored_by_place {
    ($model:ty, $list:expr) => {
        $crate::store::rows::stored_as!(
            $model,
            u8,
            |value| $list.iter().position(|listed| listed == value).expect("every value is listed") as u8,
            |place| $list.get(usize::from(place)).copied()
        );
    };
}

pub(super) use {stored_as, stored_by_place};

stored_as!(Timestamp, u64, |timestamp| timestamp.millis(), Timestamp::from_millis);
stored_as!(VideoId, [u8; 11], |video| video.bytes(), VideoId::exact);
stored_as!(ChannelId, String, ChannelId::to_string, ChannelId::exact);
stored_by_place!(Ending, [Ending::Finished, Ending::ChatDisabled, Ending::VideoUnavailable]);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_streams_are_read_from_both_formats() {
        let seen = vec![VideoId::exact("aaaaaaaaaaa").unwrap()];
        let row = PastStreamsRow { seen, owed: Vec::new(), first_checked: None };
        assert_eq!(decode_row::<PastStreamsRow>(&encode_row(&(&row.seen, &row.owed))).unwrap(), row);
        let row = PastStreamsRow { first_checked: Some(Timestamp::MAX), ..row };
        assert_eq!(decode_row::<PastStreamsRow>(&encode_row(&row)).unwrap(), row);
    }
}
