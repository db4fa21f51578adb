//! Serving the log as Server-Sent Events. It knows neither YouTube nor how the log is kept.

mod catch_up;
mod channel;
mod events;
mod feed;
mod frames;
mod hub;
mod viewer;
mod window;

pub use self::{
    channel::ChannelStream,
    events::{EndEvent, InitEvent, StatusEvent},
    frames::{Chunk, Piece, Pieces},
    hub::Hub,
    viewer::{DEFAULT_BACKFILL, Request, Viewer},
};
