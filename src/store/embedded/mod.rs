//! The embedded store: one redb file and its journal. One thread writes; readers take their own snapshots, off the
//! async threads.

mod backup;
mod cache;
mod check;
mod checksums;
mod chunks;
mod database;
mod disk;
mod engine;
mod envelope;
mod file_disk;
mod heartbeat;
mod jobs;
mod journal;
mod maintenance;
mod overlay;
mod pointers;
mod removal_index;
mod removing;
mod runs;
mod salvage;
mod scan;
mod schema;
mod sealing;
mod snapshot;
mod space;
mod store;
mod tables;
mod transaction;
mod upgrade;
mod verifier;
mod writer;

pub use self::{
    backup::{Backup, back_up, compact},
    check::{Report, check, try_opening},
    database::format,
    disk::{Disk, JournalFile},
    file_disk::{FILE_NAME, FileDisk, journal_path},
    heartbeat::Heartbeat,
    journal::Replay,
    salvage::{Loss, Salvaged, salvage},
    scan::{Found, ScanLimits},
    store::{Priority, Store, Usage},
    tables::operations,
};
