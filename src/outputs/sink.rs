//! What every kind of receiver can do.

use std::time::Duration;

use async_trait::async_trait;

use super::{event::Event, progress::Progress, reader::Reach};
use crate::model::Error;

#[async_trait]
pub trait Sink: Send {
    async fn reach(&mut self, _: &mut Progress) -> Reach {
        Reach::AllThatWaits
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

pub struct Failure {
    /// For the admin. It quotes neither the URL nor the receiver, whose answer might.
    pub message: String,
    /// The receiver has asked for this much rest.
    pub retry_after: Option<Duration>,
    /// The receiver has said that it is gone for good.
    pub is_final: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry_after: None, is_final: false }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.message)
    }
}
