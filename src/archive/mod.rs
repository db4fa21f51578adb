//! Reading what is stored: rooms, history, search and export.

mod activity;
mod export;
mod formats;
mod line;
mod listing;
mod pages;
mod rooms;
mod row;
mod scope;
mod stats;
mod steps;
mod subtitles;
pub mod text;
mod time_order;

pub use self::{
    activity::{Activity, activity},
    export::Export,
    formats::Format,
    pages::{Rooms, Seek, page, page_by_time},
    rooms::{RoomInfo, RoomList, list_rooms, room_info},
    row::Row,
    scope::{AsOf, Scope, Visibility},
    stats::{Stats, StatsRequest, TopAuthor, TopSupporter, stats},
    subtitles::{Shift, Timing},
};
