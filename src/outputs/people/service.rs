//! What differs between the services that people read.

use std::time::Duration;

use async_trait::async_trait;

use super::wording::Note;
use crate::outputs::failure::Failure;

#[async_trait]
pub trait Service: Send {
    /// How long until the next post is allowed.
    fn wait(&self) -> Duration;

    fn fits(&self, note: &Note) -> bool;

    async fn post(&mut self, note: &Note) -> Result<Posted, Failure>;
}

pub enum Posted {
    Yes,
    /// The service limits its rate, and [`Service::wait`] knows for how long.
    NotYet,
}
