//! Hashes that stand for messages in memory, and in the ids of events that have none.

use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3Default;

/// Unseeded, so that one value has the same hash in every run.
pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest()
}
