//! Which of several nodes does each piece of work. Nodes speak only to their database, never to each other.

mod balance;
mod block;
mod coordinator;
mod node;
mod notes;
mod participant;
mod state;
mod work;

pub use self::{
    coordinator::{Alone, Coordinator, Turn},
    node::{Identity, JoinError, Node},
    notes::Load,
    participant::Participant,
    state::{Bid, NoteUrgency, View},
    work::Work,
};
