//! A hash that is the same in every build and on every machine, for the ids of events that have none.

use xxhash_rust::xxh3::Xxh3Default;

/// Stored ids were made with this encoding, and importing a file again must give the same ones. It can never change.
#[derive(Default)]
pub struct StableHash(Xxh3Default);

impl StableHash {
    pub fn number(mut self, number: u64) -> Self {
        self.0.update(&number.to_le_bytes());
        self
    }

    pub fn flag(mut self, flag: bool) -> Self {
        self.0.update(&[flag.into()]);
        self
    }

    /// It ends with a byte that UTF-8 never has.
    pub fn text(mut self, text: &str) -> Self {
        self.0.update(text.as_bytes());
        self.0.update(&[0xff]);
        self
    }

    pub fn optional<T>(self, value: Option<T>, add: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => add(self.number(1), value),
            None => self.number(0),
        }
    }

    pub fn finish(self) -> u64 {
        self.0.digest()
    }
}
