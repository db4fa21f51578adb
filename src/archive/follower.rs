//! Sees one followed video through: waits for its chat, records it, and repairs it once its replay appears.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Notify, Semaphore},
    time::{Instant, sleep, timeout},
};

use super::{channels::is_near, repair::repair};
use crate::{
    model::{Backoff, Ending, Error, Timestamp, VideoId},
    relay::{Claim, Hold, Hub, Room, pause_reason, record},
    store::{Append, RoomRecord},
    youtube::{Chat, Closed, Priority, Visit},
};

/// A replay that has not appeared a week after the stream's last sign of life never will. Since that goes by the wall
/// clock, it is also asked for over some hours first.
const REPLAY_APPEARS_WITHIN: Duration = Duration::from_secs(7 * 86_400);
const ASKED_FOR_AT_LEAST: Duration = Duration::from_secs(6 * 3600);
/// A step that lasted this long did not fail in a row with those before it.
const SOUND_AFTER: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum FollowState {
    #[default]
    Connecting,
    Recording,
    /// For a free place among `--max-rooms`.
    Queued,
    /// For a stream, its chat or its replay to appear.
    Waiting,
    /// There is nothing more to be had.
    Done,
}

/// What a follower shares with its follow.
#[derive(Default)]
pub struct Progress {
    pub status: Mutex<(FollowState, Option<Error>)>,
    /// Something has changed at YouTube, so a wait is cut short.
    pub poke: Notify,
}

pub struct Follower {
    pub hub: Hub,
    pub video: VideoId,
    pub interval: Duration,
    /// A thousand follows that start together must not put a thousand lookups in the budget's queue.
    pub lookups: Arc<Semaphore>,
    /// A channel's waiting room is recorded only near its start; a video that is followed by name, at once.
    pub is_of_channel: bool,
    /// Someone has just asked for it, or seen it live, so YouTube is asked even if the room seems settled.
    pub is_urgent: bool,
    /// When the channel was first seen to list it as over, if it was missed.
    pub found_missed: Option<Timestamp>,
    pub progress: Arc<Progress>,
}

struct Memory {
    started: Instant,
    /// A room that was stored and is not now was deleted, and its replay must not bring it back.
    was_stored: bool,
}

enum Plan {
    Record(Claim),
    Repair,
    /// For at most this many intervals between lookups.
    Wait(u32, Option<Error>),
    Done,
}

/// Whether a follow has nothing more to do for a room.
pub fn is_settled(room: &RoomRecord) -> bool {
    room.ending.is_some() && (room.complete || room.beyond_repair || room.removed_until.is_some())
}

impl Follower {
    pub async fn run(mut self) {
        let mut faults = Backoff::new(self.hub.settings().poll_interval, Duration::from_secs(30));
        let mut memory = Memory { started: Instant::now(), was_stored: false };
        let mut waits = 0;
        loop {
            let began = Instant::now();
            let outcome = self.step(&mut memory).await;
            if began.elapsed() > SOUND_AFTER {
                faults.reset();
            }
            let pause = match outcome {
                Ok(Plan::Done) => return self.show(FollowState::Done, None),
                Ok(Plan::Wait(most, why)) => {
                    self.show(FollowState::Waiting, why);
                    waits = (waits * 2).clamp(1, most);
                    faults.reset();
                    self.interval * waits
                }
                Ok(Plan::Record(_) | Plan::Repair) => {
                    waits = 0;
                    faults.fail()
                }
                Err(error) => {
                    self.show(FollowState::Connecting, Some(error));
                    faults.fail()
                }
            };
            if timeout(pause, self.progress.poke.notified()).await.is_ok() {
                (waits, self.is_urgent) = (0, true);
            }
        }
    }

    /// Makes a plan and, if that is to record or repair, sees it through.
    async fn step(&mut self, memory: &mut Memory) -> Result<Plan, Error> {
        let hold = Hold::follow(self.hub.room(self.video).await?);
        let room = hold.room();
        let stored = room.feed().record.clone();
        if !stored.deleted && !stored.ever_followed {
            room.commit(Append::amending(self.video, |record| record.ever_followed = true)).await?;
        }
        memory.was_stored |= !stored.deleted;
        let plan = self.plan(room, &stored, memory).await?;
        let outcome = match plan {
            Plan::Record(claim) => self.poll(room, claim, || record(self.hub.clone(), room.clone(), true, None)).await,
            Plan::Repair => self.poll(room, Claim::Ordinary, || repair(self.hub.clone(), room.clone())).await,
            Plan::Wait(..) | Plan::Done => return Ok(plan),
        };
        let record = &room.feed().record;
        memory.was_stored |= !record.deleted;
        outcome.map(|()| if is_settled(record) { Plan::Done } else { plan })
    }

    async fn plan(&mut self, room: &Arc<Room>, stored: &RoomRecord, memory: &Memory) -> Result<Plan, Error> {
        let is_stored = !stored.deleted;
        if is_stored && stored.ending.is_none() {
            return Ok(Plan::Record(if stored.replay { Claim::Ordinary } else { Claim::FollowedLive }));
        }
        if is_settled(stored) && !self.is_urgent {
            return Ok(Plan::Done);
        }
        if let Some(error) = pause_reason(&self.hub.store().health().borrow(), true) {
            return Err(error);
        }
        let video = {
            let is_seen_live = self.is_urgent && self.is_of_channel;
            let _turn = if is_seen_live { None } else { self.lookups.acquire().await.ok() };
            let priority = if is_seen_live { Priority::Followed } else { Priority::Lookup };
            Visit::new(self.hub.youtube().clone(), self.video).look_up(priority).await?
        };
        self.is_urgent = false;
        let asked_for = memory.started.elapsed();
        let age = stored.last_message_at.or(self.found_missed).map_or(asked_for, |last| Timestamp::now().since(last));
        let is_hopeless = asked_for > ASKED_FOR_AT_LEAST && age > REPLAY_APPEARS_WITHIN;
        Ok(match video.chat {
            Chat::Upcoming(_) if self.is_of_channel && !is_near(video.starts_at) => Plan::Wait(30, None),
            Chat::Live(_) | Chat::Upcoming(_) => {
                if is_stored && stored.replay {
                    // It was imported while the stream was on.
                    room.commit(Append::amending(self.video, |record| record.replay = false)).await?;
                }
                Plan::Record(Claim::FollowedLive)
            }
            _ if stored.complete || (memory.was_stored && !is_stored) => Plan::Done,
            // A streams tab that lags behind the end must not have the replay read again at each check.
            _ if self.is_of_channel && is_settled(stored) => Plan::Done,
            Chat::Replay(_) if is_stored => Plan::Repair,
            Chat::Replay(_) => Plan::Record(Claim::Ordinary),
            // A channel's stream that is still listed gets a new follower.
            Chat::Closed(_) if is_hopeless && (self.is_of_channel || stored.ending == Some(Ending::Finished)) => {
                if is_stored {
                    room.commit(Append::amending(self.video, |record| record.beyond_repair = true)).await?;
                }
                Plan::Done
            }
            Chat::Closed(closed @ Closed::Disabled) => Plan::Wait(2, Some(closed.into())),
            Chat::Closed(closed @ Closed::Processing) => Plan::Wait(15, Some(closed.into())),
            Chat::Closed(closed) => Plan::Wait(60, Some(closed.into())),
        })
    }

    /// Queues for a place, and stays until the room's poller stops.
    async fn poll<Job>(&self, room: &Arc<Room>, claim: Claim, job: impl Fn() -> Job) -> Result<(), Error>
    where
        Job: Future<Output = Result<(), Error>> + Send + 'static,
    {
        let mut vacancies = self.hub.watch_vacancies();
        while let Err(busy) = self.hub.start(room, claim, job()) {
            self.show(FollowState::Queued, (claim == Claim::FollowedLive).then_some(busy));
            // A place whose last viewer leaves can be taken before it is vacated.
            tokio::select! {
                _ = vacancies.changed() => {}
                () = sleep(self.hub.settings().poll_interval * 5) => {}
            }
        }
        self.show(FollowState::Recording, None);
        while self.hub.is_polling(self.video) && vacancies.changed().await.is_ok() {}
        self.show(FollowState::Connecting, None);
        room.feed().failure.clone().map_or(Ok(()), Err)
    }

    fn show(&self, state: FollowState, error: Option<Error>) {
        *self.progress.status.lock() = (state, error);
    }
}
