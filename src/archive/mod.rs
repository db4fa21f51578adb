//! Reading what is stored: rooms, history, search and export.

mod activity;
mod export;
mod formats;
mod listing;
mod pages;
mod rooms;
mod steps;
mod subtitles;
pub mod text;

pub use self::{
    activity::{Activity, activity},
    export::Export,
    formats::Format,
    pages::{Row, Seek, page},
    rooms::{RoomInfo, list_rooms, room_info},
    subtitles::{Shift, Timing},
};
