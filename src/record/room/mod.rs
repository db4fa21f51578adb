//! The one task that owns a room: its life, and the work of each stage of it.

mod context;
mod failure_timer;
mod import;
mod life;
mod live;
mod lookup;
mod replay;
mod replay_reader;
mod report;
mod stage;
mod task;
mod writer;

pub use self::task::run;
