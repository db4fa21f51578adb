//! Several nodes on one PostgreSQL database.

mod connecting;
mod limits;
mod nodes;
mod support;
mod tables;
