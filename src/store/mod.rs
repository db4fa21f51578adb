//! Where messages are kept: typed changes in, named reads out, and a feed of commits.

pub mod block;
mod change;
mod directory;
mod embedded;
mod error;
mod filter;
mod format;
mod health;
mod log;
mod record;
mod removals;
mod restore;
mod rows;
mod runs;
mod segment;

pub use self::{
    change::{Change, Edit, RowAction, RowChange, add_to_row},
    directory::{Directory, Entry},
    embedded::*,
    error::StoreError,
    filter::Filter,
    format::FORMAT,
    health::{Health, Pacing, Stats, Urgency},
    log::{Committed, Log, Order, Receipt},
    record::Record,
    removals::{Removal, RemovalFinder, Removals},
    rows::*,
    runs::{Overview, RoomSummary, Run, Sequence},
    segment::{JsonSegment, Segment},
};
