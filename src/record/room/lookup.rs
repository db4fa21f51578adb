//! Asks YouTube what a room's video is, before any job begins.

use super::{context::Context, life::Reason};
use crate::{
    model::{Ending, Error},
    record::{
        airtime::start_of_replay, continuity::ending_of, places::PlaceKind, registry::Availability, scheduler::Kind,
    },
    store::{Change, Edit, Urgency},
    youtube::{Chat, ChatFetcher, Requester, Video},
};

/// What a job takes over from the lookup. The first answer shares its deadline and its place in the queue.
pub struct Found {
    pub video: Video,
    pub fetcher: ChatFetcher,
    pub requester: Requester,
}

pub async fn look_up(room: &Context, reason: Reason) -> Result<Found, Error> {
    let mut intent = room.intent.clone();
    // The owner must not wait in a stranger's place.
    let found = match room.intent().is_owners {
        true => ask(room, reason).await,
        false => tokio::select! {
            biased;
            found = ask(room, reason) => found,
            true = async { intent.wait_for(|intent| intent.is_owners).await.is_ok() } => ask(room, reason).await,
        },
    }?;
    room.describe(&found.video);
    // The pop-out page names no video, and cannot tell a waiting room from a stream.
    if matches!(found.video.chat, Chat::Live(_)) && found.video.id.is_some() {
        room.services.registry.seen_live(room.video);
    }
    note_final_ending(room, &found.video.chat).await?;
    mark_unread_stream(room, &found.video).await?;
    date_complete_room(room, &found).await?;
    Ok(found)
}

/// No repair will read its replay, so the first page is read here.
async fn date_complete_room(room: &Context, found: &Found) -> Result<(), Error> {
    let stored = room.writer.record().clone();
    let lacks_start =
        stored.complete && !stored.replay && stored.started_at.or(found.video.airtime.started_at).is_none();
    let (Chat::Replay(token), true) = (&found.video.chat, lacks_start) else { return Ok(()) };
    // The chat is whole, so a fault here is no failure of the room's.
    let offsets =
        start_of_replay(&found.fetcher, token, || room.requester(Kind::ReplayPage, false)).await.unwrap_or_default();
    room.amend(offsets.airtime_for(&stored).into_iter().collect(), Urgency::Now);
    Ok(room.writer.flush().await?)
}

async fn ask(room: &Context, reason: Reason) -> Result<Found, Error> {
    let record = room.writer.record().clone();
    if record.deleted
        && let Some(error) = room.pause_reason(room.intent().is_followed)
    {
        return Err(error);
    }
    let requester = room.requester(Kind::Lookup, reason != Reason::Routine);
    let requester = if reason == Reason::Viewer { requester.with_deadline() } else { requester };
    let mut fetcher = room.fetcher();
    let could_end = record.is_on_air_unread() || (!record.deleted && record.ending.is_none());
    let video = if could_end { fetcher.look_up_again(&requester).await } else { fetcher.look_up(&requester).await }?;
    Ok(Found { video, fetcher, requester })
}

/// A stream whose chat was switched off, or that was hidden for a while, may have finished since.
async fn note_final_ending(room: &Context, chat: &Chat) -> Result<(), Error> {
    let may_come_back = room.writer.record().ending.is_some_and(|ending| ending != Ending::Finished);
    if may_come_back && matches!(chat, Chat::Closed(_)) && ending_of(chat) == Ending::Finished {
        let ended = Edit::LiveEnded { ending: Ending::Finished, saw_the_end: false };
        room.writer.submit(Change::editing(room.video, ended), Urgency::Now);
        room.writer.flush().await?;
    }
    Ok(())
}

/// Marks the start and the end of a stream that has no poller to do so.
async fn mark_unread_stream(room: &Context, video: &Video) -> Result<(), Error> {
    let record = room.writer.record().clone();
    let stays_unread = || {
        matches!(video.chat, Chat::Closed(_))
            || room.services.registry.availability(room.video, PlaceKind::Live) == Availability::Taken
    };
    let edit = if record.is_on_air_unread() && video.is_over() {
        Edit::WentOffAir
    } else if !record.was_live && video.is_on_air() && room.intent().is_followed && stays_unread() {
        Edit::WentLiveUnread {
            title: video.title.clone(),
            channel: video.channel.clone(),
            channel_id: video.channel_id,
        }
    } else {
        return Ok(());
    };
    room.writer.submit(Change::editing(room.video, edit), Urgency::Now);
    Ok(room.writer.flush().await?)
}
