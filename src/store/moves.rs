//! How a room's place in the order of time has changed.

use bincode::{Decode, Encode};

use crate::model::Timestamp;

/// The last changes of the time at which a room took place, oldest first. By these, a listing that is under way keeps
/// the order that it began with. A room moves with its first message, with its start, and seldom again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub struct Moves([Move; 4]);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
struct Move {
    /// Of the commit that made it. Zero for none.
    serial: u64,
    from: Timestamp,
}

impl Moves {
    pub(super) fn add(&mut self, serial: u64, from: Timestamp) {
        self.0.rotate_left(1);
        self.0[self.0.len() - 1] = Move { serial, from };
    }

    pub fn last_serial(self) -> u64 {
        self.0[self.0.len() - 1].serial
    }

    /// Where the room was after the commit with this serial number, if it has moved since.
    pub fn time_as_of(self, serial: u64) -> Option<Timestamp> {
        self.0.iter().find(|moved| moved.serial > serial).map(|moved| moved.from)
    }
}
