//! Everything that knows YouTube: its requests, its tokens and its JSON.

mod answer;
pub mod parse;

pub use answer::*;
