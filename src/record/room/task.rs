//! A room's task: it takes commands, does the work of the present stage, and moves the room's life on.

use std::{future::pending, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until, timeout},
};

use super::{
    context::Context,
    life::{Event, Facts, History, Job, Life},
    report,
    stage::{self, Input, Outcome},
    writer::Writer,
};
use crate::{
    demand::Client,
    model::{Error, ErrorCode, VideoId, api_name},
    record::{
        command::{Command, Reply, being_recorded},
        registry::Inbox,
        services::Services,
    },
    store::{Change, Edit, Urgency},
    youtube::SignIn,
};

const RELOAD_AFTER: Duration = Duration::from_secs(5);
/// For the lookup of an ended room, so that its stream opens as `replay` or `ended`. What is stored waits no longer.
const OPENERS_WAIT: Duration = Duration::from_secs(2);

struct Task<'a> {
    room: &'a Context,
    life: Life,
    history: History,
    work: BoxFuture<'a, Outcome>,
    /// Viewers whose streams cannot open yet.
    openers: Vec<Reply<()>>,
}

pub async fn run(services: Arc<Services>, video: VideoId, Inbox { has_commands, intent }: Inbox) {
    let (writer, receipts) = Writer::new(video, services.log.clone());
    let latest = intent.clone();
    let sign_in = Arc::new(SignIn::new(move || latest.borrow().may_sign_in));
    let room =
        Context { video, services, writer, intent, sign_in, report: Mutex::default(), reservation: Mutex::default() };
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
            |command: &Command| !room.intent().is_followed || !matches!(command, Command::Follow { .. });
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
            Command::Follow { is_urgent } if room.intent().is_followed => {
                if is_stored && !room.writer.record().ever_followed {
                    room.writer.submit(Change::editing(room.video, Edit::Followed), Urgency::Now);
                }
                self.apply(Event::Followed { is_urgent }, Input::Nothing);
            }
            Command::Displaced(kind) if !room.services.registry.has_place(room.video) => {
                self.apply(Event::NoPlace(kind), Input::Nothing);
            }
            Command::Follow { .. } | Command::Displaced(_) => {}
            Command::Import(_, reply) if matches!(self.life, Life::Running(_)) && room.intent().is_any() => {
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
                if let Some(error) = room.pause_reason(room.intent().is_followed) {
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
            intent: self.room.intent(),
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
        stage::work(self.room, &self.life, &self.history, input)
    }
}
