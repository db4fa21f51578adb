//! When a store commits, and how it is doing.

use std::time::Duration;

use prometheus_client::metrics::{counter::Counter, histogram::Histogram};

use super::StoreError;
use crate::model::{Message, MessageType};

#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    pub poll_interval: Duration,
    pub min_free_space: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A request waits for it.
    Now,
    /// Viewers wait for it: at once, unless the last commit was less than about a quarter of a poll interval ago.
    Soon,
    /// Nobody waits for it: with the next commit, or after ten poll intervals.
    Lazy,
    /// It is not worth a commit, and waits for the next however long that takes.
    Deferred,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Why writes fail, while they do.
    pub fault: Option<StoreError>,
    /// Something that was read since the start had failed its checksum.
    pub is_damaged: bool,
    /// Under twice `--min-free-space`.
    pub space_is_low: bool,
    /// Under `--min-free-space`.
    pub space_is_out: bool,
    pub free_space: Option<u64>,
    /// What removed messages have left free inside the store's file.
    pub reusable_space: u64,
}

impl Health {
    /// That fault never passes.
    pub fn is_outdated(&self) -> bool {
        matches!(self.fault, Some(StoreError::Outdated(_)))
    }
}

/// Counted since the store was opened.
#[derive(Clone, Debug)]
pub struct Stats {
    pub commits: Counter,
    pub commit_seconds: Histogram,
    pub messages: Counter,
    /// With those that other nodes have stored.
    pub messages_of_all_nodes: Counter,
    pub unknown: Counter,
    pub gaps: Counter,
}

impl Stats {
    /// For messages that this server has stored.
    pub(super) fn count(&self, messages: &[Message]) {
        let count = |wanted| messages.iter().filter(|message| message.r#type == wanted).count() as u64;
        self.messages.inc_by(messages.len() as u64);
        self.unknown.inc_by(count(MessageType::Unknown));
        self.gaps.inc_by(count(MessageType::Gap));
    }
}

impl Default for Stats {
    fn default() -> Self {
        Self {
            commits: Counter::default(),
            commit_seconds: Histogram::new([0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0]),
            messages: Counter::default(),
            messages_of_all_nodes: Counter::default(),
            unknown: Counter::default(),
            gaps: Counter::default(),
        }
    }
}
