//! The one thread that writes.

use std::{
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use super::{
    engine::Engine,
    maintenance::{Maintenance, OldRows},
    space,
    verifier::{Verdict, Verifier},
};
use crate::store::{
    Pacing, StoreError, Urgency,
    tables::{
        publisher::Publisher,
        queue::{Queue, Queued},
    },
};

const LONGEST_RETRY: Duration = Duration::from_secs(30);

pub enum Command {
    Run(Queued, Urgency),
    Hurry,
    /// A read failed: reopen the database if that is what it needs.
    Reopen(oneshot::Sender<()>),
    /// Answers when the messages of deleted rooms are out of the file, or the disk fails.
    AwaitPurge(oneshot::Sender<()>),
    /// Answers when the pages that no envelope covers have been verified.
    Verify(oneshot::Sender<Verdict>),
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    engine: Engine,
    pacing: Pacing,
    publisher: Arc<Publisher>,
    maintenance: Maintenance,
    verifier: Verifier,
    queue: Queue,
    awaiting_purge: Vec<oneshot::Sender<()>>,
    next_reopening: Instant,
}

impl Writer {
    pub fn spawn(
        engine: Engine,
        pacing: Pacing,
        publisher: Arc<Publisher>,
    ) -> Result<mpsc::Sender<Command>, StoreError> {
        let maintenance = match engine.snapshots().read(Maintenance::pending) {
            Err(StoreError::Damaged(what)) => {
                engine.readers().report_damage(what);
                Maintenance::default()
            }
            pending => pending?,
        };
        if let rooms @ 1.. = maintenance.rooms_to_migrate() {
            tracing::info!(rooms, "converting stored messages to the new format, in the background");
        }
        let mut writer = Self {
            queue: Queue::new(engine.readers().clone(), pacing.poll_interval, LONGEST_RETRY),
            engine,
            pacing,
            publisher,
            maintenance,
            verifier: Verifier::default(),
            awaiting_purge: Vec::new(),
            next_reopening: Instant::now(),
        };
        // A full disk does not stop the start: what is stored can still be served.
        if let Err(error) = writer.engine.make_writable() {
            writer.enter_fault(error);
        }
        space::measure(&writer.engine, pacing.min_free_space);
        let (commands, inbox) = mpsc::channel();
        std::thread::Builder::new().name("store-writer".into()).spawn(move || writer.run(&inbox))?;
        Ok(commands)
    }

    fn run(mut self, inbox: &mpsc::Receiver<Command>) {
        let closed = 'open: loop {
            if self.maintenance.old_rows == OldRows::Unverified {
                self.verifier.start(None);
            }
            let first = match inbox.recv_timeout(self.time_to_wait()) {
                Err(RecvTimeoutError::Disconnected) => break None,
                received => received.ok(),
            };
            for command in first.into_iter().chain(inbox.try_iter()) {
                match command {
                    Command::Run(queued, urgency) => self.queue.push(queued, urgency),
                    Command::Hurry => self.queue.hurry(),
                    Command::Reopen(_done) => self.reopen_for_readers(),
                    Command::AwaitPurge(done) => self.awaiting_purge.push(done),
                    Command::Verify(reply) => self.verifier.start(Some(reply)),
                    Command::Close(done) => break 'open Some(done),
                }
            }
            if self.queue.is_due() {
                self.flush();
            }
            self.verify();
            self.maintain();
        };
        if !self.queue.jobs.is_empty() {
            self.flush();
        }
        let sealed = if self.fault().is_none() { self.maintenance.finish_sealing(&mut self.engine) } else { Ok(()) };
        if let Err(error) = sealed.and(self.engine.close()) {
            tracing::error!(%error, "the store did not close cleanly; the next start will recover it");
        }
        drop(closed);
    }

    /// Never long, as free space must be measured.
    fn time_to_wait(&self) -> Duration {
        let maintenance = self.maintenance.next_due().filter(|_| self.fault().is_none());
        let dues = [self.queue.due, maintenance, self.verifier.due()];
        let waits = dues.into_iter().flatten().map(|due| due.saturating_duration_since(Instant::now()));
        waits.fold(self.pacing.poll_interval.min(Duration::from_secs(1)), Duration::min)
    }

    fn fault(&self) -> Option<StoreError> {
        self.engine.readers().fault()
    }

    fn flush(&mut self) {
        self.queue.begin_commit();
        match self.commit_queue() {
            Ok(()) => self.queue.leave_fault(),
            Err(error) => self.enter_fault(error),
        }
    }

    /// With nothing queued, this finds out whether a disk that failed works again.
    fn commit_queue(&mut self) -> Result<(), StoreError> {
        loop {
            let started = Instant::now();
            let mut applied = Vec::with_capacity(self.queue.jobs.len());
            let mut is_jobs_fault = false;
            let outcome = self.engine.commit(|transaction| {
                for Queued { job, .. } in &self.queue.jobs {
                    applied.push(job.apply(transaction).inspect_err(|_| is_jobs_fault = true)?);
                }
                Ok(())
            });
            match outcome {
                Ok(()) => {
                    self.publisher.stats.commits.inc();
                    self.publisher.stats.commit_seconds.observe(started.elapsed().as_secs_f64());
                    let jobs: Vec<_> = self.queue.jobs.drain(..).map(|queued| queued.job).zip(applied).collect();
                    self.maintenance.upkeep.note_jobs(self.engine.readers(), &jobs);
                    let (news, answers) = self.publisher.settle(jobs);
                    self.publisher.publish(news);
                    answers.send();
                    return Ok(());
                }
                // One room's damaged record must not hold up the others.
                Err(error @ StoreError::Damaged(_)) if is_jobs_fault => {
                    self.engine.readers().report_damage(error.cause());
                    self.queue.jobs.remove(applied.len()).job.fail(error);
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// It only reads, so it goes on while writes fail, when a backup matters most.
    fn verify(&mut self) {
        if self.verifier.due().is_some_and(|due| due <= Instant::now()) {
            self.reopen_for_readers();
            if let Some(verdict) = self.verifier.step(&mut self.engine, self.pacing.poll_interval * 30) {
                self.maintenance.old_rows = if verdict.is_ok() { OldRows::Sound } else { OldRows::Suspect };
            }
        }
    }

    fn maintain(&mut self) {
        if self.fault().is_none() {
            let space_is_low = self.engine.readers().health.borrow().space_is_low;
            if let Err(error) = self.maintenance.step(&mut self.engine, space_is_low) {
                self.enter_fault(error);
            }
        }
        space::measure(&self.engine, self.pacing.min_free_space);
        if !self.maintenance.is_purging() || self.fault().is_some() {
            self.awaiting_purge.clear();
        }
        self.engine.readers().expire_caches();
        self.publisher.read_ahead.expire();
    }

    fn enter_fault(&mut self, error: StoreError) {
        self.queue.enter_fault(error);
        self.next_reopening = Instant::now();
        self.reopen_for_readers();
        self.queue.due = self.queue.due.max(Some(self.next_reopening));
    }

    /// A disk that fails every read is not made to spend its life on this.
    fn reopen_for_readers(&mut self) {
        let started = Instant::now();
        if self.engine.needs_reopening() && started >= self.next_reopening {
            let outcome = self.engine.reopen();
            self.next_reopening = Instant::now() + started.elapsed() * 4;
            if let Err(error) = outcome {
                tracing::warn!(%error, "cannot reopen the store yet");
                self.next_reopening += self.pacing.poll_interval;
            }
        }
    }
}
