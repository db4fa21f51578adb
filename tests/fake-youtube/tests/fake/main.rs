//! The fake's own tests, over real sockets.

mod chat;
mod client;
mod faults;
mod recordings;
mod site;
