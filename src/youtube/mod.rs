//! Everything that knows YouTube: its requests, its tokens and its JSON.

mod account;
mod answer;
mod asker;
mod catalogue;
mod channel;
mod clock;
pub mod diagnose;
mod endpoints;
mod fault;
mod merge;
pub mod parse;
mod sign_in;
mod transport;
mod upstream;
mod visit;

pub use account::Account;
pub use answer::*;
pub use asker::{Asker, Budget, LOOKUP_DEADLINE, Permit, Surface};
pub use clock::ChatClock;
pub use fault::Fault;
pub use merge::merge;
pub use sign_in::SignIn;
pub use transport::{Settings, YouTube};
pub use upstream::{ChatRequest, Upstream};
pub use visit::Visit;
