//! Counts 429s in both directions, for the dashboard's chart and for one line a minute in the log.

use std::collections::VecDeque;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Timestamp;

const KEPT_MINUTES: usize = 60;

#[derive(Default)]
pub struct Refusals {
    pub sent: Counter,
    past: Mutex<Past>,
}

#[derive(Default)]
struct Past {
    minutes: VecDeque<Sample>,
    sent: u64,
    received: u64,
}

/// The 429s of the minute that ended `at`.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Sample {
    pub at: Timestamp,
    pub sent: u64,
    pub received: u64,
}

impl Refusals {
    /// `received` is the total from YouTube so far.
    pub fn close_minute(&self, received: u64) {
        let mut past = self.past.lock();
        let sample = self.since(&past, received);
        if sample.sent + sample.received > 0 {
            tracing::warn!(sent = sample.sent, received = sample.received, "429 answers in the last minute");
        }
        past.sent += sample.sent;
        past.received = received;
        if past.minutes.len() == KEPT_MINUTES {
            past.minutes.pop_front();
        }
        past.minutes.push_back(sample);
    }

    /// The last hour, oldest first, ending with the minute that is still running.
    pub fn history(&self, received: u64) -> Vec<Sample> {
        let past = self.past.lock();
        past.minutes.iter().copied().chain([self.since(&past, received)]).collect()
    }

    fn since(&self, past: &Past, received: u64) -> Sample {
        Sample {
            at: Timestamp::now(),
            sent: self.sent.get() - past.sent,
            received: received.saturating_sub(past.received),
        }
    }
}
