//! The jobs that wait for a commit, and when that is due. All waiting rooms are committed together, since commits, not
//! messages, wear out flash and take round trips.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{jobs::Job, readers::Readers};
use crate::store::{Lease, StoreError, Urgency};

pub struct Queued {
    pub job: Job,
    /// It is stored only while this is held.
    pub lease: Option<Lease>,
}

pub struct Queue {
    pub jobs: Vec<Queued>,
    pub due: Option<Instant>,
    readers: Arc<Readers>,
    poll_interval: Duration,
    longest_retry: Duration,
    last_commit: Option<Instant>,
    retry_delay: Duration,
}

impl Queue {
    pub fn new(readers: Arc<Readers>, poll_interval: Duration, longest_retry: Duration) -> Self {
        Self {
            jobs: Vec::new(),
            due: None,
            readers,
            poll_interval,
            longest_retry,
            last_commit: None,
            retry_delay: Duration::ZERO,
        }
    }

    pub fn push(&mut self, queued: Queued, urgency: Urgency) {
        match self.readers.fault() {
            Some(fault) if !queued.job.waits_out_faults() => queued.job.fail(fault),
            _ => {
                if urgency == Urgency::Deferred {
                    self.jobs.retain(|earlier| !earlier.job.is_replaced_by(&queued.job));
                }
                self.jobs.push(queued);
                self.schedule(urgency);
            }
        }
    }

    pub fn hurry(&mut self) {
        if !self.jobs.is_empty() {
            self.schedule(Urgency::Soon);
        }
    }

    fn schedule(&mut self, urgency: Urgency) {
        let now = Instant::now();
        let due = match urgency {
            // The next retry is due already.
            _ if !self.retry_delay.is_zero() => return,
            Urgency::Deferred => return,
            Urgency::Now => now,
            Urgency::Soon => self.last_commit.map_or(now, |last| last + self.poll_interval / 2),
            Urgency::Lazy => now + self.poll_interval * 10,
        };
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= Instant::now())
    }

    pub fn begin_commit(&mut self) {
        self.due = None;
        self.last_commit = Some(Instant::now());
    }

    pub fn leave_backoff(&mut self) {
        self.retry_delay = Duration::ZERO;
    }

    pub fn leave_fault(&mut self) {
        self.leave_backoff();
        self.readers.clear_fault();
    }

    /// Refuses the jobs that do not wait, and sets the time of the next try.
    pub fn enter_fault(&mut self, error: StoreError) {
        let refused = self.jobs.extract_if(.., |queued| !queued.job.waits_out_faults());
        refused.for_each(|queued| queued.job.fail(error.clone()));
        self.readers.set_fault(error);
        self.retry_delay = (self.retry_delay * 2).max(self.poll_interval).min(self.longest_retry);
        self.due = Some(Instant::now() + self.retry_delay);
    }
}
