//! Finds the commits in a journal, goes on past those that are lost, and tells where that may be.

use crate::store::{
    embedded::journal::{self, Frame},
    tables::{state::State, writing::PAGE},
};

/// A page whose first bytes are this close to the journal's random id starts a frame.
const MOST_FLIPPED_BITS: u32 = 8;

pub struct Commit<'a> {
    pub frame: Frame<'a>,
    /// It is known to have come after the checkpoint that the trees are of.
    pub is_new: bool,
    pub follows_loss: bool,
}

pub struct Commits<'a> {
    pub found: Vec<Commit<'a>>,
    /// No commit can have followed those that were found.
    pub has_last: bool,
}

impl<'a> Commits<'a> {
    /// `checkpoint` is the state in the trees, and `newest` the newest that is anywhere in the file.
    pub fn find(journal: &'a [u8], checkpoint: Option<State>, newest: Option<State>, trees_are_newest: bool) -> Self {
        let id = newest.and_then(|state| state.journal);
        let mut found = Vec::new();
        let mut last = checkpoint.map_or(u64::MAX, |state| state.serial);
        let mut lost = 0;
        for frame in id.into_iter().flat_map(|id| journal::frames(journal, id)) {
            let skipped = frame.serial.saturating_sub(last).saturating_sub(1);
            found.push(Commit { frame, is_new: frame.serial > last, follows_loss: skipped > 0 });
            lost += skipped;
            last = last.max(frame.serial);
        }
        let has_last = match (checkpoint, newest) {
            (None, None) => trees_are_newest,
            (Some(checkpoint), Some(newest)) if newest.serial <= last => match checkpoint.journal {
                // Damage to the last frame cannot be told from a write that was cut short.
                Some(id) if !checkpoint.is_of_a_copy() => {
                    let is_there = !found.is_empty() && journal.len() as u64 >= journal::CAPACITY;
                    is_there && frames_begun(journal, id) <= found.len() as u64 + lost
                }
                _ => trees_are_newest,
            },
            _ => false,
        };
        Self { found, has_last }
    }

    pub fn are_whole(&self) -> bool {
        self.has_last && !self.found.iter().any(|commit| commit.follows_loss)
    }
}

fn frames_begun(journal: &[u8], id: u64) -> u64 {
    let starts = journal.chunks(PAGE).filter_map(|page| page.first_chunk().copied().map(u64::from_le_bytes));
    starts.filter(|start| (start ^ id).count_ones() <= MOST_FLIPPED_BITS).count() as u64
}
