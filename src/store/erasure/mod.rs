//! Erasing a person.
//!
//! They are put on a list first, against which every later change is screened. Then their stored messages are replaced,
//! a block at a time, and last the list notes that this is done. So an erasure that is cut short can be taken up again.

mod eraser;
mod list;
mod screen;
mod survey;

pub(super) use self::screen::erased;
pub use self::{
    eraser::{Erased, Eraser},
    list::Erasures,
    screen::{Screen, Screening},
};
