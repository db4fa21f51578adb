//! What every value of format 2 is wrapped in. redb verifies no checksum on an ordinary read, so this has one. It
//! also says where the value belongs, so that salvage can use it without the tree that led to it.

use bincode::{BorrowDecode, Encode};

use crate::store::{StoreError, rows::BINCODE};

/// No flipped bit makes its first byte that of a format 1 value, and no text can hold its second.
pub const MAGIC: [u8; 4] = [0x02, 0xFF, 0xC5, 0x9B];
const CONTENTS_START: usize = MAGIC.len() + size_of::<u32>();

#[derive(Clone, Copy, Debug, Encode, BorrowDecode)]
pub struct Envelope<'a> {
    pub table: u8,
    /// Of the commit that wrote it.
    pub serial: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

impl<'a> Envelope<'a> {
    pub fn encode(self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.key.len() + self.value.len() + 32);
        bytes.extend_from_slice(&MAGIC);
        bytes.resize(CONTENTS_START, 0);
        bincode::encode_into_std_write(self, &mut bytes, BINCODE).expect("a Vec takes every write");
        let checksum = crc32fast::hash(&bytes[CONTENTS_START..]);
        bytes[MAGIC.len()..CONTENTS_START].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// Reads the one that `bytes` start with, and gives its length.
    pub fn decode(bytes: &'a [u8]) -> Result<(Self, usize), StoreError> {
        let decode = || {
            let (checksum, contents) = bytes.strip_prefix(&MAGIC)?.split_first_chunk()?;
            let (envelope, len) = bincode::borrow_decode_from_slice(contents, BINCODE).ok()?;
            let is_sound = crc32fast::hash(&contents[..len]) == u32::from_le_bytes(*checksum);
            is_sound.then_some((envelope, CONTENTS_START + len))
        };
        decode().ok_or_else(|| StoreError::damaged("a checksum is wrong"))
    }
}
