//! When a room's broadcast began and ended: from the player's data, or else from the offsets of its replay.

mod live;
mod offsets;
mod upgrade;

pub use self::{
    live::date_live_rooms,
    offsets::{Offsets, dated, end_by_last_message, start_of_replay},
    upgrade::date_older_rooms,
};
