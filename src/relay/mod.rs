//! Rooms: one poller each writes to the store, and any number of viewers read what it has stored.

mod frames;
mod hub;
mod live;
mod poller;
mod recorder;
mod replay;
mod room;
mod viewer;
mod window;

use std::time::Duration;

pub use self::{
    frames::{Chunk, Piece, Pieces},
    hub::{Claim, Hub, Toll},
    poller::record,
    recorder::{Recorder, pause_reason},
    replay::ReplayReader,
    room::{Feed, Hold, Room},
    viewer::{DEFAULT_BACKFILL, Request, Viewer},
};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub poll_interval: Duration,
    pub patience: Duration,
    pub grace: Duration,
    pub max_rooms: usize,
}
