//! The one thread of a node that writes.

use std::{
    collections::HashSet,
    mem::take,
    sync::{
        Arc,
        atomic::Ordering::SeqCst,
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

use tokio::sync::{mpsc::UnboundedSender, oneshot};

use super::{
    commit::{self, Outcome, Sender},
    feed::{Awaited, Request},
    link::Link,
    news, prefetch,
    snapshot::Snapshot,
};
use crate::store::{
    Pacing, StoreError, Urgency,
    tables::{
        jobs::Job,
        publisher::{News, Publisher},
        queue::{Queue, Queued},
        transaction::Applied,
        upkeep::Upkeep,
    },
};

const LONGEST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_DEFERRAL: Duration = Duration::from_secs(1);
/// By [`crate::store::Change::size`]. What has piled up during an outage goes in several statements.
const BATCH_BYTES: usize = 16 << 20;
const CONFLICTS_IN_TURN: usize = 3;
/// How long a node that stops waits for its database.
pub const CLOSE_WITHIN: Duration = Duration::from_secs(5);

pub enum Command {
    Run(Queued, Urgency),
    Hurry,
    /// The feed has reached the database again.
    Retry,
    /// What any node has left undone.
    TakeUp(Upkeep),
    /// Answers when the messages of deleted rooms are out of the tables, or the database is away.
    AwaitPurge(oneshot::Sender<()>),
    Close(oneshot::Sender<()>),
}

type Done = Vec<(Queued, Option<Applied>)>;

pub struct Writer {
    sender: Sender,
    publisher: Arc<Publisher>,
    feed: UnboundedSender<Request>,
    queue: Queue,
    /// The jobs of the last attempt, if it got no answer.
    in_doubt: Option<Done>,
    upkeep: Upkeep,
    upkeep_resumes: Instant,
    awaiting_purge: Vec<oneshot::Sender<()>>,
}

impl Writer {
    pub fn spawn(
        link: Arc<Link>,
        pacing: Pacing,
        publisher: Arc<Publisher>,
        feed: UnboundedSender<Request>,
    ) -> Result<mpsc::Sender<Command>, StoreError> {
        let writer = Self {
            queue: Queue::new(link.readers.clone(), pacing.poll_interval, LONGEST_RETRY),
            sender: Sender { link, attempt: 0 },
            publisher,
            feed,
            in_doubt: None,
            upkeep: Upkeep::default(),
            upkeep_resumes: Instant::now(),
            awaiting_purge: Vec::new(),
        };
        let (commands, inbox) = mpsc::channel();
        std::thread::Builder::new().name("store-writer".into()).spawn(move || writer.run(&inbox))?;
        Ok(commands)
    }

    fn run(mut self, inbox: &mpsc::Receiver<Command>) {
        loop {
            let first = match inbox.recv_timeout(self.time_to_wait()) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            for command in first.into_iter().chain(inbox.try_iter()) {
                match command {
                    Command::Run(queued, urgency) => self.queue.push(queued, urgency),
                    Command::Hurry => self.queue.hurry(),
                    Command::Retry => self.queue.due = Some(Instant::now()),
                    Command::TakeUp(upkeep) => self.upkeep.extend(upkeep),
                    Command::AwaitPurge(done) => self.awaiting_purge.push(done),
                    Command::Close(_done) => return self.close(),
                }
            }
            // A row that waits for the next commit may get none, as other nodes may poll all the rooms.
            if !self.queue.jobs.is_empty() {
                self.queue.due.get_or_insert(Instant::now() + LONGEST_DEFERRAL);
            }
            if self.queue.is_due() {
                self.flush();
            }
            self.maintain();
        }
    }

    fn close(mut self) {
        let deadline = Instant::now() + CLOSE_WITHIN;
        while !self.queue.jobs.is_empty() || self.in_doubt.is_some() {
            if Instant::now() >= deadline {
                return tracing::error!(
                    "the database is away; the last changes are not stored, and will be read again"
                );
            }
            self.flush();
            if self.fault().is_some() {
                std::thread::sleep(LONGEST_RETRY / 4);
            }
        }
        while self.fault().is_none() && matches!(self.upkeep.seal_one_early(&mut self.sender), Ok(true)) {}
    }

    fn fault(&self) -> Option<StoreError> {
        self.sender.link.readers.fault()
    }

    fn upkeep_due(&self) -> Option<Instant> {
        let due = if self.upkeep.is_purging { Some(self.upkeep_resumes) } else { self.upkeep.next_sealing() };
        Some(due?.max(self.upkeep_resumes)).filter(|_| self.fault().is_none() && self.in_doubt.is_none())
    }

    /// Never long, as caches must expire.
    fn time_to_wait(&self) -> Duration {
        let dues = [self.queue.due, self.upkeep_due()];
        let waits = dues.into_iter().flatten().map(|due| due.saturating_duration_since(Instant::now()));
        waits.fold(Duration::from_secs(1), Duration::min)
    }

    fn flush(&mut self) {
        if let Some(outdated @ StoreError::Outdated(_)) = self.fault() {
            let in_doubt = self.in_doubt.take().into_iter().flatten().map(|(queued, _)| queued);
            in_doubt.chain(self.queue.jobs.drain(..)).for_each(|queued| queued.job.fail(outdated.clone()));
            return self.queue.enter_fault(outdated);
        }
        self.queue.begin_commit();
        // One broken connection is no outage.
        let outcome = match self.commit_batch() {
            Err(StoreError::Unreachable(_)) => self.commit_batch(),
            outcome => outcome,
        };
        match outcome {
            Ok(()) if self.sender.link.feed_is_up.load(SeqCst) => self.queue.leave_fault(),
            Ok(()) => self.queue.leave_backoff(),
            Err(error) => return self.enter_fault(error),
        }
        if !self.queue.jobs.is_empty() {
            self.queue.due = Some(Instant::now());
        }
    }

    fn enter_fault(&mut self, error: StoreError) {
        // Their senders cannot be kept waiting, though these may yet turn out to be stored.
        if let Some(jobs) = &mut self.in_doubt {
            let refused = jobs.extract_if(.., |(queued, _)| !queued.job.waits_out_faults());
            refused.for_each(|(queued, _)| queued.job.fail(error.clone()));
        }
        self.queue.enter_fault(error);
    }

    /// With nothing queued, this finds out whether the database is back.
    fn commit_batch(&mut self) -> Result<(), StoreError> {
        self.resolve_doubt()?;
        let mut bytes = 0;
        let fits = |queued: &&Queued| {
            let fits = bytes < BATCH_BYTES;
            bytes += if let Job::Change(change, _) = &queued.job { change.size() } else { 0 };
            fits
        };
        let len = self.queue.jobs.iter().take_while(fits).count();
        let mut batch: Vec<_> = self.queue.jobs.drain(..len).collect();
        let outcome = self.commit(&mut batch);
        self.queue.jobs.splice(..0, batch);
        outcome
    }

    fn resolve_doubt(&mut self) -> Result<(), StoreError> {
        if self.in_doubt.is_some() {
            let stored = self.sender.resolve()?;
            let jobs = self.in_doubt.take().unwrap_or_default();
            match stored {
                Some(serial) => self.finish(jobs, serial, Some(self.sender.attempt)),
                None => drop(self.queue.jobs.splice(..0, jobs.into_iter().map(|(queued, _)| queued))),
            }
        }
        Ok(())
    }

    /// What it leaves in the batch is still to be done.
    fn commit(&mut self, batch: &mut Vec<Queued>) -> Result<(), StoreError> {
        let started = Instant::now();
        let link = self.sender.link.clone();
        let mut conflicts = 0;
        while conflicts < CONFLICTS_IN_TURN {
            let snapshot = Snapshot::begin(&link)?;
            prefetch::for_jobs(&snapshot, batch)?;
            let mut applied = Vec::with_capacity(batch.len());
            let drafted = commit::draft(&snapshot, |transaction| {
                batch.iter().try_for_each(|queued| queued.job.apply(transaction).map(|done| applied.push(done)))
            });
            let read_at = snapshot.state()?.serial;
            drop(snapshot);

            let proposal = match drafted {
                Ok(((), Some(proposal))) => proposal,
                Ok(((), None)) => {
                    self.finish(take(batch).into_iter().zip(applied).collect(), read_at, None);
                    break;
                }
                // One room's trouble must not hold up the others.
                Err(error @ (StoreError::Damaged(_) | StoreError::NameTooLong(_))) => {
                    if let StoreError::Damaged(what) = &error {
                        link.readers.report_damage(what.clone());
                    }
                    batch.remove(applied.len()).job.fail(error);
                    continue;
                }
                Err(error) => return Err(error),
            };
            let news = news::encode(News::expected_of(batch.iter().map(|queued| &queued.job).zip(&applied)))?;
            let leases: Vec<_> = batch.iter().filter_map(|queued| queued.lease.as_ref()).collect();
            match self.sender.send(proposal, &leases, Some(&news)) {
                Ok(Outcome::Stored(serial)) => {
                    self.publisher.stats.commits.inc();
                    self.publisher.stats.commit_seconds.observe(started.elapsed().as_secs_f64());
                    self.finish(take(batch).into_iter().zip(applied).collect(), serial, Some(self.sender.attempt));
                    break;
                }
                Ok(Outcome::Fenced(lost)) => {
                    let is_fenced =
                        |queued: &mut Queued| queued.lease.as_ref().is_some_and(|lease| lost.contains(&lease.fence));
                    batch.extract_if(.., is_fenced).for_each(|queued| queued.job.fail(StoreError::Fenced));
                }
                Ok(Outcome::Conflict(contested)) => {
                    conflicts += 1;
                    self.put_back_contested(batch, &contested);
                }
                Err(error) => {
                    self.in_doubt = Some(take(batch).into_iter().zip(applied).collect());
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// A slow change to a room that another node polls may lose again and again, and must not hold up live chat.
    fn put_back_contested(&mut self, batch: &mut Vec<Queued>, contested: &[String]) {
        let mut rooms = HashSet::new();
        let must_wait = |queued: &mut Queued| {
            let Some(video) = queued.job.video() else { return false };
            if queued.lease.is_none() && contested.iter().any(|name| name == video.as_str()) {
                rooms.insert(video);
            }
            rooms.contains(&video)
        };
        self.queue.jobs.splice(..0, batch.extract_if(.., must_wait));
    }

    /// The jobs are answered when the feed has passed that commit. `attempt` is what made it, if they did.
    fn finish(&mut self, done: Done, serial: u64, attempt: Option<i64>) {
        let jobs: Vec<_> = done.into_iter().map(|(queued, applied)| (queued.job, applied)).collect();
        self.upkeep.note_jobs(&self.sender.link.readers, &jobs);
        let (_, answers) = self.publisher.settle(jobs);
        let _ = self.feed.send(Request::Answer(Awaited { serial, attempt, answers }));
    }

    fn maintain(&mut self) {
        if self.upkeep_due().is_some_and(|due| due <= Instant::now()) {
            let outcome = match self.upkeep.seal_one(&mut self.sender) {
                Ok(false) if self.upkeep.is_purging => self.upkeep.purge_some(&mut self.sender),
                outcome => outcome.map(drop),
            };
            match outcome {
                Err(StoreError::Fenced) => self.upkeep_resumes = Instant::now() + LONGEST_RETRY,
                Err(error) => self.enter_fault(error),
                // A commit that was slow has left a fault.
                Ok(()) if self.fault().is_some() => self.queue.due = Some(Instant::now()),
                Ok(()) => {}
            }
        }
        if !self.upkeep.is_purging || self.fault().is_some() {
            self.awaiting_purge.clear();
        }
        self.sender.link.readers.expire_caches();
        self.publisher.read_ahead.expire();
    }
}
