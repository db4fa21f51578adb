//! A poller's start: it makes a new room from its first answer, or takes up a stored one.

use std::sync::Arc;

use super::{
    Hub, Recorder, ReplayReader, Room, Toll,
    live::{FULL_BACKLOG, LivePoller, count_items},
    recorder::describe,
};
use crate::{
    model::{Ending, Error, RoomState, api_name},
    store::Append,
    youtube::{Chat, Next, Priority, Video, Visit},
};

/// Records a room until it ends. Only a follow may `reopen` one that has finished.
pub async fn record(hub: Hub, room: Arc<Room>, reopen: bool, toll: Option<Box<dyn Toll>>) -> Result<(), Error> {
    let mut visit = Visit::new(hub.youtube().clone(), room.video());
    let _turn = room.take_turn().await;
    let mut recorder = Recorder::new(room.clone(), *hub.settings());
    let stored = room.feed().record.clone();
    if stored.deleted {
        let video = visit.look_up(recorder.priority(Priority::Lookup)).await?;
        return create(recorder, visit, video, toll).await;
    }
    drop(toll);
    if stored.ending == Some(Ending::Finished) && !reopen {
        return Ok(());
    }
    recorder.recall().await?;
    tracing::info!(video = %room.video(), head = stored.head, "taking up a stored room");
    if stored.replay {
        read_replay(recorder, ReplayReader::new(visit, stored.token, stored.offset_ms)).await
    } else {
        LivePoller::resume(recorder, visit, &stored).run().await
    }
}

async fn create(
    mut recorder: Recorder,
    mut visit: Visit,
    video: Video,
    toll: Option<Box<dyn Toll>>,
) -> Result<(), Error> {
    let (state, token) = match &video.chat {
        Chat::Live(token) => (RoomState::Live, token.clone()),
        Chat::Upcoming(token) => (RoomState::Upcoming, token.clone()),
        Chat::Replay(token) => (RoomState::Replay, token.clone()),
        Chat::Closed(closed) => return Err((*closed).into()),
    };
    let (room, replay, followed) = (recorder.room.clone(), state == RoomState::Replay, recorder.is_followed());
    let title = video.title.clone().unwrap_or_default();
    let make = async |recorder: &mut Recorder, events, token: Option<String>, offset_ms, from_start| {
        let append = Append::new(room.video(), recorder.dedup.admit(events), move |record| {
            describe(record, &video);
            (record.replay, record.unbroken, record.ever_followed) = (replay, from_start, followed);
            (record.token, record.offset_ms) = (token.clone(), offset_ms);
        });
        // Nobody is let in before the commit, and the first to come must not be told `connecting`.
        recorder.carry_on(state);
        room.commit(match toll {
            Some(toll) => toll.pay(append),
            None => append,
        })
        .await
        .inspect(|()| tracing::info!(video = %room.video(), state = %api_name(state), ?title, "recording a new room"))
    };

    if replay {
        let mut reader = ReplayReader::new(visit, None, 0);
        let events = reader.open(&token).await?;
        let (next, offset_ms) = reader.position();
        make(&mut recorder, events, next, offset_ms, true).await?;
        read_replay(recorder, reader).await
    } else {
        let answer = visit.open(&token).await?;
        let from_start = count_items(&answer.events) < FULL_BACKLOG && matches!(answer.next, Next::Continue(_));
        make(&mut recorder, answer.events, answer.next.token(), 0, from_start).await?;
        LivePoller::after_first_answer(recorder, visit, state, token, answer.next).run().await
    }
}

async fn read_replay(mut recorder: Recorder, mut reader: ReplayReader) -> Result<(), Error> {
    while let Some(events) = reader.next_page(&mut recorder).await? {
        let (messages, (token, offset_ms)) = (recorder.dedup.admit(events), reader.position());
        if !messages.is_empty() {
            recorder.store(messages, move |record| {
                (record.token, record.offset_ms, record.ending) = (token.clone(), offset_ms, None);
                record.token_after = record.head;
            });
        }
    }
    recorder.room.settle().await;
    recorder.announce_loss()?;
    let (ending, is_whole) = (reader.ending(), reader.reached_the_end());
    let gap = (!is_whole && ending == Ending::Finished)
        .then(|| recorder.dedup.gap(&[], crate::model::Timestamp::now()))
        .flatten();
    recorder.store(gap.into_iter().collect(), move |record| {
        record.ending = Some(ending);
        record.complete = is_whole && record.totals.gaps == 0 && record.removed_until.is_none();
    });
    recorder.room.settle().await;
    Ok(())
}
