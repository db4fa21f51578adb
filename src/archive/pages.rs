//! Pages of history, and search. Each is a bounded range scan, made in steps so that viewers read in between.

use std::{
    ops::{
        ControlFlow::{Break, Continue},
        RangeInclusive,
    },
    sync::Arc,
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Filter, rooms::stored_room};
use crate::{
    model::{Cursor, Error, Message, Position, Timestamp, VideoId, is_false},
    store::{Snapshot, Store, StoreError},
};

/// How many messages one request looks at, and one step of it.
const SCANNED_FOR_PAGE: u64 = 50_000;
const SCANNED_FOR_SEARCH: u64 = 1_000_000;
const SCANNED_IN_STEP: u64 = 25_000;
/// Starting on a room costs about as much as looking at this many messages.
const COST_OF_ROOM: u64 = 200;
const PAGE_BYTES: usize = 4 << 20;

/// A stored message as pages and exports show it.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "StoredMessage")]
pub struct Row {
    pub video_id: VideoId,
    pub cursor: Cursor,
    #[serde(flatten)]
    pub message: Message,
    #[serde(skip_serializing_if = "is_false")]
    pub deleted: bool,
}

/// Where a page is. It runs forward if there is an `after`, and otherwise back.
#[derive(Clone, Copy, Debug)]
pub struct Seek {
    /// `None` for all rooms, one after the other in the order in which they were made.
    pub video: Option<VideoId>,
    pub after: Option<Position>,
    pub before: Option<Position>,
    pub limit: usize,
}

pub struct Page {
    /// Oldest first.
    pub rows: Vec<Row>,
    /// The `after` or `before` of the next page.
    pub next: Option<Position>,
}

/// What a page may still take.
#[derive(Clone, Copy)]
struct Allowance {
    rows: usize,
    bytes: usize,
    scanned: u64,
}

impl Allowance {
    fn is_spent(self) -> bool {
        self.rows == 0 || self.bytes == 0 || self.scanned == 0
    }
}

pub async fn page(store: &Store, seek: Seek, filter: Filter) -> Result<Page, Error> {
    let backwards = seek.after.is_none();
    let scanned = if filter.is_search() || seek.video.is_none() { SCANNED_FOR_SEARCH } else { SCANNED_FOR_PAGE };
    let mut left = Allowance { rows: seek.limit, bytes: PAGE_BYTES, scanned };
    let (filter, mut rows, mut next) = (Arc::new(filter), Vec::new(), None);

    let mut rooms = rooms_of(store, seek).await?;
    if backwards {
        rooms.reverse();
    }
    'rooms: for (video, mut cursors) in rooms {
        let mut is_narrowed = false;
        while !cursors.is_empty() {
            if left.is_spent() {
                let cursor = if backwards { cursors.end().saturating_add(1) } else { cursors.start() - 1 };
                next = Some(Position { video: seek.video.is_none().then_some(video), cursor });
                break 'rooms;
            }
            let (filter, wanted) = (filter.clone(), cursors.clone());
            let step = store.read(move |snapshot| {
                let wanted = if is_narrowed { wanted.clone() } else { narrow(snapshot, video, &wanted, &filter)? };
                step(snapshot, video, wanted, backwards, &filter, left)
            });
            let found;
            (found, cursors, left) = step.await?;
            rows.extend(found);
            is_narrowed = true;
        }
    }
    if backwards {
        rows.reverse();
    }
    if seek.video.is_none() {
        interleave_by_time(&mut rows);
    }
    Ok(Page { rows, next })
}

/// The rooms that a page may reach, oldest first, and the cursors wanted of each.
async fn rooms_of(store: &Store, seek: Seek) -> Result<Vec<(VideoId, RangeInclusive<Cursor>)>, Error> {
    let cursors = |video| {
        let here = |position: &Position| seek.video.is_some() || position.video == Some(video);
        let first = seek.after.filter(here).map_or(1, |after| after.cursor.saturating_add(1));
        (video, first..=seek.before.filter(here).map_or(Cursor::MAX, |before| before.cursor.saturating_sub(1)))
    };
    if let Some(video) = seek.video {
        stored_room(store, video).await?;
        return Ok(vec![cursors(video)]);
    }
    let directory = store.directory().await?;
    let place = |position: Position| match position.video {
        None if position.cursor == 0 => Some(0),
        video => directory.iter().position(|entry| Some(entry.video) == video),
    };
    let place = |position: Option<Position>| {
        let unknown =
            || Error::invalid("Across rooms, `after` and `before` take videoId:cursor of a stored room, or 0.");
        position.map(|position| place(position).ok_or_else(unknown)).transpose()
    };
    let (first, last) = (place(seek.after)?.unwrap_or(0), place(seek.before)?.unwrap_or(usize::MAX));
    let wanted = directory.iter().enumerate().filter(|(place, entry)| (first..=last).contains(place) && !entry.deleted);
    Ok(wanted.map(|(_, entry)| cursors(entry.video)).collect())
}

fn narrow(
    snapshot: &Snapshot,
    video: VideoId,
    wanted: &RangeInclusive<Cursor>,
    filter: &Filter,
) -> Result<RangeInclusive<Cursor>, StoreError> {
    let room = snapshot.room(video)?.unwrap_or_default();
    filter.narrow(snapshot, video, (room.removed + 1).max(*wanted.start())..=room.head.min(*wanted.end()))
}

/// Gives what it found, the cursors that it has not looked at, and what is left of the allowance.
fn step(
    snapshot: &Snapshot,
    video: VideoId,
    cursors: RangeInclusive<Cursor>,
    backwards: bool,
    filter: &Filter,
    mut left: Allowance,
) -> Result<(Vec<Row>, RangeInclusive<Cursor>, Allowance), StoreError> {
    let (mut rows, mut scanned, mut stopped_at) = (Vec::new(), 0, None);
    snapshot.scan_either_way(video, cursors.clone(), backwards, |cursor, record| {
        scanned += 1;
        if filter.matches(&record) {
            rows.push(Row { video_id: video, cursor, message: record.message()?, deleted: false });
            (left.rows, left.bytes) = (left.rows - 1, left.bytes.saturating_sub(record.len));
        }
        stopped_at = (left.is_spent() || scanned == SCANNED_IN_STEP).then_some(cursor);
        Ok(if stopped_at.is_some() { Break(()) } else { Continue(()) })
    })?;
    left.scanned = left.scanned.saturating_sub(scanned.max(COST_OF_ROOM));
    let rest = match stopped_at {
        Some(cursor) if backwards => *cursors.start()..=cursor - 1,
        Some(cursor) => cursor + 1..=*cursors.end(),
        None => RangeInclusive::new(1, 0),
    };
    Ok((rows, rest, left))
}

/// Each room's rows keep their order, in which timestamps may step back.
fn interleave_by_time(rows: &mut Vec<Row>) {
    let mut latest: Option<(VideoId, Timestamp)> = None;
    let mut timed: Vec<(Timestamp, Row)> = Vec::with_capacity(rows.len());
    for row in rows.drain(..) {
        let earlier = latest.filter(|(video, _)| *video == row.video_id).map(|(_, time)| time);
        let time = row.message.timestamp.max(earlier.unwrap_or_default());
        latest = Some((row.video_id, time));
        timed.push((time, row));
    }
    timed.sort_by_key(|(time, _)| *time);
    rows.extend(timed.into_iter().map(|(_, row)| row));
}
