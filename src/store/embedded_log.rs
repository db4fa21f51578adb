//! The embedded store as a [`Log`].

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use tokio::sync::{mpsc, oneshot, watch};

use super::{
    Append, Change, Directory, Edit, Health, Log, Order, Receipt, RoomRecord, RowChange, Segment, Store, StoreError,
    Urgency, log::Committed,
};
use crate::model::{Cursor, VideoId};

const REMOVED_IN_STEP: u64 = 10_000;

#[async_trait]
impl Log for Store {
    fn epoch(&self) -> &str {
        &self.0.epoch
    }

    fn health(&self) -> watch::Receiver<Health> {
        self.0.health.clone()
    }

    fn commits(&self) -> mpsc::UnboundedReceiver<Arc<Committed>> {
        let (feed, commits) = mpsc::unbounded_channel();
        self.0.feeds.lock().push(feed);
        commits
    }

    fn submit(&self, change: Change, urgency: Urgency) -> Receipt {
        let (reply, receipt) = oneshot::channel();
        let (video, feeds) = (change.video, self.0.feeds.clone());
        self.append(Append::from(change), urgency, move |outcome| {
            let outcome = outcome.map(|applied| {
                let (messages, room) = applied.into_parts();
                let committed = Arc::new(Committed { video, messages, room: room.clone() });
                feeds.lock().retain(|feed| feed.send(committed.clone()).is_ok());
                room
            });
            let _ = reply.send(outcome);
        });
        receipt
    }

    fn hurry(&self) {
        Store::hurry(self);
    }

    async fn delete_room(&self, video: VideoId) -> Result<(), StoreError> {
        let log: &dyn Log = self;
        let mut room = self.room(video).await?;
        while room.removed < room.head {
            room = log.commit(Change::removing(video, room.removed + REMOVED_IN_STEP)).await?;
        }
        log.commit(Change::editing(video, Edit::Deleted)).await.map(drop)
    }

    async fn change_rows(&self, changes: Vec<RowChange>) -> Result<(), StoreError> {
        self.write(move |transaction| changes.iter().try_for_each(|change| transaction.change_row(change))).await
    }

    async fn room(&self, video: VideoId) -> Result<RoomRecord, StoreError> {
        self.read(move |snapshot| Ok(snapshot.room(video)?.unwrap_or_else(RoomRecord::absent))).await
    }

    async fn directory(&self) -> Result<Directory, StoreError> {
        Store::directory(self).await
    }

    async fn segment(
        &self,
        video: VideoId,
        cursors: RangeInclusive<Cursor>,
        order: Order,
        most: usize,
    ) -> Result<Segment, StoreError> {
        self.read(move |snapshot| snapshot.segment(video, cursors.clone(), order, most)).await
    }

    async fn encoded_row(&self, kind: &'static str, name: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let name = name.to_owned();
        self.read(move |snapshot| snapshot.encoded_row(kind, &name)).await
    }

    async fn encoded_rows(&self, kind: &'static str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.read(move |snapshot| snapshot.encoded_rows(kind)).await
    }
}
