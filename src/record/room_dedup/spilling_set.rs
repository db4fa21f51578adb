//! A set of hashes that takes about a byte and a quarter of memory for each, however many there are.
//!
//! The newest are in memory. The others are in a temporary file, in sorted runs, each behind a Bloom filter.

use std::{cell::Cell, fs::File, io, os::unix::fs::FileExt};

use foldhash::HashSet;

/// What a table of 2^18 slots holds. Most rooms have fewer messages, and never need the file.
const RUN: usize = if cfg!(test) { 1000 } else { 229_376 };
/// Hashes that are read at once.
const CHUNK: usize = 128;
/// About one lookup in fifty passes a run's filter in vain.
const FILTER_WORDS: usize = RUN * 10 / 64;

#[derive(Default)]
pub struct SpillingSet {
    recent: HashSet<u64>,
    file: Option<File>,
    runs: Vec<Run>,
    read_error: Cell<Option<io::ErrorKind>>,
}

struct Run {
    filter: Vec<u64>,
    /// The first hash of each chunk.
    firsts: Vec<u64>,
}

/// A word of a filter, and five of its bits.
fn filter_bits(hash: u64) -> (usize, u64) {
    let word = (u128::from(hash) * FILTER_WORDS as u128) >> 64;
    (word as usize, (0..5).fold(0, |bits, step| bits | 1 << (hash >> (6 * step) & 63)))
}

impl SpillingSet {
    pub fn len(&self) -> usize {
        self.runs.len() * RUN + self.recent.len()
    }

    /// Fails if an answer may have been wrong, because the file could not be read.
    pub fn verify(&self) -> io::Result<()> {
        self.read_error.get().map_or(Ok(()), |kind| Err(kind.into()))
    }

    pub fn contains(&self, hash: &u64) -> bool {
        self.recent.contains(hash) || self.is_spilled(*hash)
    }

    /// Says whether it is new.
    pub fn insert(&mut self, hash: u64) -> bool {
        let is_new = !self.is_spilled(hash) && self.recent.insert(hash);
        // Without a temporary folder that takes them, all hashes stay in memory.
        if is_new && self.recent.len() == RUN && self.spill().is_ok() {
            self.recent.clear();
        }
        is_new
    }

    fn is_spilled(&self, hash: u64) -> bool {
        let Some(file) = &self.file else { return false };
        let (word, bits) = filter_bits(hash);
        self.runs.iter().enumerate().filter(|(_, run)| run.filter[word] & bits == bits).any(|(number, run)| {
            let start = run.firsts.partition_point(|first| *first <= hash).saturating_sub(1) * CHUNK;
            let mut chunk = [[0; 8]; CHUNK];
            let chunk = &mut chunk[..CHUNK.min(RUN - start)];
            if let Err(error) = file.read_exact_at(chunk.as_flattened_mut(), offset(number, start)) {
                self.read_error.set(Some(error.kind()));
            }
            chunk.contains(&hash.to_ne_bytes())
        })
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        let mut hashes: Vec<[u8; 8]> = self.recent.iter().map(|hash| hash.to_ne_bytes()).collect();
        hashes.sort_unstable_by_key(|hash| u64::from_ne_bytes(*hash));
        file.write_all_at(hashes.as_flattened(), offset(self.runs.len(), 0))?;

        let mut filter = vec![0; FILTER_WORDS];
        for (word, bits) in hashes.iter().map(|hash| filter_bits(u64::from_ne_bytes(*hash))) {
            filter[word] |= bits;
        }
        let firsts = hashes.iter().step_by(CHUNK).map(|hash| u64::from_ne_bytes(*hash)).collect();
        self.runs.push(Run { filter, firsts });
        Ok(())
    }
}

fn offset(run: usize, place: usize) -> u64 {
    (run as u64 * RUN as u64 + place as u64) * 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_answers_as_a_set_in_memory_does_and_keeps_less_than_a_run_there() {
        let mut random = fastrand::Rng::with_seed(1);
        let hashes: Vec<u64> = (0..20_000).map(|_| random.u64(..)).chain([0, u64::MAX]).collect();
        let mut set = SpillingSet::default();
        let mut model = HashSet::default();
        for _ in 0..60_000 {
            let hash = hashes[random.usize(..hashes.len())];
            assert_eq!(set.contains(&hash), model.contains(&hash));
            assert_eq!(set.insert(hash), model.insert(hash));
        }
        assert!(set.len() == model.len() && set.recent.len() < RUN && set.verify().is_ok());
    }
}
