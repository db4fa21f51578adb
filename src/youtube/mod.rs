//! Everything that knows YouTube: its requests, its tokens and its JSON.

mod answer;
mod budget;
mod channel;
mod clock;
pub mod diagnose;
mod fault;
mod merge;
pub mod parse;
mod transport;
mod visit;

pub use answer::*;
pub use budget::{Pace, Priority};
pub use clock::ChatClock;
pub use fault::Fault;
pub use merge::merge;
pub use transport::{Settings, Stats, YouTube};
pub use visit::{LOOKUP_DEADLINE, Visit};
