//! Which of a channel's rooms one viewer is sent next, and from where.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    demand::{Client, Repair},
    model::{ChannelId, Cursor, Ending, Error, OnAir, Position, Timestamp, VideoId},
    store::Entry,
    stream::hub::{Hub, Subscription},
};

pub struct RoomOrder {
    hub: Hub,
    channel: ChannelId,
    client: Arc<dyn Client>,
    /// Every room of the channel that was made after this one is owed.
    since: Option<(u64, VideoId)>,
    /// How far each room was sent, so that coming back to one repeats nothing.
    visits: BTreeMap<VideoId, (Cursor, Left)>,
}

/// Why a room is not being read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Left {
    /// It must be finished before any other.
    Interrupted,
    /// Another came first. If it ends meanwhile, the rest of it is owed.
    ForLater,
    Over,
}

impl RoomOrder {
    pub async fn new(
        hub: Hub,
        channel: ChannelId,
        resume: Option<Position>,
        client: Arc<dyn Client>,
    ) -> Result<Self, Error> {
        let directory = hub.log().directory().await?;
        let resumed = resume.and_then(|at| {
            let is_it =
                |entry: &&Entry| at.video == Some(entry.video) && entry.channel_id.is_none_or(|of| of == channel);
            Some((directory.iter().find(is_it)?, at.cursor))
        });
        let newest = directory.last().filter(|_| resume != Some(Position::START));
        let since = resumed.map(|(entry, _)| entry).or(newest).map(|entry| (entry.serial, entry.video));
        let visits = resumed.map(|(entry, cursor)| (entry.video, (cursor, Left::Interrupted))).into_iter().collect();
        Ok(Self { hub, channel, client, since, visits })
    }

    /// The position from which a resume is sent only what the channel stores from now on.
    pub async fn present(&self) -> Result<Position, Error> {
        let directory = self.hub.log().directory().await?;
        let is_earlier = |entry: &&Entry| self.is_streamed(entry) && !self.is_later(entry);
        let Some(last) = directory.iter().rfind(is_earlier) else { return Ok(Position::START) };
        let cursor = self.hub.log().room(last.video).await?.head;
        Ok(Position { video: Some(last.video), cursor })
    }

    /// A replay that someone fetches is not news.
    fn is_streamed(&self, entry: &Entry) -> bool {
        entry.channel_id == Some(self.channel) && !entry.replay
    }

    fn is_later(&self, entry: &Entry) -> bool {
        Some((entry.serial, entry.video)) > self.since
    }

    pub fn sent_through(&self, video: VideoId) -> Option<Cursor> {
        self.visits.get(&video).map(|(cursor, _)| *cursor)
    }

    pub fn note(&mut self, video: VideoId, cursor: Cursor, left: Left) {
        self.visits.insert(video, (cursor, left));
    }

    /// Makes the rooms that are on now owed, though they were made before the viewer came.
    pub async fn include(&mut self, on_air: &OnAir) -> Result<(), Error> {
        for stream in on_air.worth_reading(Timestamp::now()) {
            if self.hub.log().room(stream.video).await?.ending.is_none() {
                self.visits.entry(stream.video).or_insert((0, Left::ForLater));
            }
        }
        Ok(())
    }

    pub async fn next_room(&self, on_air: Option<&OnAir>) -> Result<Option<Subscription>, Error> {
        let Some(_kept) = self.join_first(on_air).await? else { return Ok(None) };
        // Joining may have made the room, and a follow another just before it. A resume relies on that order.
        self.join_first(on_air).await
    }

    async fn join_first(&self, on_air: Option<&OnAir>) -> Result<Option<Subscription>, Error> {
        let directory = self.hub.log().directory().await?;
        let stored: Vec<&Entry> = directory.iter().filter(|entry| !entry.deleted).collect();
        if let Some(video) = self.first_owed(&stored, on_air).await? {
            return self.subscribe(video).await.map(Some);
        }

        let mut listed = on_air.map(|on_air| on_air.worth_reading(Timestamp::now())).unwrap_or_default();
        let place = |video| stored.iter().position(|entry| entry.video == video).unwrap_or(usize::MAX);
        listed.sort_by_key(|stream| (!stream.live, stream.live.then(|| place(stream.video))));
        for stream in listed {
            match self.subscribe(stream.video).await {
                // The streams tab can lag behind a stream's end.
                Ok(subscription) if is_over(&subscription) => {}
                Ok(subscription) => return Ok(Some(subscription)),
                Err(error) if error.code.waiting_helps() => return Err(error),
                Err(_) => {}
            }
        }
        Ok(None)
    }

    async fn subscribe(&self, video: VideoId) -> Result<Subscription, Error> {
        self.hub.subscribe(video, self.client.clone(), Repair::Unwanted).await
    }

    async fn first_owed(&self, stored: &[&Entry], on_air: Option<&OnAir>) -> Result<Option<VideoId>, Error> {
        let is_waiting = |entry: &Entry| on_air.is_some_and(|on_air| on_air.is_live(entry.video) == Some(false));
        let visit = |entry: &Entry| match self.visits.get(&entry.video).copied() {
            // It may find no place for hours, and must not hold up a stream that is on.
            Some((cursor, Left::Interrupted)) if is_waiting(entry) => Some((cursor, Left::ForLater)),
            visit => visit,
        };
        if let Some(entry) = stored.iter().find(|entry| matches!(visit(entry), Some((_, Left::Interrupted)))) {
            return Ok(Some(entry.video));
        }
        for entry in stored {
            let is_owed = match visit(entry) {
                Some((cursor, Left::ForLater)) => {
                    let record = self.hub.log().room(entry.video).await?;
                    record.ending == Some(Ending::Finished) && !record.replay && cursor < record.head
                }
                Some(_) => false,
                None => self.is_later(entry) && self.is_streamed(entry) && !is_waiting(entry),
            };
            if is_owed {
                return Ok(Some(entry.video));
            }
        }
        Ok(None)
    }
}

fn is_over(subscription: &Subscription) -> bool {
    let record = &subscription.feed.latest.borrow().record;
    record.ending.is_some() || record.replay
}
