//! Pages of history, and search. Each is a bounded range scan, made in steps so that viewers read in between.

use std::{ops::RangeInclusive, sync::Arc};

use schemars::JsonSchema;
use serde::Serialize;

use super::rooms::stored_room;
use crate::{
    model::{Cursor, Error, Message, Position, Timestamp, VideoId, is_false},
    store::{Filter, Log, Order, Priority, ScanLimits, Segment, Store, StoreError},
};

/// How many messages one request looks at.
const SCANNED_FOR_PAGE: u64 = 50_000;
const SCANNED_FOR_SEARCH: u64 = 1_000_000;
/// The first step is enough for a plain page. The others wait their turn among long scans.
const SCANNED_IN_FIRST_STEP: u64 = 8192;
pub(super) const SCANNED_IN_STEP: u64 = 131_072;
/// It reads only each block's list of authors, so this takes about as long.
const SCANNED_IN_STEP_BY_AUTHOR: u64 = 8 * SCANNED_IN_STEP;
/// Starting on a room costs about as much as looking at this many messages.
const COST_OF_ROOM: u64 = 200;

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
    /// Of stored messages. The page ends with the one that reaches it.
    pub bytes: usize,
}

pub struct Page {
    /// Oldest first.
    pub rows: Vec<Row>,
    /// The `after` or `before` of the next page.
    pub next: Option<Position>,
}

pub async fn page(store: &Store, seek: Seek, filter: Filter) -> Result<Page, Error> {
    let backwards = seek.after.is_none();
    let order = if backwards { Order::NewestFirst } else { Order::OldestFirst };
    let scanned = if filter.is_search() || seek.video.is_none() { SCANNED_FOR_SEARCH } else { SCANNED_FOR_PAGE };
    let mut left = ScanLimits { messages: seek.limit, bytes: seek.bytes, scanned };
    let filter = Arc::new(filter);
    let mut rows = Vec::new();
    let mut next = None;

    let mut rooms = rooms_of(store, seek).await?;
    if backwards {
        rooms.reverse();
    }
    for (video, cursors) in rooms {
        let mut cursors = if left.is_spent() { cursors } else { store.narrow(video, cursors, &filter).await? };
        while !cursors.is_empty() && !left.is_spent() {
            let (priority, step) = match scanned - left.scanned {
                0 => (Priority::Interactive, SCANNED_IN_FIRST_STEP),
                _ if filter.is_by_author() => (Priority::Bulk, SCANNED_IN_STEP_BY_AUTHOR),
                _ => (Priority::Bulk, SCANNED_IN_STEP),
            };
            let limits = ScanLimits { scanned: left.scanned.min(step), ..left };
            let mut found = store.scan(video, cursors, order, filter.clone(), limits, priority).await?;
            found.scanned = found.scanned.max(COST_OF_ROOM);
            left = left.less(&found);
            rows.extend(rows_of(video, &found.segment)?);
            cursors = found.rest;
        }
        if !cursors.is_empty() {
            let cursor = if backwards { cursors.end().saturating_add(1) } else { cursors.start() - 1 };
            next = Some(Position { video: seek.video.is_none().then_some(video), cursor });
            break;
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

pub(super) fn rows_of(video: VideoId, segment: &Segment) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::with_capacity(segment.len());
    for record in segment.records() {
        let (cursor, record) = record?;
        rows.push(Row { video_id: video, cursor, message: record.message()?, deleted: segment.is_deleted(cursor) });
    }
    Ok(rows)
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
