//! Recording: from YouTube and from files into the log. `docs/design.md` has the states of a room and of a follow.

mod airtime;
mod catalogue;
mod channels;
mod command;
mod continuity;
mod dating;
mod dedup;
mod follows;
mod import;
mod places;
mod premieres;
mod recorder;
mod registry;
mod report;
pub mod retention;
mod room;
mod room_dedup;
mod rooms;
mod scheduler;
mod services;
mod shared;
mod wants;

pub use self::{
    catalogue::{CatalogueInfo, CatalogueProgress, CatalogueState, Purpose},
    follows::{FollowInfo, Past},
    import::{EXPECTED, ImportOptions, ImportReport, Inspection, LONGEST_LABEL, Packing, inspect, unpack},
    recorder::{Problems, Recorder},
    report::FollowState,
    scheduler::{Needed, Pace},
    services::Settings,
    shared::Cluster,
};
