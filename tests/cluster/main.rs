//! Several nodes on one PostgreSQL database.

mod connecting;
mod tables;
