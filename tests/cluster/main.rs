//! Several nodes on one PostgreSQL database.

mod connecting;
mod cut_off;
mod limits;
mod nodes;
mod outputs;
#[expect(dead_code, reason = "the tests of outputs use the rest")]
#[path = "../outputs/receiver.rs"]
mod receiver;
mod retention;
mod support;
mod tables;
