//! Reads what an output has to send next. No message is kept between attempts, so what is erased meanwhile is not sent.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use super::{
    context::Context,
    event::{Event, Kind},
    settings::Output,
};
use crate::{
    merged::{self, Entry, Place, Take},
    model::{Cursor, Error, Gap, Message, MessageType, Timestamp, VideoId},
    store::{Order, OutputProgressRow, RoomRecord, RoomSummary, Sequence},
};

pub const MOST_IN_BATCH: usize = 100;
const CHANGES_IN_STEP: usize = 64;
const MESSAGES_IN_SEGMENT: usize = 512;
/// Each retry reads its batch again, so the search for more to put in it must end somewhere.
const READS_FOR_BATCH: usize = 2048;

/// How far a batch may extend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BatchLimit {
    /// Over what one commit stored in one room.
    OneChange,
    Until(Place),
    AllThatWaits,
}

pub struct Batch {
    /// The start or the end of a stream alone, or else messages.
    pub events: Vec<Event>,
    /// The output's place once all of them are delivered.
    pub end: Place,
    /// The log held nothing more.
    pub is_last: bool,
    /// About how many changes and messages were looked at.
    pub work: usize,
    reads: usize,
}

pub struct Reader {
    context: Context,
    output: Arc<Output>,
    only_room: Option<VideoId>,
    /// The change that brought each room's backlog. See [`Self::is_backlog`].
    backlogs: HashMap<VideoId, Sequence>,
    /// They are kept while the log ends at `rooms_as_of`, since a long backlog has the same ones in batch after batch.
    rooms: HashMap<VideoId, Arc<RoomRecord>>,
    rooms_as_of: Place,
}

/// One batch in the making.
struct Search<'a> {
    progress: &'a OutputProgressRow,
    batch_limit: BatchLimit,
    until: Place,
    batch: Batch,
}

impl Reader {
    pub fn new(context: Context, output: Arc<Output>) -> Self {
        Self {
            context,
            output,
            only_room: None,
            backlogs: HashMap::new(),
            rooms: HashMap::new(),
            rooms_as_of: Place::START,
        }
    }

    pub fn of_room(context: Context, output: Arc<Output>, video: VideoId) -> Self {
        Self { only_room: Some(video), ..Self::new(context, output) }
    }

    pub async fn read(&mut self, progress: &OutputProgressRow, batch_limit: BatchLimit) -> Result<Batch, Error> {
        // The end comes first: a channel is known by the time that it has a room, so none is passed over.
        let log_end = self.context.merged.end().await?;
        if std::mem::replace(&mut self.rooms_as_of, log_end) != log_end {
            self.rooms.clear();
        }
        let output = self.output.clone();
        output.selection.resolve_channels(&*self.context.demand).await?;
        let only_room = self.only_room;
        let take = |room: &RoomSummary| {
            (only_room.is_none_or(|video| video == room.video) && output.selection.takes_room(room))
                .then_some(Take::LIVE)
        };

        let until = if let BatchLimit::Until(until) = batch_limit { until.min(log_end) } else { log_end };
        let batch = Batch { events: Vec::new(), end: progress.place.into(), is_last: false, work: 0, reads: 0 };
        let mut search = Search { progress, batch_limit, until, batch };
        'search: while search.batch.end < until && !search.is_done() {
            let step = self.context.merged.read_with_deleted(search.batch.end, CHANGES_IN_STEP, take).await?;
            search.batch.reads += 1;
            search.batch.work += CHANGES_IN_STEP;
            for entry in &step.entries {
                if !self.read_entry(&mut search, entry).await? || search.is_done() {
                    break 'search;
                }
            }
            search.batch.end = step.reached.min(until);
        }
        Ok(Batch { is_last: search.batch.end >= log_end, ..search.batch })
    }

    /// Says whether the batch has got past the whole entry.
    async fn read_entry(&mut self, search: &mut Search<'_>, entry: &Entry) -> Result<bool, Error> {
        let selection = &self.output.selection;
        let announcement = match &entry.event {
            merged::Event::Messages(cursors) if selection.takes_messages() => {
                return self.read_messages(search, entry, cursors.clone()).await;
            }
            merged::Event::Messages(_) => None,
            merged::Event::Live => selection.live.then_some(Kind::Live),
            merged::Event::Ended => selection.ended.then_some(Kind::Ended),
        };
        if entry.end() > search.until || (announcement.is_some() && !search.batch.events.is_empty()) {
            search.stop_before(entry);
            return Ok(false);
        }
        if let Some(kind) = announcement {
            let room = self.room_now(entry.video).await?;
            search.batch.events.push(Event { video: entry.video, room, kind, end: entry.end() });
        }
        search.batch.end = entry.end();
        Ok(true)
    }

    async fn read_messages(
        &mut self,
        search: &mut Search<'_>,
        entry: &Entry,
        cursors: RangeInclusive<Cursor>,
    ) -> Result<bool, Error> {
        let video = entry.video;
        let (mut next, mut last) = cursors.into_inner();
        let first = next;
        if entry.place_after(next) > search.until {
            search.stop_before(entry);
            return Ok(false);
        }
        if entry.end() > search.until {
            last = search.until.cursor;
        }
        while next <= last {
            if search.batch.events.len() >= MOST_IN_BATCH {
                return Ok(false);
            }
            let segment = self.context.log.segment(video, next..=last, Order::OldestFirst, MESSAGES_IN_SEGMENT).await?;
            search.batch.reads += 1;
            search.batch.work += segment.len();
            if segment.cursors().is_none_or(|read| *read.start() > next) {
                self.note_missed(search, entry, next..=last).await?;
            }
            for stored in segment.records() {
                let (cursor, record) = stored?;
                if search.batch.events.len() >= MOST_IN_BATCH {
                    return Ok(false);
                }
                if self.output.selection.filter.matches(&record)?
                    && let Some(message) = self.admit(entry, record.message()?, segment.is_deleted(cursor, &record))
                {
                    let room = self.room(video).await?;
                    if !is_repeat(&room, first, &message, search.progress.sent_until) {
                        let kind = Kind::Message(cursor, message.into());
                        search.batch.events.push(Event { video, room, kind, end: entry.place_after(cursor) });
                    }
                }
                search.batch.end = entry.place_after(cursor);
            }
            next = segment.cursors().map_or(last, |read| *read.end()) + 1;
        }
        search.batch.end = entry.place_after(last);
        Ok(search.batch.end == entry.end())
    }

    fn admit(&mut self, entry: &Entry, mut message: Message, is_deleted: bool) -> Option<Message> {
        if !self.output.selection.takes_message(&message) || self.is_backlog(entry, &message) {
            return None;
        }
        // A program is sent the `delete` if it asks. A push cannot be taken back.
        if is_deleted && self.output.selection.is_for_people {
            message.message.clear();
            return message.r#type.is_payment().then_some(message);
        }
        Some(message)
    }

    /// A chat that starts to be recorded brings what was said earlier, and a bot must not act on old commands. Only
    /// one change of each room is judged by its times, so that a wrong clock cannot silence an output.
    fn is_backlog(&mut self, entry: &Entry, message: &Message) -> bool {
        message.r#type.is_timed()
            && message.timestamp < self.output.row.created
            && *self.backlogs.entry(entry.video).or_insert(entry.sequence) == entry.sequence
    }

    /// Adds a `gap` for all that the room has lost from these cursors on, unless that has been told already.
    async fn note_missed(
        &mut self,
        search: &mut Search<'_>,
        entry: &Entry,
        cursors: RangeInclusive<Cursor>,
    ) -> Result<(), Error> {
        let video = entry.video;
        let told = search.progress.missed.iter().copied().chain(search.batch.events.iter().filter_map(missed));
        let told = told.filter(|(other, _)| *other == video).map(|(_, through)| through).max().unwrap_or(0);
        if told >= *cursors.end() {
            return Ok(());
        }
        let first = (told + 1).max(*cursors.start());
        // Retention may have run since the room was last read.
        let room = self.room_now(video).await?;
        let through = if room.deleted { room.head } else { room.removed };
        if through >= first {
            let from = search.progress.sent_until;
            let to = room.removed_until.unwrap_or_else(self.context.wall_clock).max(from);
            let kind = Kind::Missed(through, gap(first..=through, from, to).into());
            search.batch.events.push(Event { video, room, kind, end: entry.place_after(through.min(*cursors.end())) });
        }
        Ok(())
    }

    async fn room(&mut self, video: VideoId) -> Result<Arc<RoomRecord>, Error> {
        match self.rooms.get(&video) {
            Some(room) => Ok(room.clone()),
            None => self.room_now(video).await,
        }
    }

    async fn room_now(&mut self, video: VideoId) -> Result<Arc<RoomRecord>, Error> {
        let room = Arc::new(self.context.log.room(video).await?);
        self.rooms.insert(video, room.clone());
        Ok(room)
    }
}

impl Search<'_> {
    fn is_done(&self) -> bool {
        let Batch { events, reads, .. } = &self.batch;
        let is_alone = |first: &Event| first.message().is_none() || self.batch_limit == BatchLimit::OneChange;
        let is_bounded = matches!(self.batch_limit, BatchLimit::Until(_));
        events.len() >= MOST_IN_BATCH
            || events.first().is_some_and(is_alone)
            || (*reads >= READS_FOR_BATCH && !is_bounded)
    }

    /// Moves as far as it may without passing an entry that is left for the next batch.
    fn stop_before(&mut self, entry: &Entry) {
        if entry.end() > self.until {
            self.batch.end = self.until;
        }
    }
}

/// A room that is deleted while it is live comes back, and its first change has the chat's backlog under new cursors.
fn is_repeat(room: &RoomRecord, first_of_change: Cursor, message: &Message, sent_until: Timestamp) -> bool {
    let has_come_back = room.removed > 0 && room.removed_until.is_none() && first_of_change == room.removed + 1;
    has_come_back && message.r#type.is_timed() && message.timestamp <= sent_until
}

/// Moves an output past these events, to `place`.
pub fn advance_past(progress: &mut OutputProgressRow, events: &[Event], place: Place) {
    progress.place = place.into();
    for (video, through) in events.iter().filter_map(missed) {
        progress.missed.retain(|(other, _)| *other != video);
        progress.missed.push((video, through));
    }
    let times = events.iter().filter_map(Event::message).filter(|sent| sent.message.r#type.is_timed());
    progress.sent_until = times.map(|sent| sent.message.timestamp).fold(progress.sent_until, Timestamp::max);
}

fn missed(event: &Event) -> Option<(VideoId, Cursor)> {
    let Kind::Missed(through, _) = event.kind else { return None };
    Some((event.video, through))
}

fn gap(cursors: RangeInclusive<Cursor>, from: Timestamp, to: Timestamp) -> Message {
    let (first, last) = cursors.into_inner();
    Message {
        r#type: MessageType::Gap,
        id: format!("missed:{first}-{last}"),
        timestamp: to,
        message: format!("Messages {first} to {last} of this chat were removed before they could be sent."),
        gap: Some(Gap { from, to }.into()),
        ..Message::default()
    }
}
