//! Outputs on a real server, with a receiver on loopback. Timing is in the simulation, and what needs Mosquitto or
//! Python is in tests/node.

mod command;
mod delivery;
mod failures;
mod mqtt;
mod receiver;
mod settings;
mod support;
mod unread;
