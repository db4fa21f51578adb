//! What messages with a position in the video say of its start and end.

use std::time::Duration;

use crate::{
    model::{Airtime, Ending, Message, Timestamp},
    store::{Edit, RoomRecord},
    youtube::{ChatFetcher, Fault, Next, Requester},
};

/// Most messages agree on the start within half a second, and a few are seconds off.
const SAMPLES: usize = 99;
/// How many pages of chat from before the start are read through.
const MOST_PAGES: usize = 20;
/// A last message that is later than the known end by no more than this does not move it.
const END_TOLERANCE: Duration = Duration::from_secs(60);

/// The start of the video according to each of the first messages.
#[derive(Default)]
pub struct Offsets(pub(super) Vec<Timestamp>);

impl Offsets {
    pub fn note(&mut self, message: &Message) {
        if self.0.len() < SAMPLES {
            self.0.extend(start_by(message));
        }
    }

    pub fn start(&self) -> Option<Timestamp> {
        let mut starts = self.0.clone();
        starts.sort_unstable();
        starts.get(starts.len() / 2).copied()
    }

    /// Gives the room a start, if it has none.
    pub fn start_for(&self, room: &RoomRecord) -> Option<Edit> {
        let started_at = room.started_at.is_none().then(|| self.start()).flatten()?;
        Some(dated(Airtime { started_at: Some(started_at), ended_at: None }))
    }

    /// As `start_for`, with the last message as the end if the room holds all of its chat.
    pub fn airtime_for(&self, room: &RoomRecord) -> Option<Edit> {
        let started_at = room.started_at.is_none().then(|| self.start()).flatten()?;
        let has_end = room.complete || (room.replay && room.ending == Some(Ending::Finished));
        let ended_at = room.last_message_at.filter(|last| has_end && *last >= started_at);
        Some(dated(Airtime { started_at: Some(started_at), ended_at: room.ended_at.or(ended_at) }))
    }
}

/// The start of the video according to one message.
pub(super) fn start_by(message: &Message) -> Option<Timestamp> {
    // All of the waiting room is at offset 0.
    let offset = message.offset_ms.filter(|offset| *offset > 0 && message.r#type.is_timed())?;
    Timestamp::from_millis(message.timestamp.millis().checked_sub(offset)?)
}

pub fn dated(Airtime { started_at, ended_at }: Airtime) -> Edit {
    Edit::Dated { started_at, ended_at }
}

/// For a room that has been read to its end. One that came from part of a file or replay may have grown since.
pub fn end_by_last_message(room: &RoomRecord) -> Option<Edit> {
    let last = room.last_message_at.filter(|last| room.started_at.is_some_and(|start| start <= *last))?;
    let is_news = room.ended_at.is_none_or(|end| room.replay && last.since(end) > END_TOLERANCE);
    is_news.then(|| dated(Airtime { started_at: None, ended_at: Some(last) }))
}

/// Reads a replay as far as its first offsets. `token` is from a lookup by `fetcher`.
pub async fn start_of_replay(
    fetcher: &ChatFetcher,
    token: &str,
    requester: impl Fn() -> Requester,
) -> Result<Offsets, Fault> {
    let mut fetcher = fetcher.fork();
    fetcher.replay = true;
    let mut offsets = Offsets::default();
    let mut answer = fetcher.open(&requester(), token).await?;
    for page in 1..=MOST_PAGES {
        answer.events.iter().for_each(|event| offsets.note(&event.message));
        answer = match &answer.next {
            _ if offsets.start().is_some() || page == MOST_PAGES => break,
            Next::SeekOnly(seek) if page == 1 && answer.events.is_empty() => {
                fetcher.seek_start(&requester(), seek).await?
            }
            Next::Continue(token) | Next::Reload(token) => fetcher.fetch(&requester(), token).await?,
            Next::SeekOnly(_) | Next::Nothing => break,
        };
    }
    Ok(offsets)
}
