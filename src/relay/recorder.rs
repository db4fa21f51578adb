//! What every kind of poller needs: to store what it read, to wait for disk space, and to sit out YouTube's faults.

use std::{ops::ControlFlow::Continue, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};

use super::{Room, Settings};
use crate::{
    model::{Backoff, Error, ErrorCode, Message, RoomState},
    record::{Dedup, dedup::MEMORY},
    store::{Append, Health, RoomRecord, Urgency},
    youtube::{Fault, Priority, Video},
};

/// A poller waits for the disk once this much of its room is not stored yet.
const MOST_PENDING: usize = 2 << 20;
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub struct Recorder {
    pub room: Arc<Room>,
    pub dedup: Dedup,
    pub settings: Settings,
    pub backoff: Backoff,
    failing_since: Option<Instant>,
}

impl Recorder {
    /// The caller holds the room's turn.
    pub fn new(room: Arc<Room>, settings: Settings) -> Self {
        let backoff = Backoff::new(settings.poll_interval, LONGEST_BACKOFF);
        Self { room, dedup: Dedup::default(), settings, backoff, failing_since: None }
    }

    /// Rebuilds the dedup from the log: all that the saved token may bring again, and the tail. They are apart only
    /// after a large import.
    pub async fn recall(&mut self) -> Result<(), Error> {
        let (video, RoomRecord { head, token_after, .. }) = (self.room.video(), self.room.feed().record.clone());
        let around_token = token_after.saturating_sub(MEMORY as u64) + 1..=token_after + 10 * MEMORY as u64;
        let tail = head.saturating_sub(MEMORY as u64).max(*around_token.end()) + 1..=head;
        let read = self.room.store().read(move |snapshot| {
            let mut dedup = Dedup::default();
            for cursors in [&around_token, &tail] {
                snapshot.scan(video, cursors.clone(), |_, stored| {
                    dedup.remember(&stored.message()?);
                    Ok(Continue(()))
                })?;
            }
            Ok(dedup)
        });
        self.dedup = read.await?;
        Ok(())
    }

    pub fn is_followed(&self) -> bool {
        self.room.demand().follows > 0
    }

    /// `usual`, unless the room is followed and live.
    pub fn priority(&self, usual: Priority) -> Priority {
        if self.is_followed() { Priority::Followed } else { usual }
    }

    pub fn store(&self, messages: Vec<Message>, edit: impl Fn(&mut RoomRecord) + Send + 'static) {
        let demand = self.room.demand();
        let append = Append::new(self.room.video(), messages, move |record| {
            record.ever_followed |= demand.follows > 0;
            edit(record);
        });
        self.room.append(append, if demand.viewers > 0 { Urgency::Soon } else { Urgency::Lazy });
    }

    /// Stores a title or channel that has changed.
    pub fn describe(&self, video: &Video) {
        let (video, mut described) = (video.clone(), self.room.feed().record.clone());
        describe(&mut described, &video);
        if described != self.room.feed().record {
            self.store(Vec::new(), move |record| describe(record, &video));
        }
    }

    /// Fails, and leaves a `gap`, if the store could not take a batch.
    pub(super) fn announce_loss(&mut self) -> Result<(), Error> {
        let Some(error) = self.room.take_loss() else { return Ok(()) };
        let gap = self.dedup.gap(&[], crate::model::Timestamp::now());
        self.store(gap.into_iter().collect(), |_| {});
        Err(error.into())
    }

    /// Waits until more can be stored. Says whether recording was paused meanwhile.
    pub async fn wait_for_disk(&mut self) -> Result<bool, Error> {
        self.announce_loss()?;
        let (mut health, mut demand) = (self.room.store().health(), self.room.watch_demand());
        let mut paused = false;
        loop {
            let reason = pause_reason(&health.borrow_and_update(), self.is_followed());
            let is_behind = reason.is_none() && self.room.pending_bytes() > MOST_PENDING;
            match reason {
                None if !is_behind => return Ok(paused),
                None => {}
                reason => {
                    paused = true;
                    self.room.set_state(RoomState::Paused, reason);
                }
            }
            tokio::select! {
                () = self.room.settle(), if is_behind => {}
                Ok(()) = health.changed() => {}
                _ = demand.changed() => {}
            }
        }
    }

    /// YouTube has answered.
    pub fn carry_on(&mut self, state: RoomState) {
        if let Some(since) = self.failing_since.take() {
            tracing::info!(video = %self.room.video(), after = ?since.elapsed(), "YouTube answers again");
        }
        self.room.set_state(state, None);
    }

    /// Tells viewers of a fault and waits before the next try, or gives up once patience has run out.
    pub async fn sit_out(&mut self, fault: Fault) -> Result<(), Error> {
        let since = *self.failing_since.get_or_insert_with(|| {
            tracing::warn!(video = %self.room.video(), "retrying: {fault}");
            Instant::now()
        });
        let patience = if self.is_followed() { Duration::MAX } else { self.settings.patience };
        let left = patience.saturating_sub(since.elapsed());
        if left.is_zero() {
            return Err(fault.into());
        }
        self.room.set_state(RoomState::Retrying, Some(fault.into()));
        sleep(self.backoff.fail().min(left)).await;
        Ok(())
    }
}

/// Copies what a lookup says of a video, keeping what it does not say.
pub fn describe(record: &mut RoomRecord, video: &Video) {
    record.title = video.title.clone().or(record.title.take());
    record.channel = video.channel.clone().or(record.channel.take());
    record.channel_id = video.channel_id.or(record.channel_id);
}

/// Why a room may not record now. Unfollowed rooms stop first, so that strangers cannot use up the owner's space.
pub fn pause_reason(health: &Health, is_followed: bool) -> Option<Error> {
    let short_of_space = if is_followed { health.space_is_out } else { health.space_is_low };
    let full = "The server is short of disk space (--min-free-space), so recording is paused until there is more.";
    let error = health
        .fault
        .clone()
        .map(Error::from)
        .or_else(|| short_of_space.then(|| Error::new(ErrorCode::StorageFull, full)));
    error.map(|error| error.retry_after(Duration::from_secs(30)))
}
