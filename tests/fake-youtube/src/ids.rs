//! Identifiers that look like YouTube's.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use crate::proto::Proto;
use crate::token::to_base64;

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// Random-looking text that depends only on `seed`.
pub(crate) fn opaque(seed: impl Hash, length: usize) -> String {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    (0..length).map(|_| char::from(ALPHABET[rng.usize(..64)])).collect()
}

pub(crate) fn channel_id(handle: &str) -> String {
    format!("UC{}A", opaque(handle.to_lowercase(), 21))
}

/// Never seeded: a client that keeps its store must not see an id again after the fake restarts.
pub(crate) fn new_item_id() -> String {
    item_id(fastrand::u64(..))
}

/// The id that an item has in a replay whose ids differ from the live ones.
pub fn replay_id(live_id: &str) -> String {
    item_id(live_id)
}

fn item_id(seed: impl Hash) -> String {
    let name = format!("C{}", opaque(seed, 25));
    // Some real ids are longer, and end in padding that is written `%3D`.
    let longer = name.ends_with(['a', 'b', 'c', 'd']);
    let inner = Proto::new().bytes(1, &name);
    to_base64(Proto::new().bytes(1, if longer { inner.bytes(2, format!("{name}-0{}", &name[..1])) } else { inner }))
}
