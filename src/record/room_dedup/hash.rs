//! The hash by which messages are known during one import or repair. It is never stored, so it need not be stable.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}
