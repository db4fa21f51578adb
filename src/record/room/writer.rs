//! A room's changes on their way to the disk, and its record as the last of them left it.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::{
    model::VideoId,
    store::{Change, Log, Receipt, RoomRecord, StoreError, Urgency},
};

/// The size and receipt of each change, in order.
pub type Receipts = mpsc::UnboundedReceiver<(usize, Receipt)>;

pub struct Writer {
    video: VideoId,
    log: Arc<dyn Log>,
    record: watch::Sender<RoomRecord>,
    pending: watch::Sender<Pending>,
    receipts: mpsc::UnboundedSender<(usize, Receipt)>,
}

#[derive(Default)]
struct Pending {
    bytes: usize,
    lost: Option<StoreError>,
}

impl Writer {
    /// Nothing settles unless the receipts are being collected.
    pub fn new(video: VideoId, log: Arc<dyn Log>) -> (Self, Receipts) {
        let (receipts, to_collect) = mpsc::unbounded_channel();
        let record = watch::Sender::new(RoomRecord::absent());
        (Self { video, log, record, pending: watch::Sender::default(), receipts }, to_collect)
    }

    /// `stored` hears how many messages each change added.
    pub async fn collect(&self, mut receipts: Receipts, stored: impl Fn(u64)) {
        while let Some((bytes, receipt)) = receipts.recv().await {
            let outcome = receipt.await.unwrap_or(Err(StoreError::Closed));
            let lost = outcome.map(|record| stored(self.replace(record))).err();
            self.pending.send_modify(|pending| {
                pending.bytes -= bytes;
                pending.lost = pending.lost.take().or(lost);
            });
        }
    }

    /// Gives how far the head has moved, but for its leap after a restore.
    fn replace(&self, record: RoomRecord) -> u64 {
        let head = record.head;
        let held = record.totals.messages;
        let before = self.record.send_replace(record);
        let moved = head.saturating_sub(before.head);
        if moved > held { held.saturating_sub(before.totals.messages) } else { moved }
    }

    /// It must not be held across an `await`.
    pub fn record(&self) -> watch::Ref<'_, RoomRecord> {
        self.record.borrow()
    }

    pub fn watch_record(&self) -> watch::Receiver<RoomRecord> {
        self.record.subscribe()
    }

    /// Retention changes a room without its task. No change may be pending.
    pub async fn reload(&self) -> Result<RoomRecord, StoreError> {
        let record = self.log.room(self.video).await?;
        self.replace(record.clone());
        Ok(record)
    }

    pub fn submit(&self, change: Change, urgency: Urgency) {
        let bytes = change.size();
        self.pending.send_modify(|pending| pending.bytes += bytes);
        let _ = self.receipts.send((bytes, self.log.submit(change, urgency)));
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.borrow().bytes
    }

    pub fn hurry(&self) {
        if self.pending_bytes() > 0 {
            self.log.hurry();
        }
    }

    /// Waits until every change so far is stored or lost.
    pub async fn settle(&self) {
        self.hurry();
        let _ = self.pending.subscribe().wait_for(|pending| pending.bytes == 0).await;
    }

    /// As `settle`, but it does not wait out a fault of the disk, and fails if a change was lost.
    pub async fn flush(&self) -> Result<(), StoreError> {
        self.log.unless_failing(self.settle()).await?;
        self.take_loss().map_or(Ok(()), Err)
    }

    /// The error of a change that the store could not take, once.
    pub fn take_loss(&self) -> Option<StoreError> {
        let mut lost = None;
        self.pending.send_if_modified(|pending| {
            lost = pending.lost.take();
            false
        });
        lost
    }
}
