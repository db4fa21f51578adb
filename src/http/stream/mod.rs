//! Event streams, once their sockets are taken back from hyper. One that is caught up is a row in a `table`, which
//! has one task for all its rows. Only one that is behind, or whose socket is full, has a task of its own.

mod body;
mod cancellations;
mod fan_out;
mod hang_ups;
mod open;
mod source;
mod table;
mod unique_queue;

pub use self::{
    fan_out::FanOut,
    open::OpenStream,
    source::{Source, Stream, StreamHandoff},
};
