//! A place in the order of all rooms.

use crate::{
    model::Cursor,
    store::{Run, Sequence},
};

/// It follows every change with a lower number, and the change with this number up to the cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub sequence: Sequence,
    pub cursor: Cursor,
}

impl Place {
    pub const START: Self = Self::after(0);

    /// After the whole of a change.
    pub const fn after(sequence: Sequence) -> Self {
        Self { sequence, cursor: Cursor::MAX }
    }

    /// The cursor up to which a run that does not lie wholly before it has been read.
    pub fn cursor_in(self, run: &Run) -> Cursor {
        if run.sequence == self.sequence { run.after.max(self.cursor) } else { run.after }
    }

    /// The number of the first change that does not lie wholly before it.
    pub fn next_sequence(self) -> Sequence {
        self.sequence.saturating_add((self.cursor == Cursor::MAX).into())
    }
}
