//! Recording in a cluster.
//!
//! Viewers and follows state their intent to a registry on their own node, as on one server. In place of a room's task,
//! each node runs an *agent*, which passes it on in a note and shows what the holder of the room's lease reports. On
//! that node the agent also plays every node's intent into a second registry, where the real task runs.

mod agent;
mod asks;
mod checks;
mod held_room;
mod host;
mod note;
mod remote_client;

pub use self::{
    agent::run as run_agent,
    checks::{SharedCheck, on_one_node},
    host::{Cluster, Host},
};
