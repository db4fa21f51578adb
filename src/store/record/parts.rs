//! A record taken apart for the columns of a block, and put together again.

use super::codec::{Field, Flags, Record, VERSION, type_code, visit_fields, write};
use crate::store::{StoreError, rows::BINCODE};

#[derive(Debug)]
pub struct Parts<'a> {
    pub type_code: u8,
    pub millis: u64,
    pub id: &'a [u8],
    pub text: &'a [u8],
    pub author: Author<'a>,
    /// The encoded fields that have no column of their own.
    pub other_fields: &'a [u8],
    pub offset_ms: Option<u64>,
    pub flags: Flags,
}

/// What all messages of one person have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Author<'a> {
    pub name: &'a [u8],
    pub id: Option<&'a [u8]>,
    /// The encoded avatar, roles and badge.
    pub profile: &'a [u8],
}

impl Parts<'_> {
    pub fn is_private(&self) -> Result<bool, StoreError> {
        let mut is_private = false;
        visit_fields(self.other_fields, |field| {
            is_private |= matches!(field, Field::Private);
            Ok(())
        })?;
        Ok(is_private)
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        write((VERSION, self.type_code, self.millis, self.id, self.author.name, self.text, self.author.id), out);
        out.extend_from_slice(self.author.profile);
        out.extend_from_slice(self.other_fields);
        if let Some(offset) = self.offset_ms {
            write(Field::OffsetMs(offset), out);
        }
        if self.flags.replaces {
            write(Field::Replaces, out);
        }
        if self.flags.recovered {
            write(Field::Recovered, out);
        }
    }
}

impl<'a> Record<'a> {
    pub fn parts(&self) -> Result<Parts<'a>, StoreError> {
        let mut profile_end = 0;
        let mut others_end = 0;
        let mut offset_ms = None;
        let mut flags = Flags::default();
        let mut at = 0;
        while at < self.fields.len() {
            let (field, used) = bincode::borrow_decode_from_slice(&self.fields[at..], BINCODE)?;
            let is_in_profile = at == profile_end;
            at += used;
            match field {
                Field::Avatar(_) | Field::Role(_) | Field::Badge(..) if is_in_profile => {
                    profile_end = at;
                    others_end = at;
                }
                Field::OffsetMs(offset) => offset_ms = Some(offset),
                Field::Replaces => flags.replaces = true,
                Field::Recovered => flags.recovered = true,
                // It takes in any of the three above that came before it.
                _ => {
                    others_end = at;
                    offset_ms = None;
                    flags = Flags::default();
                }
            }
        }
        Ok(Parts {
            type_code: type_code(self.r#type),
            millis: self.timestamp.millis(),
            id: self.id.as_bytes(),
            text: self.text.as_bytes(),
            author: Author {
                name: self.author.as_bytes(),
                id: self.author_id.map(str::as_bytes),
                profile: &self.fields[..profile_end],
            },
            other_fields: &self.fields[profile_end..others_end],
            offset_ms,
            flags,
        })
    }
}
