//! Recording: from YouTube and from files into the log. `docs/design.md` has the states of a room and of a follow.

mod channels;
mod command;
mod continuity;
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
mod wants;

pub use self::{
    follows::{FollowInfo, Follows},
    import::ImportReport,
    recorder::{Problems, Recorder},
    report::FollowState,
    scheduler::Pace,
    services::Settings,
};
