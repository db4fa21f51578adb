//! What the HTTP interface is given.

use std::time::Duration;

use super::browsers::Browsers;
use crate::{
    access::Limits,
    archive::{self, Channels, Follows},
    relay::Hub,
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub keepalive: Duration,
    pub stall_timeout: Duration,
    pub max_connections: usize,
    pub private: bool,
}

/// All that a handler can reach.
pub struct Services {
    pub settings: Settings,
    pub browsers: Browsers,
    pub limits: Limits,
    pub hub: Hub,
    pub archive: archive::Settings,
    pub channels: Channels,
    pub follows: Follows,
    pub started: tokio::time::Instant,
}
