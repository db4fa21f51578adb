//! Which of several nodes does each piece of work. Nodes speak only to their database, never to each other.

mod balance;
mod block;
mod coordinator;
mod handle;
mod node;
mod notes;
mod state;
mod work;

pub use self::{
    coordinator::{Alone, Coordinator, Turn},
    handle::WorkHandle,
    node::{Identity, JoinError, Node, Peer},
    notes::Load,
    state::{Bid, NoteUrgency, View},
    work::Work,
};
