//! Tells a room that has no record from one whose record is hidden by damage. redb verifies no key.

use std::cmp::Ordering;

use crate::{
    model::Cursor,
    store::{
        Order, StoreError,
        tables::{
            envelope::Envelope,
            schema::{BLOCKS, OLD_ROWS, ROOMS, TAIL},
            table::{ReadTables, VideoKey},
        },
    },
};

pub fn confirm_absent(tables: &dyn ReadTables, video: VideoKey) -> Result<(), StoreError> {
    match is_hidden(tables, video)? || has_messages(tables, video)? {
        true => Err(StoreError::damaged(format!("{}: the room's record cannot be found", video.escape_ascii()))),
        false => Ok(()),
    }
}

fn is_hidden(tables: &dyn ReadTables, video: VideoKey) -> Result<bool, StoreError> {
    // A search that a damaged key has misled ends beside that key, or on the wrong side of a sound one.
    let mut is_misled = false;
    let before = ROOMS.range_in(tables, ..video, Order::NewestFirst)?.next();
    let after = ROOMS.range(tables, video..)?.next();
    for (entry, side) in [(before, Ordering::Less), (after, Ordering::Greater)] {
        if let Some(entry) = entry.transpose()? {
            is_misled |= entry.key().cmp(&video) != side || entry.value().is_err();
        }
    }
    if is_misled {
        for entry in ROOMS.range(tables, ..)? {
            if Envelope::decode(&entry?.bytes).is_ok_and(|(envelope, _)| envelope.key == video) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn has_messages(tables: &dyn ReadTables, video: VideoKey) -> Result<bool, StoreError> {
    let cursors = (video, 0)..=(video, Cursor::MAX);
    Ok(OLD_ROWS.range(tables, cursors.clone())?.next().transpose()?.is_some()
        || BLOCKS.range(tables, (video, 0, 0)..=(video, Cursor::MAX, u16::MAX))?.next().transpose()?.is_some()
        || TAIL.range(tables, cursors)?.next().transpose()?.is_some())
}
