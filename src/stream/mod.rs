//! Serving the log as Server-Sent Events. It knows neither YouTube nor how the log is kept.

mod batch;
mod catch_up;
mod channel_feed;
mod events;
mod feed;
mod frames;
mod hub;
mod merged;
mod merged_window;
mod selection;
mod sibling_bans;
mod viewer;
mod weak_map;
mod window;

pub use self::{
    events::{EndEvent, InitEvent, RewrittenEvent, StatusEvent},
    frames::{Chunk, Next, Piece, Pieces},
    hub::Hub,
    merged::{MergedRequest, MergedViewer},
    selection::Selection,
    viewer::{DEFAULT_BACKFILL, Request, Viewer},
};
