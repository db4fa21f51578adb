//! What every store does, written once against a few ordered tables: applying changes, sealing, removal and reads.

pub mod cache;
pub mod chunks;
pub mod contain;
pub mod envelope;
mod erasing;
pub mod jobs;
pub mod publisher;
pub mod queue;
pub mod read_ahead;
pub mod readers;
mod removal_index;
mod removing;
pub mod runs;
pub mod scan;
pub mod schema;
pub mod sealing;
pub mod snapshot;
pub mod state;
pub mod stored_room;
pub mod summaries;
pub mod table;
pub mod transaction;
pub mod upkeep;
pub mod writing;
