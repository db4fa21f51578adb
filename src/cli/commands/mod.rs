//! One file for each command.

pub mod backup;
pub mod check;
pub mod compact;
pub mod completions;
pub mod dashboard;
pub mod delete;
pub mod doctor;
pub mod erase;
pub mod export;
pub mod fetch;
pub mod follow;
pub mod health;
pub mod import;
pub mod keys;
pub mod man;
pub mod outputs;
pub mod restore;
pub mod rooms;
pub mod salvage;
pub mod search;
pub mod serve;
pub mod stats;
pub mod tail;
pub mod unfollow;
