//! Sets of an author's roles.

use std::str::FromStr;

use super::{Error, Role, text::comma_separated};

const NAMED: [(Role, &str); 4] =
    [(Role::Owner, "owner"), (Role::Moderator, "moderator"), (Role::Member, "member"), (Role::Verified, "verified")];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RoleSet(u8);

impl RoleSet {
    pub fn with(self, role: Role) -> Self {
        Self(self.0 | 1 << role as u8)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl FromIterator<Role> for RoleSet {
    fn from_iter<I: IntoIterator<Item = Role>>(roles: I) -> Self {
        roles.into_iter().fold(Self::default(), Self::with)
    }
}

impl FromStr for RoleSet {
    type Err = Error;

    /// Reads a comma-separated list.
    fn from_str(list: &str) -> Result<Self, Error> {
        let role = |name: &str| {
            let found = NAMED.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
            found.map(|(role, _)| *role).ok_or_else(|| {
                let known = NAMED.map(|(_, name)| name).join(", ");
                Error::invalid(format!("{name:?} is not a role. `roles` takes any of: {known}."))
            })
        };
        comma_separated(list).map(role).collect()
    }
}
