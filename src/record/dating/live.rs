//! Dates the rooms that are recorded live, whose chat says nothing of the video's start.
//!
//! It runs apart from their tasks, since the answer may come long after the last viewer has left.

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use tokio::time::sleep;

use crate::{
    demand::ClientId,
    model::{Error, RoomState, VideoId},
    record::{
        airtime::{dated, end_by_last_message, start_of_replay},
        scheduler::{Kind, Party},
        services::Services,
    },
    store::{Change, Edit, RoomRecord},
    youtube::{Chat, ChatFetcher, Closed, Requester},
};

/// In `--follow-interval`s, which by default make about a week.
const ASKED_FOR: u32 = 10_000;
const ASKED_AGAIN_AFTER_RESTART: Duration = Duration::from_secs(7 * 86_400);
/// In `--follow-interval`s, while a replay is to be expected.
const LONGEST_WAIT_FOR_REPLAY: u32 = 15;
/// In `--follow-interval`s. If the player has not told the end by then, the last message stands for it.
const END_TOLD_WITHIN: u32 = 3;

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Upcoming,
    OnAir,
    /// Nobody reads it any more, so its end will not be seen.
    Left,
    Ended,
}

/// Counted in `--follow-interval`s since the stage began.
#[derive(Default)]
struct Schedule {
    stage: Stage,
    age: u32,
    due: u32,
}

/// If `paused`, only the rooms that this run records are dated.
pub async fn date_live_rooms(services: Arc<Services>, paused: bool) {
    let mut rooms = BTreeMap::<VideoId, Schedule>::new();
    let mut has_searched = paused;
    loop {
        sleep(services.settings.follow_interval).await;
        if !has_searched {
            has_searched = find_undated(&services).await.is_ok();
        }
        for video in mem::take(&mut *services.undated.lock()) {
            rooms.entry(video).or_default();
        }
        let mut may_ask_on_air = true;
        for (video, mut schedule) in mem::take(&mut rooms) {
            let outcome = attend(&services, video, &mut schedule, &mut may_ask_on_air).await;
            let is_done = outcome.unwrap_or_else(|error| {
                tracing::debug!(%video, "cannot learn when the stream began and ended: {error}");
                false
            });
            schedule.age += 1;
            if !is_done && (schedule.age < ASKED_FOR || matches!(schedule.stage, Stage::Upcoming | Stage::OnAir)) {
                rooms.insert(video, schedule);
            }
        }
    }
}

async fn find_undated(services: &Services) -> Result<(), Error> {
    let recent = services.now().wall.before(ASKED_AGAIN_AFTER_RESTART);
    for entry in services.log.directory().await?.iter().filter(|entry| !entry.replay && !entry.deleted) {
        let Ok(room) = services.log.room(entry.video).await else { continue };
        if room.ended_at.is_none() && room.last_message_at > Some(recent) {
            services.undated.lock().insert(entry.video);
        }
    }
    Ok(())
}

/// Asks YouTube if that is due. Says whether there is no more to learn.
async fn attend(
    services: &Services,
    video: VideoId,
    schedule: &mut Schedule,
    may_ask_on_air: &mut bool,
) -> Result<bool, Error> {
    let room = services.log.room(video).await?;
    let stage = match services.registry.report(video) {
        _ if room.ending.is_some() => Stage::Ended,
        Some(report) if report.status.state == RoomState::Upcoming => Stage::Upcoming,
        Some(report) if report.is_polled => Stage::OnAir,
        _ => Stage::Left,
    };
    if stage != schedule.stage {
        *schedule = Schedule { stage, ..Schedule::default() };
    }
    match (stage, room.started_at, room.ended_at) {
        (Stage::Upcoming, ..) | (Stage::OnAir, Some(_), _) => return Ok(false),
        _ if room.deleted => return Ok(stage != Stage::OnAir),
        (Stage::Left, Some(_), _) | (Stage::Ended, Some(_), Some(_)) => return Ok(true),
        _ if schedule.age < schedule.due => return Ok(false),
        // One each round, since many live chats may need every request there is.
        (Stage::OnAir, ..) if !mem::take(may_ask_on_air) => return Ok(false),
        (Stage::OnAir, ..) => {}
        // For the same reason, rooms that have ended together do not ask together.
        (Stage::Left | Stage::Ended, ..) => sleep(services.settings.poll_interval).await,
    }
    let longest = if stage == Stage::Ended { LONGEST_WAIT_FOR_REPLAY } else { ASKED_FOR };
    schedule.due = schedule.age + schedule.age.clamp(1, longest);

    // A player that fails is no worse than one that says nothing.
    let airtime = services.upstream.airtime(&requester(services, &room), video).await.unwrap_or_default();
    let is_news = airtime.started_at.is_some() && (room.started_at.is_none() || airtime.ended_at.is_some());
    let room = if is_news { store(services, video, dated(airtime)).await? } else { room };
    match (stage, room.started_at) {
        (Stage::Upcoming | Stage::OnAir, _) => Ok(false),
        (Stage::Left | Stage::Ended, None) => date_by_replay(services, video, &room).await,
        (Stage::Ended, Some(_)) if room.ended_at.is_none() && schedule.age < END_TOLD_WITHIN => Ok(false),
        (Stage::Left | Stage::Ended, Some(_)) => store_end(services, video, &room).await.map(|()| true),
    }
}

/// Says `false` if a replay may still appear.
async fn date_by_replay(services: &Services, video: VideoId, room: &RoomRecord) -> Result<bool, Error> {
    let mut fetcher = ChatFetcher::new(services.upstream.clone(), video);
    let found = fetcher.look_up(&requester(services, room)).await?;
    let edit = match &found.chat {
        _ if found.airtime.ended_at.is_some() => Some(dated(found.airtime)),
        Chat::Replay(token) => start_of_replay(&fetcher, token, || requester(services, room)).await?.airtime_for(room),
        Chat::Live(_) | Chat::Upcoming(_) | Chat::Closed(Closed::Processing | Closed::Disabled) => return Ok(false),
        Chat::Closed(_) => None,
    };
    if let Some(edit) = edit {
        store(services, video, edit).await?;
    }
    Ok(true)
}

async fn store_end(services: &Services, video: VideoId, room: &RoomRecord) -> Result<(), Error> {
    if let Some(end) = end_by_last_message(room).filter(|_| room.complete) {
        store(services, video, end).await?;
    }
    Ok(())
}

async fn store(services: &Services, video: VideoId, edit: Edit) -> Result<RoomRecord, Error> {
    Ok(services.log.commit(Change::editing(video, edit)).await?)
}

/// The rooms of all other clients share one client's part of the budget.
fn requester(services: &Services, room: &RoomRecord) -> Requester {
    let party = if room.ever_owners { Party::Owner } else { Party::Other(ClientId(0)) };
    services.requester(Kind::Lookup, party, false)
}
