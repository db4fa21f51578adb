//! A table of how much each person wrote. It is much larger than the processor's cache, and unlike a `HashMap` it can
//! be asked for many places at once.

use crate::store::block::AuthorKey;

const SMALLEST: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Writer {
    pub key: AuthorKey,
    /// 0 in a free place.
    pub messages: u32,
    /// The last block in which they were counted, which has their latest name.
    pub block: u32,
}

/// Open addressing, with a power of two of places.
pub struct Writers {
    places: Vec<Writer>,
    len: usize,
}

impl Default for Writers {
    fn default() -> Self {
        Self { places: vec![Writer::default(); SMALLEST], len: 0 }
    }
}

impl Writers {
    pub fn len(&self) -> usize {
        self.len
    }

    fn home(&self, key: AuthorKey) -> usize {
        key.words()[1] as usize & (self.places.len() - 1)
    }

    /// Theirs, or the free one that they would take.
    fn place(&self, key: AuthorKey) -> usize {
        let mut place = self.home(key);
        while self.places[place].messages != 0 && self.places[place].key != key {
            place = (place + 1) & (self.places.len() - 1);
        }
        place
    }

    /// Brings their place into the cache.
    pub fn prefetch(&self, key: AuthorKey) {
        std::hint::black_box(self.places[self.home(key)].messages);
    }

    pub fn get(&self, key: AuthorKey) -> Writer {
        self.places[self.place(key)]
    }

    /// `messages` must not be 0.
    pub fn add(&mut self, key: AuthorKey, messages: u32, block: u32) {
        let place = self.place(key);
        let known = self.places[place];
        self.places[place] =
            Writer { key, messages: known.messages.saturating_add(messages), block: known.block.max(block) };
        self.len += usize::from(known.messages == 0);
        if self.len * 8 > self.places.len() * 7 {
            self.grow();
        }
    }

    fn grow(&mut self) {
        let larger = vec![Writer::default(); 2 * self.places.len()];
        for writer in std::mem::replace(&mut self.places, larger).into_iter().filter(|writer| writer.messages != 0) {
            let place = self.place(writer.key);
            self.places[place] = writer;
        }
    }

    pub fn with_at_least(&self, messages: u32) -> impl Iterator<Item = Writer> {
        self.places.iter().copied().filter(move |writer| writer.messages >= messages.max(1))
    }
}
