//! A message as it is stored: its encoding, its parts for the columns of a block, and its JSON.

mod codec;
mod json;
mod partial;
mod parts;
#[cfg(test)]
pub(super) mod tests;

pub use self::{
    codec::{Flags, Record},
    json::JsonWriter,
};
pub(super) use self::{
    codec::{encode, type_code, type_of},
    json::AuthorsJson,
    partial::{roles_in, tally_of},
    parts::{Author, Parts},
};
