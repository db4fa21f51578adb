//! Everything that knows YouTube: its requests, its tokens and its JSON.

mod account;
mod answer;
mod catalogue;
mod channel;
mod chat_fetcher;
mod clock;
pub mod diagnose;
mod endpoints;
mod fault;
mod merge;
pub mod parse;
mod requester;
mod sign_in;
mod transport;
mod upstream;

pub use account::Account;
pub use answer::*;
pub use chat_fetcher::ChatFetcher;
pub use clock::ChatClock;
pub use fault::Fault;
pub use merge::merge;
pub use requester::{Budget, LOOKUP_DEADLINE, Permit, Requester, Surface};
pub use sign_in::SignIn;
pub use transport::{Settings, YouTube};
pub use upstream::{ChatRequest, Upstream};
