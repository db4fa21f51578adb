//! Reads any set of rooms as one log, in the order in which their messages were stored.

mod index;
mod place;
mod resume;

use std::{ops::RangeInclusive, sync::Arc};

use self::index::Index;
pub use self::{place::Place, resume::ResumePoint};
use crate::{
    model::{Cursor, VideoId},
    store::{Log, RoomSummary, Run, Sequence, StoreError},
};

#[derive(Clone)]
pub struct MergedLog {
    log: Arc<dyn Log>,
    index: Arc<Index>,
}

/// What a reader takes of one room.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Take {
    /// Nothing that is imported, read from a replay or recovered. A room of format 1 has one run for all its
    /// messages, so whoever reads those must still pass over the recovered ones.
    pub live_only: bool,
    /// Nothing with a lower number.
    pub from: Sequence,
}

impl Take {
    pub const LIVE: Self = Self { live_only: true, from: 0 };
    pub const ALL: Self = Self { live_only: false, from: 0 };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub video: VideoId,
    pub sequence: Sequence,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// It comes once for each video, as does `Ended`.
    Live,
    /// There may be millions of them. Some may have been removed since, and over a leap there are none.
    Messages(RangeInclusive<Cursor>),
    Ended,
}

impl Entry {
    /// The place that follows it.
    pub fn end(&self) -> Place {
        match &self.event {
            Event::Live => self.place_after(0),
            Event::Messages(cursors) => self.place_after(*cursors.end()),
            Event::Ended => Place::after(self.sequence),
        }
    }

    /// The place that follows one of its messages.
    pub fn place_after(&self, cursor: Cursor) -> Place {
        Place { sequence: self.sequence, cursor }
    }
}

#[derive(Debug)]
pub struct Step {
    pub entries: Vec<Entry>,
    /// Where the next step starts, once all the entries are dealt with. It moves even if there are none.
    pub reached: Place,
}

impl MergedLog {
    pub fn start(log: Arc<dyn Log>) -> Self {
        Self { index: Index::start(&*log), log }
    }

    /// The place that follows all that has been stored.
    pub async fn end(&self) -> Result<Place, StoreError> {
        self.index.load(&*self.log).await?;
        Ok(Place::after(self.index.last_sequence()))
    }

    /// Waits until something is stored after this place, in any room. `read` or `end` must have succeeded before.
    pub async fn wait_beyond(&self, place: Place) {
        self.index.wait_for(|last| Place::after(last) > place).await;
    }

    /// Of the rooms that are not deleted and have runs, those that `wanted` picks.
    pub async fn rooms(&self, wanted: impl Fn(&RoomSummary) -> bool) -> Result<Vec<RoomSummary>, StoreError> {
        self.rooms_with_deleted(|room| !room.deleted && wanted(room)).await
    }

    pub async fn rooms_with_deleted(
        &self,
        wanted: impl Fn(&RoomSummary) -> bool,
    ) -> Result<Vec<RoomSummary>, StoreError> {
        self.index.load(&*self.log).await?;
        Ok(self.index.pick(|room| wanted(room).then(|| room.clone())).1)
    }

    /// What follows a place, from at most `most` changes. Deleted rooms are passed over.
    pub async fn read(
        &self,
        after: Place,
        most: usize,
        take: impl Fn(&RoomSummary) -> Option<Take>,
    ) -> Result<Step, StoreError> {
        self.read_with_deleted(after, most, |room| take(room).filter(|_| !room.deleted)).await
    }

    /// For a reader that must say what it has missed.
    pub async fn read_with_deleted(
        &self,
        after: Place,
        most: usize,
        take: impl Fn(&RoomSummary) -> Option<Take>,
    ) -> Result<Step, StoreError> {
        self.index.load(&*self.log).await?;
        let (mut through, mut rooms) = self.index.pick(|room| {
            let take = (*room.sequences.end() >= after.next_sequence()).then(|| take(room))??;
            Some((after.next_sequence().max(take.from).max(*room.sequences.start()), room.video, take))
        });
        rooms.sort_unstable_by_key(|(from, ..)| *from);

        let mut found: Vec<(VideoId, Take, Run)> = Vec::new();
        for (from, video, take) in rooms {
            if from > through {
                break;
            }
            let runs = self.log.runs(video, from, most).await?;
            found.extend(runs.into_iter().filter(|run| run.sequence <= through).map(|run| (video, take, run)));
            found.sort_unstable_by_key(|(.., run)| run.sequence);
            if let Some((.., last)) = found.get(most - 1) {
                through = last.sequence;
                found.truncate(most);
            }
        }
        let entries = found.into_iter().flat_map(|(video, take, run)| entries(video, take, run, after)).collect();
        Ok(Step { entries, reached: Place::after(through).max(after) })
    }

    /// `None` if this store cannot have given the id out. A cursor of 0 is the place before a room's first message.
    pub async fn find(&self, point: ResumePoint) -> Result<Option<Place>, StoreError> {
        let (video, cursor) = match point {
            ResumePoint::Place(place) => {
                // Another node may have given it out a moment ago.
                if place > self.end().await? {
                    self.log.catch_up().await?;
                }
                return Ok((place <= self.end().await?).then_some(place));
            }
            ResumePoint::Message(video, cursor) => (video, cursor),
        };
        let restored_at = self.index.load(&*self.log).await?;
        Ok(match self.log.run_of(video, cursor).await? {
            Some(run) if cursor == 0 => Some(Place::after(run.sequence - 1)),
            Some(run) if !(cursor..run.last).contains(&restored_at) => Some(Place { sequence: run.sequence, cursor }),
            // The room's cursors have leapt over it, or will: it is of the history that the restore has lost.
            _ => (restored_at > 0).then(|| Place::after(restored_at)),
        })
    }

    /// The number of the change that stored a message.
    pub async fn sequence_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Sequence>, StoreError> {
        Ok(self.log.run_of(video, cursor).await?.map(|run| run.sequence))
    }
}

/// Those of a run that follow the place.
fn entries(video: VideoId, take: Take, run: Run, after: Place) -> impl Iterator<Item = Entry> {
    let sent = after.cursor_in(&run);
    let has_messages = sent < run.last && (run.is_live || !take.live_only);
    let events = [
        run.went_live.then_some(Event::Live),
        has_messages.then(|| Event::Messages(sent + 1..=run.last)),
        run.ended.then_some(Event::Ended),
    ];
    let entries = events.into_iter().flatten().map(move |event| Entry { video, sequence: run.sequence, event });
    entries.filter(move |entry| entry.end() > after)
}
