//! The jobs that wait for a commit, and when that is due. All waiting rooms are committed together, since commits, not
//! messages, wear out flash and take round trips.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use super::{jobs::Job, readers::Readers};
use crate::store::{Lease, StoreError, Urgency};

/// The time between commits while viewers wait, in hundredths of the poll interval. Their median wait is half of it,
/// and each commit writes 4 KiB or more. With 20 rooms, this keeps the one under 150 ms and the other under 3 GB a day.
const COMMIT_SPACING_PERCENT: u32 = 27;

/// By tokio's clock, which a test can pause. On the writer's thread that is the system's.
fn now() -> Instant {
    tokio::time::Instant::now().into_std()
}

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
        let now = now();
        let due = match urgency {
            // The next retry is due already.
            _ if !self.retry_delay.is_zero() => return,
            Urgency::Deferred => return,
            Urgency::Now => now,
            Urgency::Soon => {
                self.last_commit.map_or(now, |last| last + self.poll_interval * COMMIT_SPACING_PERCENT / 100)
            }
            Urgency::Lazy => now + self.poll_interval * 10,
        };
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| due <= now())
    }

    pub fn begin_commit(&mut self) {
        self.due = None;
        self.last_commit = Some(now());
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
        self.due = Some(now() + self.retry_delay);
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        sync::oneshot,
        time::{Instant, sleep_until},
    };

    use super::*;

    const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(1);
    const SECONDS: u32 = 600;

    /// Gives each change's wait for its commit, shortest first, and the number of commits.
    async fn commit_as_due(mut arrivals: Vec<Duration>) -> (Vec<Duration>, u32) {
        arrivals.sort();
        let start = Instant::now();
        let mut arrivals = arrivals.into_iter().map(|time| start + time).peekable();
        let mut queue = Queue::new(Arc::default(), DEFAULT_POLL_INTERVAL, Duration::ZERO);
        let mut waiting = Vec::new();
        let mut waits = Vec::new();
        let mut commits = 0;
        while let Some(next) = arrivals.peek().copied().into_iter().chain(queue.due.map(Instant::from)).min() {
            sleep_until(next).await;
            if let Some(arrival) = arrivals.next_if(|arrival| *arrival <= next) {
                let job = Job::ChangeRows(Vec::new(), oneshot::channel().0);
                queue.push(Queued { job, lease: None }, Urgency::Soon);
                waiting.push(arrival);
            }
            if queue.is_due() {
                queue.begin_commit();
                waits.extend(waiting.drain(..).map(|arrival| arrival.elapsed()));
                commits += 1;
            }
        }
        waits.sort();
        (waits, commits)
    }

    /// The default budget sends ten polls a second, however many rooms share it.
    #[tokio::test(start_paused = true)]
    async fn at_the_full_budget_viewers_wait_under_150_ms_for_under_four_commits_a_second() {
        let mut random = fastrand::Rng::with_seed(1);
        let answers = (0..10 * u64::from(SECONDS)).map(|poll| Duration::from_millis(poll * 100 + random.u64(50..250)));
        let (waits, commits) = commit_as_due(answers.collect()).await;
        assert_eq!(waits.len(), 10 * SECONDS as usize);
        assert!(waits[waits.len() / 2] < Duration::from_millis(145), "{:?}", waits[waits.len() / 2]);
        assert!(waits[waits.len() - 1] <= Duration::from_millis(270));
        assert!(commits * 10 <= 38 * SECONDS, "{commits}");
    }

    #[tokio::test(start_paused = true)]
    async fn the_viewers_of_a_single_chat_do_not_wait() {
        let (waits, _) = commit_as_due((0..SECONDS).map(|poll| DEFAULT_POLL_INTERVAL * poll).collect()).await;
        assert_eq!(waits.last(), Some(&Duration::ZERO));
    }
}
