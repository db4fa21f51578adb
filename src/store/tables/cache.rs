//! What readers have decoded lately. A viewer that catches up asks for the same block a dozen times in a row.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// So that an idle server holds nothing.
const KEPT_FOR: Duration = Duration::from_secs(10);

pub struct Cache<K, V> {
    capacity: usize,
    /// The one that was used last is at the back. There are too few for a map to pay.
    entries: Mutex<VecDeque<Entry<K, V>>>,
}

struct Entry<K, V> {
    key: K,
    value: V,
    weight: usize,
    used: Instant,
}

impl<K: PartialEq, V: Clone> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, entries: Mutex::default() }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        let mut entries = self.entries.lock();
        let place = entries.iter().position(|entry| entry.key == *key)?;
        let entry = entries.remove(place)?;
        let value = entry.value.clone();
        entries.push_back(Entry { used: Instant::now(), ..entry });
        Some(value)
    }

    /// The newest stays, even if it alone is over the capacity.
    pub fn insert(&self, key: K, value: V, weight: usize) {
        let mut entries = self.entries.lock();
        entries.retain(|entry| entry.key != key);
        while !entries.is_empty() && entries.iter().map(|entry| entry.weight).sum::<usize>() + weight > self.capacity {
            entries.pop_front();
        }
        entries.push_back(Entry { key, value, weight, used: Instant::now() });
    }

    pub fn expire(&self) {
        self.entries.lock().retain(|entry| entry.used.elapsed() < KEPT_FOR);
    }
}
