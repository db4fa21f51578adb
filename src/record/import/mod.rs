//! Reads files of chat.

mod array;
mod exported;
mod inspect;
mod options;
mod reader;
mod unpack;

pub use self::{
    inspect::{Inspection, inspect},
    options::{ImportOptions, LONGEST_LABEL},
    reader::{EXPECTED, ImportReport, Reader},
    unpack::{Packing, explain, unpack},
};
