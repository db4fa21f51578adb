//! The journal, as a power cut or a bad card might leave it.

#![no_main]

use chatspool::store::{Replay, operations};

const PAGE: usize = 4096;
const ID: u64 = 7;
const CHECKPOINT: u64 = 3;
const ZSTD_MAGIC: &[u8] = b"\x28\xB5\x2F\xFD";

/// A fuzzer would never guess a checksum, so each line of the input becomes a sound frame: a serial number, then its
/// operations. One that starts with a large byte goes in as it is.
fn journal(input: &[u8]) -> Vec<u8> {
    let mut journal = Vec::new();
    for line in input.split(|byte| *byte == b'\n') {
        match line.split_first() {
            Some((serial @ ..16, operations)) => {
                let len = if operations.starts_with(ZSTD_MAGIC) { 1 << 16 } else { operations.len() };
                let header = [u64::from(*serial), operations.len() as u64, len as u64].map(u64::to_le_bytes);
                let checked = [header.as_flattened(), operations].concat();
                journal.extend([ID, xxhash_rust::xxh3::xxh3_64(&checked)].map(u64::to_le_bytes).as_flattened());
                journal.extend(checked);
            }
            _ => journal.extend(line.iter().skip(1)),
        }
        journal.resize(journal.len().next_multiple_of(PAGE), 0);
    }
    journal
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for journal in [input, &journal(input)] {
        let replay = Replay::after(CHECKPOINT, journal, ID);
        for (frame, serial) in replay.frames.iter().zip(CHECKPOINT + 1..) {
            assert_eq!(frame.serial, serial);
            let bytes = frame.operations().unwrap_or_default();
            assert!(operations(&bytes).count() <= bytes.len());
        }
    }
});
