//! The work of each stage of a room's life. It ends with the event that ends the stage.

use std::panic::AssertUnwindSafe;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{Instant, sleep, sleep_until, timeout_at};

use super::{
    context::Context,
    import::import,
    life::{Event, Finish, History, Job, Life, Reason},
    live,
    lookup::{Found, look_up},
    replay,
};
use crate::{
    model::{Error, ErrorCode},
    record::{
        command::{Reply, Upload},
        import::ImportReport,
        services::Services,
    },
    store::{Change, Edit, Urgency},
};

/// In `--follow-interval`s. A queued stream may end or go live, which its channel's checks mostly tell sooner.
const QUEUED_LOOKUP: u32 = 5;

pub struct Outcome {
    pub event: Event,
    pub found: Option<Box<Found>>,
    /// Sent once the room's new state can be seen.
    pub reply: Option<Box<dyn FnOnce() + Send>>,
}

/// What the next stage is given to work on.
#[derive(Default)]
pub enum Input {
    #[default]
    Nothing,
    Found(Box<Found>),
    File(Upload, Reply<ImportReport>),
    Deletion(Reply<u64>),
}

pub fn work<'a>(room: &'a Context, life: &Life, history: &History, input: Input) -> BoxFuture<'a, Outcome> {
    let work = match (life, input) {
        (Life::Idle(_), _) => idle(room, history.matters_until()).boxed(),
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
            let event = Event::Found(found.video.clone().into());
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
        Job::WaitingRoom if room.intent().is_followed_by_name => 1,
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
    let mut intent = room.intent.clone();
    let unwanted = async {
        loop {
            let unwanted_since = intent.wait_for(|intent| !intent.is_any()).await.ok()?.unwanted_since?;
            timeout_at(unwanted_since + room.services.settings.grace, intent.changed()).await.ok()?.ok()?;
        }
    };
    tokio::select! {
        biased;
        None::<()> = unwanted => Event::Unwanted.into(),
        outcome = work => outcome,
    }
}

async fn while_followed(room: &Context, work: impl Future<Output = Event>) -> Outcome {
    let mut intent = room.intent.clone();
    tokio::select! {
        biased;
        _ = intent.wait_for(|intent| !intent.is_followed).map(drop) => Event::Unwanted.into(),
        event = work => event.into(),
    }
}
