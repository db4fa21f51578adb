//! The embedded store: one redb file and its journal. One thread writes; readers take their own snapshots, off the
//! async threads.

mod backend;
mod backup;
mod check;
mod checksums;
mod compact;
mod database;
mod disk;
mod engine;
mod file_disk;
mod heartbeat;
mod journal;
mod layout;
mod lost_rooms;
mod maintenance;
mod old_pages;
mod overlay;
mod pointers;
mod rewrite;
mod salvage;
mod snapshots;
mod space;
mod tables;
mod upgrade;
mod verifier;
mod writer;

pub(super) use self::compact::read_converted;
pub use self::{
    backup::{Backup, back_up},
    check::{Report, check, try_opening},
    compact::compact,
    database::format,
    disk::{Disk, JournalFile, Version},
    file_disk::{FILE_NAME, FileDisk, journal_path},
    heartbeat::Heartbeat,
    journal::Replay,
    rewrite::{rewrite, tombstones_in},
    salvage::{Loss, Salvaged, salvage},
    tables::operations,
};
