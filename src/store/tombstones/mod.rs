//! What no restore may undo: the erasure of people, and the revocation of keys.
//!
//! The store holds both, and the data folder keeps a copy, from which [`super::reapply`] gives them to a backup.

mod file;
mod list;

pub use self::{file::TombstoneFile, list::Tombstones};
