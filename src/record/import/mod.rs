//! Stores a file of chat in a room.

mod exported;
mod reader;

pub use self::reader::{ImportReport, Reader};
