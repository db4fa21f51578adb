//! MQTT: events, the retained state of each channel, and what makes Home Assistant find them.

mod channels;
mod connection;
mod discovery;
mod sink;
mod topics;

pub use self::sink::{Mqtt, leaves_topics, withdraw};
