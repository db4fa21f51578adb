//! The one thread that writes. It commits all waiting rooms together, since commits, not messages, wear out flash.

use std::{
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use bytesize::ByteSize;
use prometheus_client::metrics::{counter::Counter, histogram::Histogram};
use tokio::sync::{oneshot, watch};

use super::{
    Snapshot, StoreError,
    engine::{Engine, contain},
    jobs::Job,
};

/// Each failed write costs a recovery that reads the whole file, so retries slow down to this.
const LONGEST_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug)]
pub struct Pacing {
    pub poll_interval: Duration,
    pub min_free_space: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A request waits for it.
    Now,
    /// Viewers wait for it: at once, unless the last commit was under half a poll interval ago.
    Soon,
    /// Nobody waits for it: with the next commit, or after ten poll intervals.
    Lazy,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Why writes fail, while they do.
    pub fault: Option<StoreError>,
    /// Under twice `--min-free-space`.
    pub space_is_low: bool,
    /// Under `--min-free-space`.
    pub space_is_out: bool,
    pub free_space: Option<u64>,
}

/// Counted since the store was opened.
#[derive(Clone, Debug)]
pub struct Stats {
    pub commits: Counter,
    pub commit_seconds: Histogram,
    pub messages: Counter,
    pub unknown: Counter,
    pub gaps: Counter,
}

impl Default for Stats {
    fn default() -> Self {
        let [commits, messages, unknown, gaps] = Default::default();
        let commit_seconds = Histogram::new([0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0]);
        Self { commits, commit_seconds, messages, unknown, gaps }
    }
}

pub enum Command {
    Run(Box<dyn Job>, Urgency),
    Hurry,
    /// A read failed: reopen the database if that is what it needs.
    Mend(oneshot::Sender<()>),
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    engine: Arc<Engine>,
    pacing: Pacing,
    stats: Stats,
    health: watch::Sender<Health>,
    queue: Vec<Box<dyn Job>>,
    /// How many at the queue's front were in a commit that reported failure, and so may or may not be on the disk.
    in_doubt: usize,
    /// Of the last commit that is known to be on the disk.
    serial: u64,
    due: Option<Instant>,
    last_commit: Option<Instant>,
    retry_delay: Duration,
    next_mend: Instant,
}

impl Writer {
    pub fn spawn(
        engine: Arc<Engine>,
        pacing: Pacing,
        stats: Stats,
    ) -> Result<(mpsc::Sender<Command>, watch::Receiver<Health>), StoreError> {
        let (commands, inbox) = mpsc::channel();
        let (health, watcher) = watch::channel(Health::default());
        let mut writer = Self {
            serial: engine.read(Snapshot::serial)?,
            engine,
            pacing,
            stats,
            health,
            queue: Vec::new(),
            in_doubt: 0,
            due: None,
            last_commit: None,
            retry_delay: Duration::ZERO,
            next_mend: Instant::now(),
        };
        // A full disk does not stop the start: what is stored can still be served.
        if let Err(error) = writer.engine.make_writable() {
            writer.suffer(error);
        }
        writer.measure_space();
        std::thread::Builder::new().name("store-writer".into()).spawn(move || writer.run(&inbox))?;
        Ok((commands, watcher))
    }

    fn run(mut self, inbox: &mpsc::Receiver<Command>) {
        let measure_every = self.pacing.poll_interval.min(Duration::from_secs(1));
        let closed = 'open: loop {
            let wait = self.due.map_or(measure_every, |due| due.saturating_duration_since(Instant::now()));
            let first = match inbox.recv_timeout(wait.min(measure_every)) {
                Err(RecvTimeoutError::Disconnected) => break None,
                received => received.ok(),
            };
            for command in first.into_iter().chain(inbox.try_iter()) {
                match command {
                    Command::Run(job, urgency) => self.enqueue(job, urgency),
                    Command::Hurry if self.queue.is_empty() => {}
                    Command::Hurry => self.schedule(Urgency::Soon),
                    Command::Mend(_done) => self.mend(),
                    Command::Close(done) => break 'open Some(done),
                }
            }
            if self.due.is_some_and(|due| due <= Instant::now()) {
                self.flush();
            }
            self.measure_space();
        };
        if !self.queue.is_empty() {
            self.flush();
        }
        if let Err(error) = self.engine.close() {
            tracing::error!(%error, "the store did not close cleanly; the next start will recover it");
        }
        drop(closed);
    }

    fn fault(&self) -> Option<StoreError> {
        self.health.borrow().fault.clone()
    }

    fn enqueue(&mut self, job: Box<dyn Job>, urgency: Urgency) {
        match self.fault() {
            Some(fault) if !job.is_patient() => finish(job, Err(fault)),
            _ => {
                self.queue.push(job);
                self.schedule(urgency);
            }
        }
    }

    fn schedule(&mut self, urgency: Urgency) {
        let now = Instant::now();
        let due = match urgency {
            _ if self.fault().is_some() => return,
            Urgency::Now => now,
            Urgency::Soon => self.last_commit.map_or(now, |last| last + self.pacing.poll_interval / 2),
            Urgency::Lazy => now + self.pacing.poll_interval * 10,
        };
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    fn flush(&mut self) {
        (self.due, self.last_commit) = (None, Some(Instant::now()));
        match self.settle_doubt().and_then(|()| self.commit_queue()) {
            Ok(()) if self.fault().is_some() => {
                tracing::info!("the store takes writes again");
                self.retry_delay = Duration::ZERO;
                self.health.send_modify(|health| health.fault = None);
            }
            Ok(()) => {}
            Err(error) => self.suffer(error),
        }
    }

    /// Makes the store writable again if it is not, and finds out what became of the commit that failed.
    fn settle_doubt(&mut self) -> Result<(), StoreError> {
        if self.engine.needs_reopening() {
            self.engine.reopen()?;
        }
        self.engine.make_writable()?;
        if self.fault().is_some() {
            let stored = self.engine.read(Snapshot::serial)?;
            let in_doubt = mem::take(&mut self.in_doubt);
            self.engine.set_ceilings(Arc::default());
            if mem::replace(&mut self.serial, stored) != stored {
                self.queue.drain(..in_doubt).for_each(|job| finish(job, Ok(())));
            }
        }
        Ok(())
    }

    fn commit_queue(&mut self) -> Result<(), StoreError> {
        while !self.queue.is_empty() {
            let (started, mut at_fault) = (Instant::now(), None);
            let outcome = self.engine.commit(self.serial + 1, |transaction| {
                self.queue.iter_mut().enumerate().try_for_each(|(index, job)| {
                    contain(|| job.apply(transaction)).inspect_err(|_| at_fault = Some(index))
                })
            });
            match (outcome, at_fault) {
                (Ok(()), _) => {
                    self.serial += 1;
                    self.stats.commits.inc();
                    self.stats.commit_seconds.observe(started.elapsed().as_secs_f64());
                    self.queue.drain(..).for_each(|job| finish(job, Ok(())));
                }
                // One room's damaged record must not hold up the others.
                (Err(error @ StoreError::Damaged(_)), Some(index)) if !self.engine.needs_reopening() => {
                    finish(self.queue.remove(index), Err(error));
                }
                (Err(error), _) => {
                    self.fail_impatient(&error);
                    self.in_doubt = self.queue.len();
                    // Reversed, so that a room's first job has the last word.
                    let ceilings = self.queue.iter().rev().filter_map(|job| job.applied_after()).collect();
                    self.engine.set_ceilings(Arc::new(ceilings));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    fn fail_impatient(&mut self, error: &StoreError) {
        self.queue.extract_if(.., |job| !job.is_patient()).for_each(|job| finish(job, Err(error.clone())));
    }

    fn suffer(&mut self, error: StoreError) {
        if self.fault().is_none() {
            tracing::error!(%error, "cannot write to the store; recording is paused, and resumes when it can");
        }
        self.fail_impatient(&error);
        self.health.send_modify(|health| health.fault = Some(error));
        self.next_mend = Instant::now();
        self.mend();
        self.retry_delay = (self.retry_delay * 2).max(self.pacing.poll_interval).min(LONGEST_RETRY);
        self.due = Some(self.next_mend.max(Instant::now() + self.retry_delay));
    }

    /// Reopens the database for readers. A disk that fails every read is not made to spend its life in recovery.
    fn mend(&mut self) {
        let started = Instant::now();
        if self.engine.needs_reopening() && started >= self.next_mend {
            let outcome = self.engine.reopen();
            self.next_mend = Instant::now() + started.elapsed() * 4;
            if let Err(error) = outcome {
                tracing::warn!(%error, "cannot reopen the store yet");
                self.next_mend += self.pacing.poll_interval;
            }
        }
    }

    fn measure_space(&self) {
        let Some(Ok(free)) = self.engine.disk().map(|disk| disk.free_space()) else { return };
        let least = self.pacing.min_free_space;
        self.health.send_if_modified(|health| {
            let before = (health.space_is_low, health.space_is_out);
            health.free_space = Some(free);
            (health.space_is_low, health.space_is_out) = (free < least.saturating_mul(2), free < least);
            let free = ByteSize(free);
            match (health.space_is_low, health.space_is_out) {
                now if now == before => return false,
                (_, true) => tracing::error!(%free, "free space is under --min-free-space; recording is paused"),
                (true, _) => tracing::warn!(%free, "free space is under twice --min-free-space; only follows record"),
                _ => tracing::info!(%free, "there is free space again; recording resumes"),
            }
            true
        });
    }
}

/// A panic while one room publishes must not take the writer from the others.
fn finish(job: Box<dyn Job>, outcome: Result<(), StoreError>) {
    let _ = catch_unwind(AssertUnwindSafe(|| job.finish(outcome)));
}
