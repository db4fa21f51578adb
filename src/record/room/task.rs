//! A room's task: it takes commands, does the work of the present stage, and moves the room's life on.

use std::{future::pending, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{
    context::Context,
    import::import,
    life::{Event, Facts, Finish, History, Job, Life, Reason},
    live,
    lookup::{Found, look_up},
    replay, report,
    writer::Writer,
};
use crate::{
    demand::Client,
    model::{Error, ErrorCode, VideoId, api_name},
    record::{
        command::{Command, Reply, Upload, being_recorded},
        import::ImportReport,
        registry::Inbox,
        services::Services,
    },
    store::{Change, Edit, Urgency},
    youtube::SignIn,
};

const RELOAD_AFTER: Duration = Duration::from_secs(5);
/// For the lookup of an ended room, so that its stream opens as `replay` or `ended`. What is stored waits no longer.
const OPENERS_WAIT: Duration = Duration::from_secs(2);
/// In `--follow-interval`s. A queued stream may end or go live, which its channel's checks mostly tell sooner.
const QUEUED_LOOKUP: u32 = 5;

struct Task<'a> {
    room: &'a Context,
    life: Life,
    history: History,
    /// The work of the present stage. It ends with the event that ends the stage.
    work: BoxFuture<'a, Outcome>,
    /// Viewers whose streams cannot open yet.
    openers: Vec<Reply<()>>,
}

struct Outcome {
    event: Event,
    found: Option<Box<Found>>,
    /// Sent once the room's new state can be seen.
    reply: Option<Box<dyn FnOnce() + Send>>,
}

/// What the next stage is given to work on.
#[derive(Default)]
enum Input {
    #[default]
    Nothing,
    Found(Box<Found>),
    File(Upload, Reply<ImportReport>),
    Deletion(Reply<u64>),
}

pub async fn run(services: Arc<Services>, video: VideoId, Inbox { has_commands, wishes }: Inbox) {
    let (writer, receipts) = Writer::new(video, services.log.clone());
    let latest = wishes.clone();
    let sign_in = Arc::new(SignIn::new(move || latest.borrow().may_sign_in));
    let room =
        Context { video, services, writer, wishes, sign_in, report: Mutex::default(), reservation: Mutex::default() };
    let collect = room.writer.collect(receipts, |count| room.services.registry.count_arrivals(video, count));
    let live = async {
        if load(&room, &has_commands).await {
            Task::new(&room).run(&has_commands).await;
        }
    };
    tokio::select! { biased; () = collect => {}, () = live => {} }
}

/// While the room cannot be read, all who ask are told so. Says `false` if the task has retired.
async fn load(room: &Context, has_commands: &Notify) -> bool {
    let registry = &room.services.registry;
    while let Err(error) = room.writer.reload().await.map_err(Error::from) {
        let is_answerable =
            |command: &Command| !room.wishes().is_followed || !matches!(command, Command::Follow { .. });
        while let Some(command) = registry.next_command(room.video, is_answerable) {
            match command {
                Command::Open(_, reply) => drop(reply.send(Err(error.clone()))),
                Command::Import(_, reply) => drop(reply.send(Err(error.clone()))),
                Command::Delete(reply) => drop(reply.send(Err(error.clone()))),
                Command::Follow { .. } | Command::Displaced(_) => {}
            }
        }
        let life = Life::Retrying { until: Instant::now(), why: error };
        room.publish(report::of_stage(&life, &room.writer.record(), &Default::default()));
        if registry.retire(room.video) {
            return false;
        }
        let _ = timeout(RELOAD_AFTER, has_commands.notified()).await;
    }
    true
}

impl<'a> Task<'a> {
    fn new(room: &'a Context) -> Self {
        let history = History::new(Instant::now(), &room.services.settings);
        let mut task = Self { room, life: Life::Idle(None), history, work: pending().boxed(), openers: Vec::new() };
        *room.report.lock() = report::of_stage(&task.life, &room.writer.record(), &Default::default());
        task.work = task.work_of_stage(Input::Nothing);
        task
    }

    async fn run(mut self, has_commands: &Notify) {
        let registry = &self.room.services.registry;
        let mut record = self.room.writer.watch_record();
        loop {
            record.mark_unchanged();
            let mut has_taken = false;
            while let Some(command) = registry.next_command(self.room.video, |command| self.can_take(command)) {
                self.take(command).await;
                has_taken = true;
            }
            if has_taken {
                let report = self.room.report.lock().clone();
                registry.publish(self.room.video, report);
            }
            self.answer_openers();

            let is_new = self.room.writer.record().deleted;
            let patience = self.history.since + OPENERS_WAIT;
            let outcome = tokio::select! {
                biased;
                outcome = &mut self.work => outcome,
                () = has_commands.notified() => continue,
                _ = record.changed(), if is_new || !self.openers.is_empty() => continue,
                () = sleep_until(patience), if !is_new && !self.openers.is_empty() => continue,
            };
            if matches!(self.life, Life::Idle(_)) {
                if registry.retire(self.room.video) {
                    return;
                }
                self.work = self.work_of_stage(Input::Nothing);
                continue;
            }
            let next = self.next(outcome.event).unwrap_or(Life::Idle(None));
            self.enter(next, outcome.found.map(Input::Found).unwrap_or_default());
            self.answer_openers();
            outcome.reply.into_iter().for_each(|reply| reply());
        }
    }

    /// An import or a deletion is seen through first.
    fn can_take(&self, command: &Command) -> bool {
        match (&self.life, command) {
            (Life::Importing, Command::Open(..)) => !self.room.writer.record().deleted,
            (Life::Importing | Life::Deleting, _) => false,
            _ => true,
        }
    }

    async fn take(&mut self, command: Command) {
        let room = self.room;
        let is_stored = !room.writer.record().deleted;
        match command {
            Command::Open(client, reply) => self.open(&*client, reply).await,
            Command::Follow { is_urgent } if room.wishes().is_followed => {
                if is_stored && !room.writer.record().ever_followed {
                    room.writer.submit(Change::editing(room.video, Edit::Followed), Urgency::Now);
                }
                self.apply(Event::Followed { is_urgent }, Input::Nothing);
            }
            Command::Displaced(kind) if !room.services.registry.has_place(room.video) => {
                self.apply(Event::NoPlace(kind), Input::Nothing);
            }
            Command::Follow { .. } | Command::Displaced(_) => {}
            Command::Import(_, reply) if matches!(self.life, Life::Running(_)) && room.wishes().is_any() => {
                let _ = reply.send(Err(being_recorded(room.video)));
            }
            Command::Import(file, reply) => self.apply(Event::Import, Input::File(file, reply)),
            Command::Delete(reply) if !is_stored => drop(reply.send(Err(Error::no_such_room(room.video)))),
            Command::Delete(reply) => self.apply(Event::Delete, Input::Deletion(reply)),
        }
    }

    /// A viewer pays only if it is the one who makes YouTube look up a video that the store does not know.
    async fn open(&mut self, client: &dyn Client, reply: Reply<()>) {
        let room = self.room;
        room.writer.hurry();
        if room.sign_in.would_help_now() {
            self.history.forget_refusal();
        }
        if let Some(next) = self.next(Event::Opened) {
            if matches!(next, Life::LookingUp(_)) && room.writer.record().deleted {
                if let Some(error) = room.pause_reason(room.wishes().is_followed) {
                    return drop(reply.send(Err(error)));
                }
                match client.reserve_room().await {
                    Ok(reservation) => *room.reservation.lock() = reservation,
                    Err(error) => return drop(reply.send(Err(error))),
                }
            }
            self.enter(next, Input::Nothing);
        }
        self.openers.push(reply);
    }

    fn answer_openers(&mut self) {
        if self.openers.is_empty() {
            return;
        }
        let record = self.room.writer.record();
        let closed = || Error::new(ErrorCode::ServerBusy, "The room was closed while it opened. Try again.");
        let answer = match &self.life {
            Life::Idle(Some(error)) | Life::Queued(_, error) if record.ending.is_none() => Err(error.clone()),
            Life::Deleting => Err(closed()),
            Life::LookingUp(_) | Life::Running(Job::Live | Job::WaitingRoom)
                if record.ending.is_some() && self.history.since.elapsed() < OPENERS_WAIT =>
            {
                return;
            }
            _ if !record.deleted => Ok(()),
            Life::Waiting { why: Some(error), .. } | Life::Retrying { why: error, .. } => Err(error.clone()),
            Life::LookingUp(_) | Life::Running(_) | Life::Importing => return,
            _ => Err(closed()),
        };
        for opener in self.openers.drain(..) {
            let _ = opener.send(answer.clone());
        }
    }

    fn apply(&mut self, event: Event, input: Input) {
        if let Some(next) = self.next(event) {
            self.enter(next, input);
        }
    }

    fn next(&mut self, event: Event) -> Option<Life> {
        let Context { video, services, .. } = self.room;
        let record = self.room.writer.record().clone();
        match &event {
            Event::Failed(error) if record.deleted => {
                tracing::info!(%video, code = %api_name(error.code), "the lookup found no chat: {error}");
            }
            Event::Failed(error) => tracing::warn!(%video, code = %api_name(error.code), "gave up for now: {error}"),
            Event::Finished(_) if matches!(self.life, Life::Running(job) if job != Job::Repair) => {
                tracing::info!(%video, messages = record.head, reason = api_name(record.ending), "the room has ended");
            }
            Event::Unwanted => tracing::info!(%video, "nobody wants the room any more"),
            _ => {}
        }
        let facts = Facts {
            now: services.now(),
            record: &record,
            wishes: self.room.wishes(),
            settings: &services.settings,
            availability: &|kind| services.registry.availability(*video, kind),
        };
        self.life.next(event, &facts, &mut self.history)
    }

    fn enter(&mut self, life: Life, input: Input) {
        let room = self.room;
        self.life = life;
        self.history.since = Instant::now();
        if !matches!(self.life, Life::LookingUp(_) | Life::Running(_)) {
            room.services.registry.release(room.video);
            room.reservation.lock().take();
        }
        let report = report::of_stage(&self.life, &room.writer.record(), &room.report.lock());
        room.publish(report);
        self.work = self.work_of_stage(input);
    }

    fn work_of_stage(&self, input: Input) -> BoxFuture<'a, Outcome> {
        let room = self.room;
        let work = match (&self.life, input) {
            (Life::Idle(_), _) => idle(room, self.history.matters_until()).boxed(),
            (Life::LookingUp(reason), _) => while_wanted(room, find(room, *reason)).boxed(),
            (Life::Running(job), Input::Found(found)) => while_wanted(room, work_on(room, *job, Some(*found))).boxed(),
            (Life::Running(job), _) => while_wanted(room, work_on(room, *job, None)).boxed(),
            (Life::Queued(job, _), _) => while_followed(room, queue(room, *job)).boxed(),
            (Life::Waiting { until, .. } | Life::Retrying { until, .. }, _) => {
                while_followed(room, sleep_until(*until).map(|()| Event::TimeUp)).boxed()
            }
            (Life::Importing, Input::File(file, reply)) => answer(room, import(room, file), reply).boxed(),
            (Life::Deleting, Input::Deletion(reply)) => answer(room, delete(room), reply).boxed(),
            (Life::GivingUp | Life::Importing | Life::Deleting, _) => give_up(room).boxed(),
        };
        let panicked = || Error::new(ErrorCode::Internal, "This room's poller failed. Reconnect to start it again.");
        let work = AssertUnwindSafe(work).catch_unwind();
        work.map(move |outcome| outcome.unwrap_or_else(|_| Event::Failed(panicked()).into())).boxed()
    }
}

impl From<Event> for Outcome {
    fn from(event: Event) -> Self {
        Self { event, found: None, reply: None }
    }
}

/// The next task reads the room from the store, so all must be there before this one leaves.
async fn idle(room: &Context, until: Instant) -> Outcome {
    room.writer.settle().await;
    if until > Instant::now() {
        sleep_until(until).await;
    }
    Event::TimeUp.into()
}

async fn find(room: &Context, reason: Reason) -> Outcome {
    match look_up(room, reason).await {
        Ok(found) => {
            let event = Event::Found { chat: found.video.chat.clone(), starts_at: found.video.starts_at };
            Outcome { found: Some(Box::new(found)), ..event.into() }
        }
        Err(error) => Event::Failed(error).into(),
    }
}

async fn work_on(room: &Context, job: Job, found: Option<Found>) -> Outcome {
    if let Some(kind) = job.place().filter(|kind| room.services.registry.claim(room.video, *kind).is_err()) {
        return Event::NoPlace(kind).into();
    }
    let finish = match job {
        Job::Resume | Job::Live | Job::WaitingRoom => Box::pin(live::record(room, found)).await,
        Job::Replay => Box::pin(replay::read(room, found)).await.map_err(Event::Failed),
        Job::Repair => Box::pin(replay::repair(room, found)).await.map_err(Event::Failed),
    };
    // Viewers get what has been read before they are told why there is no more.
    let _ = room.services.log.unless_failing(room.writer.settle()).await;
    finish.map_or_else(Outcome::from, |finish| Event::Finished(finish).into())
}

async fn queue(room: &Context, job: Job) -> Event {
    let Services { registry, settings, .. } = &*room.services;
    let mut vacancies = registry.vacancies();
    let place = async {
        while job.place().is_some_and(|kind| registry.claim(room.video, kind).is_err()) {
            let _ = vacancies.changed().await;
        }
    };
    let intervals = match job {
        Job::Replay | Job::Repair => return place.map(|()| Event::Placed).await,
        Job::WaitingRoom if room.wishes().is_followed_by_name => 1,
        _ => QUEUED_LOOKUP,
    };
    tokio::select! {
        biased;
        () = place => Event::Placed,
        () = sleep(settings.follow_interval * intervals) => Event::TimeUp,
    }
}

async fn give_up(room: &Context) -> Outcome {
    if !room.writer.record().deleted {
        room.writer.submit(Change::editing(room.video, Edit::BeyondRepair), Urgency::Now);
    }
    room.writer
        .flush()
        .await
        .map_or_else(|error| Event::Failed(error.into()), |()| Event::Finished(Finish::default()))
        .into()
}

async fn delete(room: &Context) -> Result<u64, Error> {
    room.writer.flush().await?;
    let messages = room.writer.reload().await?.totals.messages;
    room.services.log.delete_room(room.video).await?;
    room.sign_in.reset();
    tracing::info!(video = %room.video, messages, "deleted a room");
    Ok(messages)
}

/// Does what a command asked for. However that ends, the room's life goes on from what is stored.
async fn answer<T: Send + 'static>(
    room: &Context,
    work: impl Future<Output = Result<T, Error>>,
    reply: Reply<T>,
) -> Outcome {
    let result = work.await;
    if room.writer.flush().await.is_ok() {
        let _ = room.writer.reload().await;
    }
    let reply = move || drop(reply.send(result));
    Outcome { reply: Some(Box::new(reply)), ..Event::Finished(Finish::default()).into() }
}

/// Ends `work` once the room's grace period is over.
async fn while_wanted(room: &Context, work: impl Future<Output = Outcome>) -> Outcome {
    let mut wishes = room.wishes.clone();
    let unwanted = async {
        loop {
            let unwanted_since = wishes.wait_for(|wishes| !wishes.is_any()).await.ok()?.unwanted_since?;
            timeout_at(unwanted_since + room.services.settings.grace, wishes.changed()).await.ok()?.ok()?;
        }
    };
    tokio::select! {
        biased;
        None::<()> = unwanted => Event::Unwanted.into(),
        outcome = work => outcome,
    }
}

async fn while_followed(room: &Context, work: impl Future<Output = Event>) -> Outcome {
    let mut wishes = room.wishes.clone();
    tokio::select! {
        biased;
        _ = wishes.wait_for(|wishes| !wishes.is_followed).map(drop) => Event::Unwanted.into(),
        event = work => event.into(),
    }
}
