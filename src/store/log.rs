//! What recording and serving need of a store: typed changes in, named reads out, and a feed of commits.

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    Change, Directory, Erasures, Filter, Health, JsonSegment, Lease, Overview, RoomRecord, Row, RowChange, Run,
    Segment, Sequence, StoreError, Urgency, rows::decode_row,
};
use crate::model::{Cursor, Message, VideoId};

const USUAL_JSON_BYTES: usize = 400;

/// A change that is on the disk.
#[derive(Debug)]
pub struct Committed {
    pub video: VideoId,
    /// Those that were stored. Their cursors are consecutive, and the last is the room's head.
    pub messages: Vec<Message>,
    pub room: RoomRecord,
    /// `None` if the change took no sequence number.
    pub run: Option<Run>,
    /// Earlier messages of the room have changed, so no copy of them may be served any more.
    pub is_rewritten: bool,
}

/// Gives the room as a change left it, once that is durable and in the feed of commits.
pub type Receipt = oneshot::Receiver<Result<RoomRecord, StoreError>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

#[async_trait]
pub trait Log: Send + Sync + 'static {
    /// Tells this store from any other, a restored backup of it included.
    fn epoch(&self) -> &str;

    fn health(&self) -> watch::Receiver<Health>;

    /// Every change to a room from now on, in the order in which they were stored.
    fn commits(&self) -> mpsc::UnboundedReceiver<Arc<Committed>>;

    /// Marked as changed whenever any server has changed rows of that kind, once they can be read.
    fn row_changes(&self, kind: &'static str) -> watch::Receiver<()>;

    /// Returns once the feeds hold all that any server had stored when it was called.
    async fn catch_up(&self) -> Result<(), StoreError> {
        Ok(())
    }

    /// The same log, whose writes fail with [`StoreError::Fenced`] once the lease has another holder. `None` if it
    /// knows no leases.
    fn fenced(&self, _lease: Lease) -> Option<Arc<dyn Log>> {
        None
    }

    /// Queues a change. It waits out faults of the disk, in order, whatever becomes of the receipt.
    fn submit(&self, change: Change, urgency: Urgency) -> Receipt;

    /// Someone now waits for what was queued lazily.
    fn hurry(&self);

    /// Removes a room and its messages. Nothing may append to it meanwhile.
    async fn delete_room(&self, video: VideoId) -> Result<(), StoreError>;

    /// Changes rows in one durable commit, after all that is queued. It fails at once while the disk does.
    async fn change_rows(&self, changes: Vec<RowChange>) -> Result<(), StoreError>;

    /// Changes a row with the next commit, or when the store closes, and causes no commit itself. It replaces a change
    /// to that row which still waits, and is dropped if the disk fails.
    fn defer_row(&self, change: RowChange);

    /// [`RoomRecord::absent`] if the store has never held it.
    async fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError>;

    async fn directory(&self) -> Result<Directory, StoreError>;

    async fn overview(&self) -> Result<Overview, StoreError>;

    /// A room's first `most` runs from this number on. It may lack those that the feed of commits has yet to bring.
    async fn runs(&self, video: VideoId, from: Sequence, most: usize) -> Result<Vec<Run>, StoreError>;

    /// A room's first run that reaches the cursor.
    async fn run_of(&self, video: VideoId, cursor: Cursor) -> Result<Option<Run>, StoreError>;

    /// The messages at one end of `cursors`: at most `most`, and fewer if they are large or not stored together.
    /// It is empty only if the room holds none of those cursors.
    async fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError>;

    /// The oldest messages of `cursors` that the filter matches, as about `bytes` of JSON or less. The cursors must
    /// not go beyond the room's head.
    async fn json_segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        filter: Filter,
        bytes: usize,
    ) -> Result<JsonSegment, StoreError> {
        let segment =
            self.segment(video, cursors.clone(), Order::OldestFirst, bytes.div_ceil(USUAL_JSON_BYTES)).await?;
        segment.json(&segment.cursors().unwrap_or(cursors), &filter, bytes)
    }

    async fn encoded_row(&self, kind: &'static str, name: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// In the order of their names.
    async fn encoded_rows(&self, kind: &'static str) -> Result<Vec<(String, Vec<u8>)>, StoreError>;
}

impl dyn Log {
    pub async fn row<R: Row>(&self, name: &str) -> Result<Option<R>, StoreError> {
        self.encoded_row(R::KIND, name).await?.as_deref().map(decode_row).transpose()
    }

    pub async fn erasures(&self) -> Result<Erasures, StoreError> {
        Ok(self.row(Erasures::NAME).await?.unwrap_or_default())
    }

    pub async fn rows<R: Row>(&self) -> Result<Vec<(String, R)>, StoreError> {
        self.encoded_rows(R::KIND).await?.into_iter().map(|(name, row)| Ok((name, decode_row(&row)?))).collect()
    }

    /// Stores a change before it returns, or says why the disk does not take it.
    pub async fn commit(&self, change: Change) -> Result<RoomRecord, StoreError> {
        let commit = async { self.submit(change, Urgency::Now).await.unwrap_or(Err(StoreError::Closed)) };
        self.unless_failing(commit).await?
    }

    /// Gives up on `wait` while writes fail, and does not begin it if they fail already.
    pub async fn unless_failing<T>(&self, wait: impl Future<Output = T>) -> Result<T, StoreError> {
        let mut health = self.health();
        let fault = async { health.wait_for(|health| health.fault.is_some()).await.ok()?.fault.clone() };
        tokio::select! {
            biased;
            Some(fault) = fault => Err(fault),
            outcome = wait => Ok(outcome),
        }
    }

    /// The cursor before the last `count` messages up to `last`. They are counted, since cursors can leap.
    pub async fn cursor_before(
        &self,
        video: VideoId,
        mut last: Cursor,
        mut count: usize,
    ) -> Result<Cursor, StoreError> {
        while count > 0 {
            let segment = self.segment(video, 0..=last, Order::NewestFirst, count).await?;
            let Some(read) = segment.cursors() else { break };
            last = read.start().saturating_sub(1);
            count = count.saturating_sub(segment.records().count());
        }
        Ok(last)
    }

    /// Hands every message of `cursors` to `visit`, oldest first.
    pub async fn for_each(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        mut visit: impl FnMut(super::Record) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut first = *cursors.start();
        loop {
            let segment = self.segment(video, first..=*cursors.end(), Order::OldestFirst, 2048).await?;
            let Some(read) = segment.cursors() else { return Ok(()) };
            for entry in segment.records() {
                visit(entry?.1)?;
            }
            first = read.end() + 1;
        }
    }
}
