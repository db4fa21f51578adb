//! Reads a finished stream's replay: into a room of its own, or to fill what a live recording lacks.

use super::{context::Context, life::Finish, lookup::Found, replay_reader::ReplayReader};
use crate::{
    model::{Ending, Error, RoomState},
    record::{airtime::end_by_last_message, dedup::Dedup, room_dedup::RoomDedup},
    store::{Edit, Urgency},
    youtube::Chat,
};

/// Carries on from wherever the room's reading stopped.
pub async fn read(room: &Context, found: Option<Found>) -> Result<Finish, Error> {
    let stored = room.reload().await?;
    let (mut dedup, mut reader) = match found.filter(|_| stored.deleted) {
        Some(found) => create(room, found).await?,
        None => {
            let fetcher = room.fetcher();
            (room.recall(&stored).await?, ReplayReader::new(room, fetcher, stored.token, stored.offset_ms))
        }
    };
    while let Some(events) = reader.next_page(&mut dedup).await? {
        let messages = dedup.admit(events);
        if !messages.is_empty() {
            let payment = reader.pay(messages.len()).await?;
            room.store(messages, [reader.position()].into_iter().chain(reader.start()).collect(), payment);
        }
    }
    room.settle().await;
    room.announce_loss(&mut dedup)?;
    let ending = reader.ending();
    let is_whole = reader.reached_the_end();
    let gap = (!is_whole && ending == Ending::Finished).then(|| dedup.gap(&[], room.services.now().wall)).flatten();
    let end = end_by_last_message(&room.writer.record()).filter(|_| is_whole);
    let edits = end.into_iter().chain([Edit::ReplayEnded { ending, is_whole }]).collect();
    room.store(gap.into_iter().collect(), edits, Vec::new());
    room.settle().await;
    room.announce_loss(&mut dedup)?;
    Ok(Finish::default())
}

async fn create(
    room: &Context,
    Found { video, fetcher, requester }: Found,
) -> Result<(Dedup, ReplayReader<'_>), Error> {
    let mut dedup = Dedup::default();
    let mut reader = ReplayReader::new(room, fetcher, None, 0);
    let Chat::Replay(token) = &video.chat else { return Ok((dedup, reader)) };
    let messages = dedup.admit(reader.open(&requester, token).await?);
    let payment = reader.pay(messages.len()).await?;
    room.show(RoomState::Replay, None);
    let edits = [Edit::BeganReplay, reader.position()].into_iter().chain(reader.start()).collect();
    room.create(&video, messages, edits, payment).await?;
    Ok((dedup, reader))
}

/// Reads the whole replay, and appends what the room lacks. A repair that is cut short starts over and adds the rest.
pub async fn repair(room: &Context, found: Option<Found>) -> Result<Finish, Error> {
    let stored = room.reload().await?;
    tracing::info!(video = %room.video, "reading the replay for what was missed");
    let mut known = RoomDedup::load(&*room.services.log, room.video, &stored, true).await?;
    let mut dedup = Dedup::default();
    let mut reader = ReplayReader::new(room, room.fetcher(), None, 0);
    if let Some(Chat::Replay(token)) = found.map(|found| found.video.chat) {
        reader.begin_with(token);
    }
    while let Some(events) = reader.next_page(&mut dedup).await? {
        let mut messages = dedup.admit(events);
        known.retain_new(&mut messages)?;
        room.amend(reader.start().into_iter().collect(), Urgency::Soon);
        if !messages.is_empty() {
            let payment = reader.pay(messages.len()).await?;
            room.store(messages, Vec::new(), payment);
        }
    }

    // Nothing is called complete on the strength of a batch that the store has not taken.
    room.settle().await;
    room.announce_loss(&mut dedup)?;
    if reader.ending() == Ending::Finished {
        let is_whole = reader.reached_the_end();
        let end = end_by_last_message(&room.writer.record()).filter(|_| is_whole);
        room.store(Vec::new(), end.into_iter().chain([Edit::Repaired { is_whole }]).collect(), Vec::new());
        room.settle().await;
    }
    let record = room.writer.record();
    let recovered = record.totals.messages.saturating_sub(stored.totals.messages);
    tracing::info!(video = %room.video, recovered, complete = record.complete, "the repair is done");
    Ok(Finish::default())
}
