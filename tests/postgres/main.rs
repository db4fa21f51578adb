//! The store in PostgreSQL. The other folders' tests also run on it, with `TEST_STORE=postgres`.

mod commands;
#[path = "../reliability/contents.rs"]
mod contents;
mod deleting;
mod failover;
mod listing;
mod load;
mod outages;
mod proxy;
mod reads;
mod sharing;
mod support;
