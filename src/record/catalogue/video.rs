//! Has one video of a catalogue read, and says what came of it.

use tokio::time::{Instant, sleep};

use super::listing::is_older;
use crate::{
    model::{Error, ErrorCode, MissingReason, RoomState, Timestamp, VideoId},
    record::{
        report::{FollowState, Report},
        rooms::Rooms,
        scheduler::{Kind, Party},
        services::Services,
        wants::Want,
    },
    store::{RoomRecord, VideoProgress},
    youtube::{ChatFetcher, Closed},
};

/// What the store alone can say. A complete room that was recorded live may still lack its start.
pub fn settled(room: &RoomRecord) -> Option<VideoProgress> {
    match () {
        () if room.complete && (room.replay || room.started_at.is_some()) => Some(VideoProgress::Complete),
        () if room.was_deleted() => Some(VideoProgress::Missing(MissingReason::Deleted)),
        () => None,
    }
}

/// A video that cannot be dated counts as recent enough.
pub async fn began_before(services: &Services, video: VideoId, room: &RoomRecord, since: Timestamp) -> bool {
    let mut started = room.started_at;
    if started.is_none() {
        let requester = services.requester(Kind::Lookup, Party::Owner, false);
        let found = ChatFetcher::new(services.upstream.clone(), video).look_up(&requester).await;
        started = found.ok().and_then(|found| found.starts_at);
    }
    started.is_some_and(|started| is_older(started, since))
}

/// Wants the room until its task has nothing more to do. Gives the room as it is left.
pub async fn read(rooms: &Rooms, video: VideoId, mut room: RoomRecord) -> (VideoProgress, RoomRecord) {
    let services = &rooms.services;
    // Only an urgent wish makes a complete room ask YouTube.
    let _registration = rooms.follow(video, Want::Channel(None), room.complete);
    let mut last_success = Instant::now();
    loop {
        sleep(services.settings.poll_interval / 4).await;
        // The report first, so that the record is no older than it.
        let report = services.registry.report(video).unwrap_or_default();
        let head_before = room.head;
        room = services.log.room(video).await.unwrap_or(room);
        if room.head > head_before || !report.follow_error.as_ref().is_some_and(may_be_this_videos) {
            last_success = Instant::now();
        }
        let is_given_up = last_success.elapsed() > services.settings.patience;
        let reason = match (report.follow, report.status.state) {
            (_, RoomState::Live | RoomState::Upcoming) => MissingReason::NotFinished,
            (FollowState::Done | FollowState::Waiting, _) => why_missing(&report, &room),
            _ if is_given_up => MissingReason::Failed,
            _ => continue,
        };
        let otherwise = if room.complete { VideoProgress::Complete } else { VideoProgress::Missing(reason) };
        return (settled(&room).unwrap_or(otherwise), room);
    }
}

/// A pause, a full queue or a full disk would hold up the next video just as much.
fn may_be_this_videos(error: &Error) -> bool {
    !matches!(error.code, ErrorCode::UpstreamRateLimited | ErrorCode::ServerBusy | ErrorCode::StorageFull)
}

fn why_missing(report: &Report, room: &RoomRecord) -> MissingReason {
    let reasons = [
        (Closed::NoReplay, MissingReason::ReplayOff),
        (Closed::Disabled, MissingReason::ReplayOff),
        (Closed::Processing, MissingReason::NoReplayYet),
        (Closed::MembersOnly, MissingReason::MembersOnly),
        (Closed::AgeRestricted, MissingReason::AgeRestricted),
        (Closed::OrdinaryUpload, MissingReason::NotAStream),
        (Closed::NotFound, MissingReason::Unavailable),
    ];
    let closed = reasons.into_iter().find(|(closed, _)| report.follow_error == Some((*closed).into()));
    match closed {
        Some((_, reason)) => reason,
        None if report.follow_error.is_some() => MissingReason::Failed,
        None if room.deleted => MissingReason::NotFinished,
        None => MissingReason::Partial,
    }
}
