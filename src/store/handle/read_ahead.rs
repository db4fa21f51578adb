//! Short reads, which take more than they need and keep it for the next.

use std::{ops::RangeInclusive, sync::Arc};

use super::{Priority, Store};
use crate::{
    model::{Cursor, VideoId},
    store::{Order, Run, Segment, Sequence, StoreError},
};

const MESSAGES_READ_AHEAD: u64 = 512;
const RUNS_READ_AHEAD: usize = 512;

impl Store {
    /// If the cursors are few, a segment that has them all.
    pub(super) async fn messages_ahead(
        &self,
        video: VideoId,
        cursors: &RangeInclusive<Cursor>,
    ) -> Result<Option<Arc<Segment>>, StoreError> {
        let first = *cursors.start();
        let ahead = first..=first.saturating_add(MESSAGES_READ_AHEAD - 1);
        if !ahead.contains(cursors.end()) {
            return Ok(None);
        }
        let read_ahead = &self.shared.publisher.read_ahead;
        let version = read_ahead.version(video);
        if read_ahead.messages(version, cursors).is_none() {
            let segment = self.read_segment(video, ahead, Order::OldestFirst, MESSAGES_READ_AHEAD as usize).await?;
            // The gap for a damaged block stands at the end of what was asked for, so it suits no other read.
            if !self.shared.readers.health.borrow().is_damaged {
                read_ahead.keep_messages(version, first, segment);
            }
        }
        Ok(read_ahead.messages(version, cursors))
    }

    pub(super) async fn runs_ahead(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError> {
        let read_ahead = &self.shared.publisher.read_ahead;
        let version = read_ahead.version(video);
        if let Some(runs) = read_ahead.runs(version, from, most) {
            return Ok(runs);
        }
        let asked = most.saturating_add(RUNS_READ_AHEAD);
        let mut runs = self.read(Priority::Interactive, move |snapshot| snapshot.runs(video, from, asked)).await?;
        read_ahead.keep_runs(version, from, runs.clone(), runs.len() < asked);
        runs.truncate(most);
        Ok(runs)
    }
}
