//! Counts the events that wait for an output. One request does only so much, and the next goes on from there.
//!
//! It goes room by room. The store reads ahead at one place in each room, so a count that went through all at once
//! would undo that for an output that is catching up, and both would be many times as slow.

use std::{collections::HashMap, sync::Arc};

use super::{
    context::Context,
    reader::{BatchLimit, Reader, advance_past},
    settings::Output,
};
use crate::{
    merged::Place,
    model::{Cursor, Error, VideoId},
    store::{OutputProgressRow, RoomSummary},
};

/// In changes and messages that are looked at.
pub const WORK_FOR_REQUEST: usize = 1_000_000;
/// What reading a room's record counts as.
const WORK_FOR_ROOM: usize = 100;

#[derive(Default)]
pub struct Backlog {
    /// The output's id, revision and place. The counts hold while those do, as they do while it is failing.
    from: Option<(u64, u64, Place)>,
    rooms: HashMap<VideoId, Count>,
}

struct Count {
    /// The room's `removed` and `rewrites`. The count holds while those do.
    version: (Cursor, u64),
    reached: OutputProgressRow,
    events: usize,
}

#[derive(Default)]
pub struct Behind {
    pub events: usize,
    /// Otherwise there may be more.
    pub is_exact: bool,
}

impl Backlog {
    pub async fn count(
        &mut self,
        context: &Context,
        output: &Arc<Output>,
        progress: &OutputProgressRow,
        mut work_left: usize,
    ) -> Result<Behind, Error> {
        let place = Place::from(progress.place);
        let from = Some((output.row.id, output.row.revision, place));
        if self.from != from {
            *self = Self { from, rooms: HashMap::new() };
        }
        output.selection.resolve_channels(&*context.demand).await?;
        output.selection.note_follows(&*context.demand);
        let has_more =
            |room: &RoomSummary| *room.sequences.end() >= place.next_sequence() && output.selection.takes_room(room);

        let mut events = 0;
        for RoomSummary { video, sequences, .. } in context.merged.rooms_with_deleted(has_more).await? {
            let room = context.log.room(video).await?;
            work_left = work_left.saturating_sub(WORK_FOR_ROOM);
            let version = (room.removed, room.rewrites);
            let afresh = || Count { version, reached: progress.clone(), events: 0 };
            let count = self.rooms.entry(video).or_insert_with(afresh);
            if count.version != version {
                *count = afresh();
            }
            let mut reader = Reader::of_room(context.clone(), output.clone(), video);
            while work_left > 0 && Place::from(count.reached.place) < Place::after(*sequences.end()) {
                let batch = reader.read(&count.reached, BatchLimit::AllThatWaits).await?;
                count.events += batch.events.len();
                advance_past(&mut count.reached, &batch.events, batch.end);
                work_left = work_left.saturating_sub(batch.work);
            }
            events += count.events;
            if work_left == 0 {
                return Ok(Behind { events, is_exact: false });
            }
        }
        Ok(Behind { events, is_exact: true })
    }
}
