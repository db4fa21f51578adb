//! Outputs that people read: few and short messages, at a pace that the service allows.

mod bucket;
mod discord;
mod ntfy;
mod service;
mod sink;
mod wording;

pub use self::{discord::Discord, ntfy::Ntfy, sink::NotificationSink};
