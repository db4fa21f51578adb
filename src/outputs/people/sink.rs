//! Joins what waits into one post.

use std::time::Duration;

use async_trait::async_trait;
use tokio::time::Instant;

use super::{
    service::{Posted, Service},
    wording::Note,
};
use crate::{
    model::MessageType,
    outputs::{
        event::Event,
        failure::Failure,
        progress::Progress,
        reader::MOST_IN_BATCH,
        sink::{Sent, Sink},
    },
};

/// The gifts of a Jewels combo are a few seconds apart. It is told once it has paused, or has gone on for long.
const COMBO_PAUSE: Duration = Duration::from_secs(8);
const LONGEST_COMBO: Duration = Duration::from_secs(60);

pub struct NotificationSink<S> {
    service: S,
    /// Since when Jewels have been held back, and how many messages they were at the last look.
    combo: Option<(Instant, usize)>,
}

impl<S> NotificationSink<S> {
    pub fn new(service: S) -> Self {
        Self { service, combo: None }
    }

    fn waits_for_combo(&mut self, events: &[Event]) -> bool {
        let is_jewels = |event: &Event| event.message().is_some_and(|sent| sent.message.r#type == MessageType::Jewels);
        if events.len() >= MOST_IN_BATCH || !events.iter().all(is_jewels) {
            return false;
        }
        let (since, seen) = self.combo.get_or_insert((Instant::now(), 0));
        std::mem::replace(seen, events.len()) != events.len() && since.elapsed() < LONGEST_COMBO
    }
}

#[async_trait]
impl<S: Service> Sink for NotificationSink<S> {
    async fn send(&mut self, events: &[Event], _: &mut Progress) -> Result<Sent, Failure> {
        if !self.service.wait().is_zero() {
            return Ok(Sent::NotBefore(self.service.wait()));
        }
        if self.waits_for_combo(events) {
            return Ok(Sent::NotBefore(COMBO_PAUSE));
        }
        let counts: Vec<_> = (1..=events.len()).collect();
        let count = counts.partition_point(|count| self.service.fits(&Note::of(&events[..*count]))).max(1);
        Ok(match self.service.post(&Note::of(&events[..count])).await? {
            Posted::NotYet => Sent::NotBefore(self.service.wait()),
            Posted::Yes => {
                self.combo = None;
                Sent::Events(count)
            }
        })
    }

    async fn test(&mut self) -> Result<(), Failure> {
        match self.service.post(&Note::test()).await? {
            Posted::Yes => Ok(()),
            Posted::NotYet => Err(Failure::new("The receiver is limiting its rate. Try again shortly.")),
        }
    }
}
