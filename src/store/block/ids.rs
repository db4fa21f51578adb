//! YouTube's ids, taken apart into what compresses. Any id that would not come back exactly is kept whole.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};

const OUTER_START: [u8; 4] = [0x0A, 0x1C, 0x0A, 0x1A];

/// A message id is base64 of a protobuf that holds base64 of another, which holds these.
#[derive(Clone, Copy, Debug)]
pub struct MessageId {
    pub micros: u64,
    /// Two numbers that recur, and seem to name one of YouTube's servers.
    pub server: [u8; 8],
}

impl MessageId {
    pub fn parse(id: &[u8]) -> Option<Self> {
        let outer = decode::<30>(id)?;
        let inner = decode::<19>(outer.strip_prefix(&OUTER_START)?)?;
        let micros = inner[1..9].iter().rev().fold(0, |high, byte| high << 7 | u64::from(byte & 0x7F));
        let mut server = [0; 8];
        server[..4].copy_from_slice(&inner[10..14]);
        server[4..].copy_from_slice(&inner[15..]);
        Some(Self { micros, server }).filter(|parsed| parsed.text() == id)
    }

    pub fn text(self) -> [u8; 40] {
        let mut inner = [0; 19];
        inner[0] = 0x08;
        for (place, byte) in inner[1..9].iter_mut().enumerate() {
            *byte = (self.micros >> (7 * place)) as u8 | 0x80;
        }
        inner[8] &= 0x7F;
        inner[9] = 0x15;
        inner[10..14].copy_from_slice(&self.server[..4]);
        inner[14] = 0x1D;
        inner[15..].copy_from_slice(&self.server[4..]);

        let mut outer = [0; 30];
        outer[..4].copy_from_slice(&OUTER_START);
        outer[4..].copy_from_slice(&encode::<26>(&inner));
        encode(&outer)
    }
}

pub const CHANNEL_BYTES: usize = 16;

/// The bytes that a channel id spells after its `UC`.
pub fn channel_bytes(id: &[u8]) -> Option<[u8; CHANNEL_BYTES]> {
    decode(id.strip_prefix(b"UC")?).filter(|bytes| channel_text(bytes) == id)
}

pub fn channel_text(bytes: &[u8; CHANNEL_BYTES]) -> [u8; 24] {
    let mut text = [0; 24];
    text[..2].copy_from_slice(b"UC");
    text[2..].copy_from_slice(&encode::<22>(bytes));
    text
}

fn decode<const BYTES: usize>(text: &[u8]) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    (BASE64.decode_slice(text, &mut bytes) == Ok(BYTES)).then_some(bytes)
}

fn encode<const CHARACTERS: usize>(bytes: &[u8]) -> [u8; CHARACTERS] {
    let mut text = [0; CHARACTERS];
    BASE64.encode_slice(bytes, &mut text).expect("the lengths are fixed");
    text
}
