//! Pages of history, and search. Each is a bounded range scan, made in steps so that viewers read in between.

use std::sync::Arc;

use super::{
    row::{Row, rows_of},
    scope::{AsOf, Scope, Visibility, visible_room},
    steps::SCANNED_IN_STEP,
    time_order,
};
use crate::{
    model::{Cursor, Error, Position, Timestamp, VideoId},
    store::{Filter, Log, Order, Priority, ScanLimits, Store, Stretch},
};

/// How many messages one request looks at.
const SCANNED_FOR_PAGE: u64 = 50_000;
const SCANNED_FOR_SEARCH: u64 = 1_000_000;
/// The first step is enough for a plain page. The others wait their turn among long scans.
const SCANNED_IN_FIRST_STEP: u64 = 8192;
/// It reads only each block's list of authors, so this takes about as long.
const SCANNED_IN_STEP_BY_AUTHOR: u64 = 8 * SCANNED_IN_STEP;
/// Starting on a room costs about as much as looking at this many messages.
const COST_OF_ROOM: u64 = 200;

#[derive(Clone, Copy, Debug)]
pub enum Rooms {
    One(VideoId, Visibility),
    /// One after the other, in the order in which they took place.
    Many(Scope),
}

/// Where a page is. It runs forward if there is an `after`, and otherwise back.
#[derive(Clone, Copy, Debug)]
pub struct Seek {
    pub rooms: Rooms,
    pub after: Option<Position>,
    pub before: Option<Position>,
    /// The order of many rooms, if an earlier page has settled it.
    pub as_of: Option<AsOf>,
    pub limit: usize,
    /// Of stored messages. The page ends with the one that reaches it.
    pub bytes: usize,
}

pub struct Page {
    /// Oldest first.
    pub rows: Vec<Row>,
    /// The `after` or `before` of the next page.
    pub next: Option<Position>,
    /// `None` for one room.
    pub as_of: Option<AsOf>,
}

pub async fn page(store: &Store, seek: Seek, filter: Filter) -> Result<Page, Error> {
    let backwards = seek.after.is_none();
    let order = if backwards { Order::NewestFirst } else { Order::OldestFirst };
    let crosses_rooms = matches!(seek.rooms, Rooms::Many(_));
    let scanned = if filter.is_search() || crosses_rooms { SCANNED_FOR_SEARCH } else { SCANNED_FOR_PAGE };
    let mut left = ScanLimits { messages: seek.limit, bytes: seek.bytes, scanned };
    let filter = Arc::new(filter);
    let mut rows = Vec::new();
    let mut next = None;

    let (mut rooms, as_of) = rooms_of(store, seek).await?;
    if backwards {
        rooms.reverse();
    }
    for (place, Stretch { video, cursors }) in rooms.iter().cloned().enumerate() {
        let store = store.followed_by(&rooms[place + 1..]);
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
            next = Some(Position { video: crosses_rooms.then_some(video), cursor });
            break;
        }
    }
    if backwards {
        rows.reverse();
    }
    if crosses_rooms {
        interleave_by_time(&mut rows);
    }
    Ok(Page { rows, next, as_of })
}

/// The same, with each room in the order of its timestamps. A position stands for its message's place in that order.
pub async fn page_by_time(store: &Store, seek: Seek, filter: Filter) -> Result<Page, Error> {
    if seek.after.is_some() && seek.before.is_some() {
        return Err(Error::invalid("With `order=time`, give `after` or `before`, and end with `since` or `until`."));
    }
    let backwards = seek.after.is_none();
    let order = if backwards { Order::NewestFirst } else { Order::OldestFirst };
    let crosses_rooms = matches!(seek.rooms, Rooms::Many(_));
    let mut left = ScanLimits { messages: seek.limit, bytes: seek.bytes, scanned: SCANNED_FOR_SEARCH };
    let mut rows = Vec::new();
    let mut next = None;

    let (mut rooms, as_of) = rooms_of(store, seek).await?;
    if backwards {
        rooms.reverse();
    }
    for (place, &Stretch { video, .. }) in rooms.iter().enumerate() {
        let store = &store.followed_by(&rooms[place + 1..]);
        let at = |cursor| Position { video: crosses_rooms.then_some(video), cursor };
        if left.is_spent() {
            next = Some(at(if backwards { Cursor::MAX } else { 0 }));
            break;
        }
        let from = seek.after.or(seek.before).filter(|from| !crosses_rooms || from.video == Some(video));
        let read = time_order::read(store, video, from.map(|from| from.cursor), order, &filter, left).await?;
        left.messages -= read.rows.len();
        left.bytes = left.bytes.saturating_sub(read.bytes);
        left.scanned = left.scanned.saturating_sub(read.scanned.max(COST_OF_ROOM));
        next = read.rows.last().filter(|_| read.has_more).map(|last| at(last.cursor));
        rows.extend(read.rows);
        if next.is_some() {
            break;
        }
    }
    if backwards {
        rows.reverse();
    }
    Ok(Page { rows, next, as_of })
}

/// The rooms that a page may reach, oldest first, and the cursors wanted of each.
async fn rooms_of(store: &Store, seek: Seek) -> Result<(Vec<Stretch>, Option<AsOf>), Error> {
    let cursors = |video| {
        let here = |position: &Position| matches!(seek.rooms, Rooms::One(..)) || position.video == Some(video);
        let first = seek.after.filter(here).map_or(1, |after| after.cursor.saturating_add(1));
        let last = seek.before.filter(here).map_or(Cursor::MAX, |before| before.cursor.saturating_sub(1));
        Stretch { video, cursors: first..=last }
    };
    let scope = match seek.rooms {
        Rooms::One(video, visibility) => {
            return visible_room(store, video, visibility).await.map(|_| (vec![cursors(video)], None));
        }
        Rooms::Many(scope) => scope,
    };
    let directory = store.directory().await?;
    let as_of = seek.as_of.unwrap_or_else(|| AsOf::now(&directory));
    // `None`, which sorts before every room, for the position 0.
    let rank_at = |position: Position| {
        let rank = match position.video {
            None => (position.cursor == 0).then_some(None),
            Some(video) => as_of.rank_of(&directory, video).map(Some),
        };
        rank.ok_or_else(|| {
            Error::invalid("Across rooms, `after` and `before` take videoId:cursor of a stored room, or 0.")
        })
    };
    let first = seek.after.map(rank_at).transpose()?.flatten();
    let last = seek.before.map(rank_at).transpose()?;
    let mut rooms = scope.rooms(&directory, as_of);
    rooms.retain(|entry| first <= Some(as_of.rank(entry)) && last.is_none_or(|last| Some(as_of.rank(entry)) <= last));
    Ok((rooms.iter().map(|entry| cursors(entry.video)).collect(), Some(as_of)))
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
