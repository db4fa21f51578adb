//! Erasing a person.
//!
//! They are put on a list first, against which every later change is screened. Then their stored messages are replaced,
//! a block at a time, and last the list notes that this is done. So an erasure that is cut short can be taken up again.
//! The data folder keeps a copy of the list, by which they are erased again from a backup that is restored there.

mod file;
mod list;
mod screen;

pub(super) use self::screen::{erased, id_hash};
pub use self::{
    file::ErasureFile,
    list::Erasures,
    screen::{Screen, Screening},
};
