//! One function for each route. The guard has already let the caller in.

pub mod assets;
pub mod authors;
pub mod backup;
pub mod catalogues;
pub mod download_links;
mod events;
pub mod export;
pub mod follows;
pub mod health;
pub mod import;
pub mod keys;
pub mod messages;
pub mod metrics;
pub mod nodes;
pub mod outputs;
mod params;
mod problems;
pub mod rooms;
mod scope;
pub mod sign_in;
pub mod stats;
pub mod status;
pub mod stream;
