//! As much of protobuf's wire format as tokens use.

/// An encoded message.
#[derive(Default)]
pub(crate) struct Proto(Vec<u8>);

enum Field<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl AsRef<[u8]> for Proto {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Proto {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn varint(mut self, field: u64, value: u64) -> Self {
        self.push(field << 3);
        self.push(value);
        self
    }

    pub fn bytes(mut self, field: u64, value: impl AsRef<[u8]>) -> Self {
        self.push(field << 3 | 2);
        self.push(value.as_ref().len() as u64);
        self.0.extend_from_slice(value.as_ref());
        self
    }

    pub fn fixed32(mut self, field: u64, value: u32) -> Self {
        self.push(field << 3 | 5);
        self.0.extend_from_slice(&value.to_le_bytes());
        self
    }

    fn push(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    /// Accepts only a message that is well formed to its last byte.
    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let mut rest = bytes.as_slice();
        while !rest.is_empty() {
            take_field(&mut rest)?;
        }
        Some(Self(bytes))
    }

    pub fn number(&self, field: u64) -> Option<u64> {
        let Field::Number(value) = self.find(field)? else { return None };
        Some(value)
    }

    pub fn message(&self, field: u64) -> Option<Self> {
        Self::parse(self.slice(field)?.to_vec())
    }

    pub fn text(&self, field: u64) -> Option<String> {
        String::from_utf8(self.slice(field)?.to_vec()).ok()
    }

    fn slice(&self, field: u64) -> Option<&[u8]> {
        let Field::Bytes(value) = self.find(field)? else { return None };
        Some(value)
    }

    fn find(&self, field: u64) -> Option<Field<'_>> {
        let mut rest = self.0.as_slice();
        std::iter::from_fn(|| take_field(&mut rest)).find(|(number, _)| *number == field).map(|(_, value)| value)
    }
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = take_varint(rest)?;
    let value = take_varint(rest)?;
    let field = match key & 7 {
        0 => Field::Number(value),
        2 => Field::Bytes(rest.split_off(..usize::try_from(value).ok()?)?),
        _ => return None,
    };
    Some((key >> 3, field))
}

fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
