//! The HTTP interface: accepting connections, guarding every request, and the handlers behind the guard.

mod browsers;
mod connection;
mod connection_limit;
mod download;
mod guard;
mod handlers;
mod reply;
mod request;
mod routes;
mod socket;
mod stream;

use std::time::Duration;

pub use self::{
    browsers::{Browsers, parse_host, parse_origin},
    connection::{listen, serve},
    routes::{Access, ROUTES, Route, When},
};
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
