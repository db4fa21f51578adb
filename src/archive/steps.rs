//! The steps in which an export reads a room, so that it holds little and viewers read in between.

use std::{ops::RangeInclusive, sync::Arc};

use crate::{
    model::{Cursor, Error, ErrorCode, VideoId},
    store::{Filter, Found, Order, Priority, ScanLimits, Store},
};

pub const SCANNED_IN_STEP: u64 = 131_072;
pub const STEP_BYTES: usize = 128 << 10;

/// The first messages of `cursors` that pass the filter.
pub async fn step(
    store: &Store,
    video: VideoId,
    cursors: &RangeInclusive<Cursor>,
    filter: &Arc<Filter>,
) -> Result<Found, Error> {
    let limits = ScanLimits { messages: usize::MAX, bytes: STEP_BYTES, scanned: SCANNED_IN_STEP };
    Ok(store.scan(video, cursors.clone(), Order::OldestFirst, filter.clone(), limits, Priority::Bulk).await?)
}

/// The same, for messages that go into the file: it fails if some of them are no longer there.
pub async fn whole_step(
    store: &Store,
    video: VideoId,
    cursors: &RangeInclusive<Cursor>,
    filter: &Arc<Filter>,
) -> Result<Found, Error> {
    let found = step(store, video, cursors, filter).await?;
    if found.segment.removed >= *cursors.start() {
        return Err(Error::new(ErrorCode::NotFound, "Messages were removed while they were exported. Export again."));
    }
    Ok(found)
}
