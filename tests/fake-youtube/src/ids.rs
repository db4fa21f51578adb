//! Identifiers that look like YouTube's.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use fastrand::Rng;

use crate::proto::Proto;
use crate::token::{from_base64, to_base64};

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

fn hash(seed: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish()
}

/// Random-looking text that depends only on `seed`.
pub(crate) fn opaque(seed: impl Hash, length: usize) -> String {
    let mut rng = Rng::with_seed(hash(seed));
    (0..length).map(|_| char::from(ALPHABET[rng.usize(..64)])).collect()
}

pub(crate) fn channel_id(handle: &str) -> String {
    format!("UC{}A", opaque(handle.to_lowercase(), 21))
}

/// Never seeded: a client that keeps its store must not see an id again after the fake restarts.
pub(crate) fn new_item_id(usec: u64) -> String {
    item_id(usec, fastrand::u64(..))
}

/// The id that an item has in a replay whose ids differ from the live ones. It holds the same time.
pub fn replay_id(live_id: &str) -> String {
    item_id(time_in(live_id).unwrap_or(0), hash(live_id))
}

fn time_in(id: &str) -> Option<u64> {
    let key = URL_SAFE_NO_PAD.decode(from_base64(id)?.message(1)?.text(1)?).ok()?;
    // The time comes first, and the two fields after it take five bytes each.
    Proto::parse(key[..key.len().checked_sub(10)?].to_vec())?.number(1)
}

fn item_id(usec: u64, random: u64) -> String {
    let key = Proto::new().varint(1, usec).fixed32(2, random as u32).fixed32(3, (random >> 32) as u32);
    let inner = Proto::new().bytes(1, URL_SAFE_NO_PAD.encode(key));
    // Some real ids also hold the sender's client id, and end in padding that is written `%3D`.
    let is_longer = random.is_multiple_of(16);
    to_base64(
        Proto::new().bytes(1, if is_longer { inner.bytes(2, format!("C{}-0C", opaque(random, 25))) } else { inner }),
    )
}
