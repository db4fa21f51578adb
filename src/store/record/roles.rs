//! An author's roles, read without the rest of the message.

use super::codec::{Field, Record, visit_fields};
use crate::{model::RoleSet, store::StoreError};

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
