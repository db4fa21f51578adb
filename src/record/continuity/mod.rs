//! Keeps a live chat whole, or says where it is not. Answers and times go in; messages, gaps and the next request come
//! out. Nothing here has a clock or does I/O.

mod answers;
mod chain;
mod cut;
mod machine;
mod moment;
mod pace;
mod pending;
mod phase;

pub use self::{
    answers::Verdict,
    machine::{Continuity, Plan, Request},
    moment::Moment,
    pending::Batch,
    phase::{Phase, ending_of},
};
