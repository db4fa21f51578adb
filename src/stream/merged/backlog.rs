//! What a merged stream must read from the log: its backfill, and whatever the window does not hold.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc};

use super::{announcer::Announcer, targets::Targets};
use crate::{
    merged::{Entry, Event, Place, Take},
    model::{Cursor, RoomState, VideoId},
    store::{JsonSegment, RoomRecord, RoomSummary, Sequence, StoreError},
    stream::{
        catch_up::{ChunkPermit, Read, messages_in_step},
        frames::{Piece, write_message},
        selection::Selection,
        sibling_bans::siblings,
        viewer::DEFAULT_BACKFILL,
    },
};

const CHANGES_IN_STEP: usize = 512;
/// What one message is allowed when a room's part of a step is read.
const MESSAGE_BYTES: usize = 2048;

pub struct Backlog {
    through: Sequence,
    /// For a stream that is not resumed. Up to `through` it has only these rooms, each from its place on.
    backfill: Option<HashMap<VideoId, Place>>,
    /// The rooms of the backfill, until their `init` is sent. All come first, so that a page knows each room's
    /// channel before a ban arrives.
    unannounced: Vec<(VideoId, RoomRecord, Cursor)>,
    /// Up to which cursor each room's messages have been reported as missed.
    missed: HashMap<VideoId, Cursor>,
    /// Of the last chunk, until the next is asked for.
    unsent: Option<ChunkPermit>,
}

/// What a step has read of one room.
struct Part {
    /// Only if it needs an `init`, or has lost messages.
    room: Option<RoomRecord>,
    messages: JsonSegment,
}

impl Backlog {
    pub fn through(through: Sequence) -> Self {
        Self { through, backfill: None, unannounced: Vec::new(), missed: HashMap::new(), unsent: None }
    }

    pub fn goes_beyond(&self, place: Place) -> bool {
        place < Place::after(self.through)
    }

    /// Of the videos that are named, and of the other rooms that are being recorded. Gives the place before it.
    pub async fn add_backfill(
        &mut self,
        targets: &Targets,
        count: Option<u64>,
        selection: &Selection,
    ) -> Result<Place, StoreError> {
        let hub = &targets.hub;
        let mut starts = HashMap::new();
        let rooms = match count {
            Some(0) => Vec::new(),
            _ => hub.merged().rooms(|room| take(targets, room).is_some()).await?,
        };
        for RoomSummary { video, .. } in rooms {
            let is_named = targets.members.is_named(video);
            let is_on = |state| !matches!(state, RoomState::Idle | RoomState::Ended | RoomState::Replay);
            if !is_named && !hub.demand().activity(video).is_some_and(|it| is_on(it.status.state)) {
                continue;
            }
            let room = hub.log().room(video).await?;
            let start = match count {
                _ if !is_named && room.ending.is_some() => continue,
                None if room.replay => 0,
                count => {
                    let count = count.unwrap_or(DEFAULT_BACKFILL);
                    hub.catch_up().backfill_start(targets.limited_client(), video, room.head, count, selection).await?
                }
            };
            let cursor = start.max(room.removed);
            let sequence = hub.merged().sequence_of(video, cursor + 1).await?;
            if let Some(sequence) = sequence.filter(|sequence| *sequence <= self.through) {
                starts.insert(video, Place { sequence, cursor });
                self.unannounced.push((video, room, cursor));
            }
        }
        let first = starts.values().copied().fold(Place::after(self.through), Place::min);
        self.backfill = Some(starts);
        Ok(first)
    }

    /// One bounded chunk, and the place that it leads to. Nothing changes until all of it has been read.
    pub async fn read(
        &mut self,
        targets: &mut Targets,
        place: Place,
        selection: &Selection,
    ) -> Result<(Option<Arc<Piece>>, Place), StoreError> {
        self.unsent = None;
        targets.hub.merged().wait_beyond(place).await;
        let turn = targets.hub.catch_up().turn(targets.limited_client()).await;
        let (mut entries, mut reached) = self.next_entries(targets, place).await?;

        let mut left = messages_in_step(selection, turn.bytes) as u64;
        let fitting = entries.iter().position(|entry| {
            let is_full = left == 0;
            left = left.saturating_sub(cursors(entry).map_or(0, |cursors| cursors.end() - cursors.start() + 1));
            is_full
        });
        if let Some(count) = fitting {
            entries.truncate(count);
            reached = entries.last().map_or(place, Entry::end);
        }
        let parts = self.read_parts(targets, &entries, selection, turn.bytes).await?;

        let mut announcer = Announcer::new(targets, place);
        for (video, room, cursor) in std::mem::take(&mut self.unannounced) {
            announcer.introduce(video, &room, cursor, 0);
        }
        if entries.iter().all(|entry| self.write(&mut announcer, entry, parts.get(&entry.video), turn.bytes)) {
            announcer.place = reached;
        }
        let frames = announcer.take_frames();
        self.unsent = frames.is_some().then(|| turn.finish());
        Ok((frames, announcer.place))
    }

    async fn next_entries(&self, targets: &Targets, place: Place) -> Result<(Vec<Entry>, Place), StoreError> {
        let take = |room: &RoomSummary| match &self.backfill {
            Some(starts) => Some(Take { from: starts.get(&room.video)?.sequence, ..take(targets, room)? }),
            None => take(targets, room),
        };
        let mut step = targets.hub.merged().read(place, CHANGES_IN_STEP, take).await?;
        step.entries.retain(|entry| entry.sequence <= self.through);
        for entry in &mut step.entries {
            let start = self.backfill.as_ref().and_then(|starts| starts.get(&entry.video)).map(|start| start.cursor);
            if let Event::Messages(cursors) = &mut entry.event {
                *cursors = start.map_or(0, |start| start + 1).max(*cursors.start())..=*cursors.end();
            }
        }
        Ok((step.entries, step.reached.min(Place::after(self.through))))
    }

    /// Of the rooms that come first, if not all fit.
    async fn read_parts(
        &self,
        targets: &Targets,
        entries: &[Entry],
        selection: &Selection,
        bytes: usize,
    ) -> Result<HashMap<VideoId, Part>, StoreError> {
        let mut parts = HashMap::new();
        let mut read_bytes = 0;
        let rooms_with_bans = match selection.keeps_removals {
            true => targets.hub.merged().rooms(|room| take(targets, room).is_some()).await?,
            false => Vec::new(),
        };
        for (&Entry { video, sequence, .. }, first) in entries.iter().filter_map(|it| Some((it, cursors(it)?))) {
            if parts.contains_key(&video) || read_bytes >= bytes {
                continue;
            }
            let last = entries.iter().rev().filter(|entry| entry.video == video).find_map(cursors).unwrap_or(first);
            let read = Read {
                video,
                after: first.start() - 1,
                through: *last.end(),
                selection: selection.clone(),
                is_backfill: self.backfill.is_some(),
                skips_recovered: !targets.members.is_named(video),
                siblings: siblings(&rooms_with_bans, video, sequence),
            };
            let enough = usize::try_from(read.through - read.after).unwrap_or(usize::MAX).saturating_mul(MESSAGE_BYTES);
            let after = read.after;
            let messages = targets.hub.catch_up().messages(read, bytes.min(enough)).await?;
            let is_known = targets.members.is_introduced(video) && messages.removed() <= after;
            let room = if is_known { None } else { Some(targets.hub.log().room(video).await?) };
            read_bytes += messages.size();
            parts.insert(video, Part { room, messages });
        }
        Ok(parts)
    }

    /// Says whether all of the entry is written.
    fn write(&mut self, announcer: &mut Announcer, entry: &Entry, part: Option<&Part>, bytes: usize) -> bool {
        let video = entry.video;
        match (&entry.event, part) {
            (Event::Messages(cursors), _) if cursors.is_empty() => {}
            (Event::Messages(_), None) => return false,
            (Event::Messages(_), Some(part)) if part.room.as_ref().is_some_and(|room| room.deleted) => {}
            (Event::Messages(cursors), Some(Part { room, messages })) => {
                let before = cursors.start() - 1;
                let removed = messages.removed();
                let reported = self.missed.get(&video).copied().unwrap_or(0).max(before);
                if removed > reported {
                    self.missed.insert(video, removed);
                }
                announcer.place = entry.place_after(before);
                match room {
                    Some(room) => {
                        announcer.introduce(video, room, before.max(removed), removed.saturating_sub(reported))
                    }
                    // It has been forgotten during this step, so the next one reads its record.
                    None if !announcer.is_introduced(video) => return false,
                    None => {}
                }
                for (cursor, json) in messages.messages().skip_while(|it| it.0 <= before) {
                    if cursor > *cursors.end() {
                        break;
                    }
                    write_message(&mut announcer.frames, Some(video), cursor, |out| out.extend_from_slice(json));
                    if announcer.frames.len() >= bytes {
                        announcer.place = entry.place_after(cursor);
                        return false;
                    }
                }
                let read_through = messages.reached.max(removed);
                if read_through < *cursors.end() {
                    announcer.place = entry.place_after(read_through.max(before));
                    return false;
                }
            }
            (mark, _) => {
                announcer.place = entry.end();
                announcer.mark(video, if *mark == Event::Live { RoomState::Live } else { RoomState::Ended });
            }
        }
        announcer.place = entry.end();
        true
    }
}

fn take(targets: &Targets, room: &RoomSummary) -> Option<Take> {
    targets.take(room.video, room.channel_id, room.private)
}

fn cursors(entry: &Entry) -> Option<&RangeInclusive<Cursor>> {
    match &entry.event {
        Event::Messages(cursors) if !cursors.is_empty() => Some(cursors),
        _ => None,
    }
}
