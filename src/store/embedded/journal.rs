//! The journal makes a commit durable with one small write. A durable commit of redb's would write tens of
//! kilobytes, so that happens only at checkpoints, after which the journal is used again from its start.

use std::io;

use xxhash_rust::xxh3::xxh3_64;

use super::JournalFile;
use crate::store::{StoreError, tables::writing::PAGE};

/// Filled with zeros in advance, so that a sync has no metadata to write.
pub const CAPACITY: u64 = 1 << 20;
/// Of operations, however well they compress. Replaying them takes about as much memory.
const MOST_TO_REPLAY: usize = 8 << 20;
const LARGEST_COMPRESSED: usize = 64 << 20;
/// The journal's id, a checksum of the rest, the commit's serial number, and the length of its operations as they are
/// stored and as they were. Where those two differ, they are compressed.
const HEADER: usize = 5 * size_of::<u64>();
const CHECKED_FROM: usize = 2 * size_of::<u64>();

/// Each frame starts a page, so that writing one never touches a page that was acknowledged.
fn encode_frame(id: u64, serial: u64, operations: &[u8]) -> Vec<u8> {
    let is_worth_it = (PAGE - HEADER..=LARGEST_COMPRESSED).contains(&operations.len());
    let compressed = is_worth_it.then(|| zstd::bulk::compress(operations, 1).ok()).flatten();
    let stored = compressed.as_deref().filter(|compressed| compressed.len() < operations.len()).unwrap_or(operations);

    let len = (HEADER + stored.len()).next_multiple_of(PAGE);
    let mut frame = Vec::with_capacity(len);
    frame.extend([id, 0, serial, stored.len() as u64, operations.len() as u64].map(u64::to_le_bytes).as_flattened());
    frame.extend_from_slice(stored);
    let checksum = xxh3_64(&frame[CHECKED_FROM..]);
    frame[size_of::<u64>()..CHECKED_FROM].copy_from_slice(&checksum.to_le_bytes());
    frame.resize(len, 0);
    frame
}

#[derive(Clone, Copy, Debug)]
pub struct Frame<'a> {
    pub serial: u64,
    stored: &'a [u8],
    len: u64,
}

impl Frame<'_> {
    pub fn operations(&self) -> io::Result<Vec<u8>> {
        if self.len == self.stored.len() as u64 {
            return Ok(self.stored.into());
        }
        let operations = zstd::bulk::decompress(self.stored, self.len.min(LARGEST_COMPRESSED as u64) as usize);
        operations.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
    }
}

fn decode_header(bytes: &[u8]) -> Option<[u64; 5]> {
    let header: &[[u8; 8]; 5] = bytes.get(..HEADER)?.as_chunks().0.try_into().ok()?;
    Some(header.map(u64::from_le_bytes))
}

fn decode_frame(bytes: &[u8], wanted_id: u64) -> Option<Frame<'_>> {
    let [id, checksum, serial, stored_len, len] = decode_header(bytes)?;
    let frame = bytes.get(..usize::try_from(stored_len).ok()?.checked_add(HEADER)?)?;
    let is_sound = id == wanted_id && xxh3_64(&frame[CHECKED_FROM..]) == checksum;
    is_sound.then(|| Frame { serial, stored: &frame[HEADER..], len })
}

/// All sound frames of that journal in the order of the file, those from before the last checkpoint too.
pub fn frames(mut journal: &[u8], id: u64) -> impl Iterator<Item = Frame<'_>> {
    std::iter::from_fn(move || {
        while !journal.is_empty() {
            let frame = decode_frame(journal, id);
            let len = frame.map_or(PAGE, |frame| (HEADER + frame.stored.len()).next_multiple_of(PAGE));
            journal = journal.get(len..).unwrap_or_default();
            if frame.is_some() {
                return frame;
            }
        }
        None
    })
}

/// Whether it has a commit after this one, of whichever store.
pub fn goes_beyond(journal: &[u8], serial: u64) -> bool {
    decode_header(journal).is_some_and(|[id, ..]| frames(journal, id).any(|frame| frame.serial > serial))
}

/// The commits that follow a checkpoint.
#[derive(Debug)]
pub struct Replay<'a> {
    /// As far as they follow one another.
    pub frames: Vec<Frame<'a>>,
    pub condition: Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Its last frame may be torn, as a power cut leaves one that was never acknowledged.
    Whole,
    /// There is none, or it is another store's.
    Absent,
    /// The commit with this serial number was acknowledged, since a later one was begun, and cannot be read.
    Lacks(u64),
    /// It had its full length before any checkpoint named it.
    CutShort,
}

impl<'a> Replay<'a> {
    pub fn after(checkpoint: u64, journal: &'a [u8], id: u64) -> Self {
        let mut replayed = Vec::new();
        let mut next = checkpoint.saturating_add(1);
        let mut is_ours = false;
        for frame in frames(journal, id) {
            is_ours = true;
            if frame.serial > next {
                return Self { frames: replayed, condition: Condition::Lacks(next) };
            }
            if frame.serial == next {
                replayed.push(frame);
                next = next.saturating_add(1);
            }
        }
        let condition = if was_begun(journal, id, next.saturating_add(1)) {
            Condition::Lacks(next)
        } else if !is_ours {
            Condition::Absent
        } else if (journal.len() as u64) < CAPACITY {
            Condition::CutShort
        } else {
            Condition::Whole
        };
        Self { frames: replayed, condition }
    }

    /// Going on without acknowledged commits would undo them in silence, the revocation of a key among them, and
    /// overwrite the frames that a salvage can still use.
    pub fn refuse_damage(&self) -> Result<(), StoreError> {
        match self.condition {
            Condition::Whole | Condition::Absent => Ok(()),
            Condition::Lacks(serial) => Err(StoreError::damaged(format!("its journal has lost commit {serial}"))),
            Condition::CutShort => Err(StoreError::damaged("its journal has lost its end")),
        }
    }
}

/// Whether that frame's header is there, even if the rest of it is torn or damaged.
fn was_begun(journal: &[u8], wanted_id: u64, wanted_serial: u64) -> bool {
    journal.chunks(PAGE).filter_map(decode_header).any(|[id, _, serial, ..]| id == wanted_id && serial == wanted_serial)
}

/// A journal that is being written.
pub struct Journal {
    pub id: u64,
    end: u64,
    to_replay: usize,
}

impl Journal {
    /// Its first page is an empty frame, which shows whose journal it is before there is any other.
    pub fn create(file: &dyn JournalFile, id: u64) -> io::Result<Self> {
        let mut contents = vec![0; CAPACITY as usize];
        contents[..PAGE].copy_from_slice(&encode_frame(id, 0, &[]));
        file.create(&contents)?;
        Ok(Self { id, end: PAGE as u64, to_replay: 0 })
    }

    /// Makes a commit durable, and then calls `commit`. If either fails, the frame is taken back as far as the disk
    /// allows, so that what was refused does not happen at the next start.
    pub fn append<E: From<io::Error>>(
        &mut self,
        file: &dyn JournalFile,
        serial: u64,
        operations: &[u8],
        commit: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        let frame = encode_frame(self.id, serial, operations);
        let stored = file.write(self.end, &frame).and_then(|()| file.sync());
        let outcome = stored.map_err(E::from).and_then(|()| commit());
        match outcome {
            Ok(()) => {
                self.end += frame.len() as u64;
                self.to_replay += operations.len();
            }
            Err(_) => drop(file.write(self.end, &[0; PAGE]).and_then(|()| file.sync())),
        }
        outcome
    }

    pub fn is_empty(&self) -> bool {
        self.end == PAGE as u64
    }

    pub fn is_full(&self) -> bool {
        self.end >= CAPACITY || self.to_replay >= MOST_TO_REPLAY
    }

    pub fn rewind(&mut self) {
        self.end = PAGE as u64;
        self.to_replay = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replayed(checkpoint: u64, journal: &[Vec<u8>]) -> (Vec<u64>, Condition) {
        let mut journal = journal.concat();
        journal.resize(CAPACITY as usize, 0);
        let replay = Replay::after(checkpoint, &journal, 7);
        (replay.frames.iter().map(|frame| frame.serial).collect(), replay.condition)
    }

    #[test]
    fn a_torn_last_frame_and_frames_from_before_the_checkpoint_are_passed_over() {
        let two_pages: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(1..)).take(5000).collect();
        let mut journal = [0, 11, 12, 13, 4, 5].map(|serial| encode_frame(7, serial, &two_pages));
        assert_eq!(replayed(10, &journal), (vec![11, 12, 13], Condition::Whole));
        journal[3][4500] ^= 1;
        assert_eq!(replayed(10, &journal), (vec![11, 12], Condition::Whole));
    }

    #[test]
    fn a_missing_journal_another_stores_and_a_lost_frame_are_noticed() {
        assert_eq!(replayed(10, &[]), (vec![], Condition::Absent));
        assert_eq!(replayed(10, &[0, 11].map(|serial| encode_frame(8, serial, b"x"))), (vec![], Condition::Absent));
        let mut journal = [0, 11, 12, 13].map(|serial| encode_frame(7, serial, b"x"));
        journal[2][HEADER] ^= 1;
        assert_eq!(replayed(10, &journal), (vec![11], Condition::Lacks(12)));
    }
}
