//! Roles and payments, read without the rest of a message.

use super::codec::{Field, Record, visit_fields};
use crate::{
    model::{Message, MessageType, RoleSet, Tally, Timestamp},
    store::StoreError,
};

impl Record<'_> {
    pub fn roles(&self) -> Result<RoleSet, StoreError> {
        roles_in(self.fields)
    }
}

/// Of a record's encoded fields, or of a profile.
pub(in crate::store) fn roles_in(fields: &[u8]) -> Result<RoleSet, StoreError> {
    let mut roles = RoleSet::default();
    visit_fields(fields, |field| {
        if let Field::Role(role) = field {
            roles = roles.with(role);
        }
        Ok(())
    })?;
    Ok(roles)
}

/// From the fields that have no column of their own in a block.
pub(in crate::store) fn tally_of(r#type: MessageType, replaces: bool, fields: &[u8]) -> Result<Tally, StoreError> {
    let timestamp = Timestamp::default();
    let record = Record { r#type, timestamp, id: "", author: "", text: "", author_id: None, len: 0, fields };
    Ok(Message { replaces, ..record.message()? }.tally())
}
