//! The real scheduler and room tasks at default settings, on a virtual clock and a log in memory, against a model of
//! YouTube whose polls reach back 10 s and a set number of messages.
//!
//! `world` says what happens, and `youtube` answers from it. `server` and `nodes` record it, into `memory_log` and
//! `database`, and `audit` compares the two. The other modules are tests.

mod all_chats;
mod audit;
mod budget;
mod catalogues;
mod chats;
mod database;
mod day;
mod failover;
mod follows;
mod memory_log;
mod missed;
mod nodes;
mod outputs;
mod places;
mod repairs;
mod server;
mod sharing;
mod spreading;
mod streams;
mod waiting_rooms;
mod world;
mod youtube;
