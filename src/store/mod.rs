//! Where messages are kept: typed changes in, named reads out, and a feed of commits.

mod backend;
pub mod block;
mod catalogue;
mod change;
mod damaged_rooms;
mod directory;
pub mod durable;
mod embedded;
mod eraser;
mod erasure;
mod error;
mod figures;
mod filter;
mod format;
mod handle;
mod health;
mod lease;
mod log;
mod moves;
mod named_rows;
mod output_rows;
pub mod postgres;
mod reapply;
mod record;
mod removals;
mod restore;
mod room_record;
mod rows;
mod runs;
mod segment;
mod stretch;
mod tables;
mod tombstones;

pub use self::{
    catalogue::{CatalogueRow, ProgressRow, VideoProgress},
    change::{Change, Edit, RowAction, RowChange, Sequence, add_to_row},
    directory::{Directory, Entry},
    embedded::*,
    eraser::{Erased, Eraser},
    erasure::{Erasures, Screen, Screening},
    error::StoreError,
    figures::{Figures, Minute},
    filter::Filter,
    format::FORMAT,
    handle::{Priority, Store, Usage},
    health::{Health, Pacing, Stats, Urgency},
    lease::{Lease, LeaseTable, NodeId, PeerUpdate, Renewal, Roster},
    log::{Committed, Log, Order, Receipt},
    moves::Moves,
    named_rows::*,
    output_rows::*,
    postgres::{Database, DatabaseUrl, LimitTables, PostgresLeases, Spent, StreamCount},
    reapply::{reapply, reapply_file},
    record::{JsonWriter, Record},
    removals::{Removal, RemovalFinder, Removals},
    room_record::RoomRecord,
    rows::Row,
    runs::{Overview, RoomSummary, Run},
    segment::{JsonSegment, Segment},
    stretch::Stretch,
    tables::{
        scan::{Found, ScanLimits},
        summaries::{Summaries, Summary},
    },
    tombstones::{TombstoneFile, Tombstones},
};
