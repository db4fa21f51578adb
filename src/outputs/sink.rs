//! What every kind of receiver can do.

use std::time::Duration;

use async_trait::async_trait;

use super::{event::Event, failure::Failure, progress::Progress, reader::BatchLimit};

#[async_trait]
pub trait Sink: Send {
    async fn batch_limit(&mut self, _: &mut Progress) -> BatchLimit {
        BatchLimit::AllThatWaits
    }

    /// Delivers the first events of a batch, which is never empty.
    async fn send(&mut self, events: &[Event], progress: &mut Progress) -> Result<Sent, Failure>;

    /// Nothing waits to be sent.
    async fn caught_up(&mut self) -> Result<(), Failure> {
        Ok(())
    }

    /// Waits until `caught_up` should be called again, though nothing was stored.
    async fn needs_attention(&mut self) {
        std::future::pending().await
    }

    /// Sends something that is plainly a test.
    async fn test(&mut self) -> Result<(), Failure>;

    async fn close(&mut self) {}
}

pub enum Sent {
    /// The receiver has acknowledged this many, and at least one.
    Events(usize),
    /// Nothing yet, though all is well.
    NotBefore(Duration),
}
