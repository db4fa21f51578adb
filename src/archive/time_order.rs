//! Reads a room in the order of its timestamps, in which recovered messages stand where they were said. A first pass
//! picks a page from the blocks' times alone, and a second reads only those messages.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    row::{Row, rows_of},
    steps::step,
};
use crate::{
    model::{Cursor, Error, Timestamp, VideoId},
    store::{Filter, Log, Minute, Order, RoomRecord, ScanLimits, Store, block::Selection},
};

/// How far the figures of minutes are asked where a page will end.
const MINUTES_AHEAD: u64 = 720;

/// A message's place: its time in milliseconds, and its cursor.
type Key = (u64, Cursor);

pub struct RoomPage {
    /// In the order that was asked for.
    pub rows: Vec<Row>,
    pub scanned: u64,
    pub bytes: usize,
    pub has_more: bool,
}

/// The messages that come next from the one with the cursor `from`, or else from one end of the room.
pub async fn read(
    store: &Store,
    video: VideoId,
    from: Option<Cursor>,
    order: Order,
    filter: &Filter,
    limits: ScanLimits,
) -> Result<RoomPage, Error> {
    let room = store.room(video).await?;
    let from = match from {
        Some(cursor) => Some(key_of(store, video, &room, cursor).await?),
        None => None,
    };
    let filter = Arc::new(near(store, video, &room, from, order, filter, limits.messages).await?);
    let mut unread = store.narrow(video, room.removed + 1..=room.head, &filter).await?;
    let scanned = unread.clone().size_hint().0 as u64;

    // One more than is wanted tells whether there are more.
    let most = limits.messages + 1;
    let mut keys = Vec::new();
    while !unread.is_empty() {
        let pick = move |selection: &Selection| {
            let times = if selection.rows().is_empty() { Vec::new() } else { selection.times()? };
            let keys = selection.rows().iter().map(|row| (times[*row], selection.cursor(*row)));
            Ok(first_of(keys.collect(), from, order, most))
        };
        let read = store.summarize(video, unread, filter.clone(), pick).await?;
        unread = read.rest;
        keys.extend(read.blocks.into_iter().filter_map(|block| block.value).flatten());
        keys = first_of(keys, from, order, most);
    }

    let mut count = keys.len().min(limits.messages);
    loop {
        if let Some((mut rows, bytes)) = rows_at(store, video, &keys[..count], &filter, limits.bytes).await? {
            rows.sort_by_key(|row| (row.message.timestamp, row.cursor));
            if order == Order::NewestFirst {
                rows.reverse();
            }
            return Ok(RoomPage { rows, scanned, bytes, has_more: count < keys.len() });
        }
        count /= 2;
    }
}

/// A cursor that has no message stands before all that are stored, or after them.
async fn key_of(store: &Store, video: VideoId, room: &RoomRecord, cursor: Cursor) -> Result<Key, Error> {
    if cursor <= room.removed {
        return Ok((0, 0));
    }
    let segment = store.segment(video, cursor..=Cursor::MAX, Order::OldestFirst, 1).await?;
    let record = segment.records().next().transpose()?;
    Ok((record.map_or(u64::MAX, |(_, record)| record.timestamp.millis()), cursor))
}

/// The filter, limited to the times in which the page must lie.
async fn near(
    store: &Store,
    video: VideoId,
    room: &RoomRecord,
    from: Option<Key>,
    order: Order,
    filter: &Filter,
    count: usize,
) -> Result<Filter, Error> {
    let from = from.map(|(time, _)| time).filter(|time| (1..u64::MAX).contains(time));
    let mut near = filter.clone();
    match order {
        Order::OldestFirst => near.since = near.since.max(from.and_then(Timestamp::from_millis)),
        Order::NewestFirst => {
            near.until = from.and_then(|time| Timestamp::from_millis(time + 1)).into_iter().chain(near.until).min();
        }
    }
    // Minutes count every message, so they tell nothing of where those of a filter are.
    if !filter.takes_all() {
        return Ok(near);
    }
    let end = if order == Order::OldestFirst { room.first_message_at } else { room.last_message_at };
    let Some(first) = from.and_then(Timestamp::from_millis).or(end).map(Minute::of) else { return Ok(near) };
    let ahead = match order {
        Order::OldestFirst => first + 1..=first + MINUTES_AHEAD,
        Order::NewestFirst => first.saturating_sub(MINUTES_AHEAD)..=first.saturating_sub(1),
    };
    let mut minutes = store.minutes(video, ahead, MINUTES_AHEAD as usize).await?;
    if order == Order::NewestFirst {
        minutes.reverse();
    }
    let mut held = 0;
    let last = minutes.iter().find(|(_, minute)| {
        // Retention leaves the figures of a minute of which it has taken a part.
        held += if minute.first > room.removed { minute.figures.messages } else { 0 };
        held > count as u64
    });
    match (last, order) {
        (Some((last, _)), Order::OldestFirst) => near.until = Timestamp::from_millis((last + 1) * Minute::MILLIS),
        (Some((last, _)), Order::NewestFirst) => near.since = Timestamp::from_millis(last * Minute::MILLIS),
        (None, _) => {}
    }
    Ok(near)
}

fn first_of(mut keys: Vec<Key>, from: Option<Key>, order: Order, most: usize) -> Vec<Key> {
    let compare = |one: &Key, other: &Key| if order == Order::OldestFirst { one.cmp(other) } else { other.cmp(one) };
    keys.retain(|key| from.is_none_or(|from| compare(&from, key).is_lt()));
    keys.sort_by(compare);
    keys.truncate(most);
    keys
}

/// With their size. `None` if there are several, and they have more than `most_bytes`.
async fn rows_at(
    store: &Store,
    video: VideoId,
    keys: &[Key],
    filter: &Filter,
    most_bytes: usize,
) -> Result<Option<(Vec<Row>, usize)>, Error> {
    let mut unread: BTreeSet<Cursor> = keys.iter().map(|(_, cursor)| *cursor).collect();
    let times = keys.iter().map(|(time, _)| *time);
    let mut filter = filter.clone();
    filter.since = times.clone().min().and_then(Timestamp::from_millis);
    filter.until = times.max().and_then(|time| Timestamp::from_millis(time + 1));
    let filter = Arc::new(filter);

    let mut rows = Vec::new();
    let mut bytes = 0;
    while let (Some(&first), Some(&last)) = (unread.first(), unread.last()) {
        let found = step(store, video, &(first..=last), &filter).await?;
        let sizes = found.segment.encoded().filter(|(cursor, _)| unread.contains(cursor));
        bytes += sizes.map(|(_, record)| record.len()).sum::<usize>();
        if bytes > most_bytes && keys.len() > 1 {
            return Ok(None);
        }
        rows.extend(rows_of(video, &found.segment)?.into_iter().filter(|row| unread.contains(&row.cursor)));
        unread.retain(|cursor| found.rest.contains(cursor));
    }
    Ok(Some((rows, bytes)))
}
