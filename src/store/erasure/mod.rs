//! Erasing a person.
//!
//! They are put on a list first, against which every later change is screened. Then their stored messages are replaced,
//! a block at a time, and last the list notes that this is done. So an erasure that is cut short can be taken up again.

mod list;
mod screen;

pub(super) use self::screen::{erased, id_hash};
pub use self::{
    list::Erasures,
    screen::{Screen, Screening},
};
