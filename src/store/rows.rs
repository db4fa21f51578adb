//! How rows are encoded. Every row starts with its version, so a later one can add fields.

use bincode::{
    Decode, Encode,
    config::{Configuration, Limit, LittleEndian, Varint},
    de::Decoder,
    enc::Encoder,
    error::{DecodeError, EncodeError},
    impl_borrow_decode,
};

use super::StoreError;
use crate::model::{ChannelId, Ending, Timestamp, VideoId};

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

/// A small named row.
pub trait Row: Encode + Decode<()> {
    const KIND: &str;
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
