//! What every job of a room needs: to store what it read, to wait for the disk, and to say how it is doing.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{report, writer::Writer};
use crate::{
    demand::Reservation,
    model::{Error, ErrorCode, Message, MessageType, RoomState, VideoId},
    record::{
        airtime::dated,
        dedup::{Dedup, MEMORY},
        report::Report,
        scheduler::{Kind, Party},
        services::Services,
        wants::{Intent, Wants},
    },
    store::{Change, Edit, Record, RoomRecord, RowChange, StoreError, Urgency},
    youtube::{ChatFetcher, Requester, SignIn, Video},
};

/// A job waits for the disk once this much of its room is not stored yet.
const MOST_PENDING: usize = 2 << 20;
/// How many messages further back a job looks for a poll. A chat that says this much also votes.
const POLL_LOOKBACK: u64 = 50_000;

pub struct Context {
    pub video: VideoId,
    pub services: Arc<Services>,
    pub writer: Writer,
    pub intent: watch::Receiver<Intent>,
    pub sign_in: Arc<SignIn>,
    pub report: Mutex<Report>,
    /// The quota that the first viewer has put up for a new room.
    pub reservation: Mutex<Option<Box<dyn Reservation>>>,
}

impl Context {
    pub fn intent(&self) -> Intent {
        *self.intent.borrow()
    }

    pub fn requester(&self, kind: Kind, is_urgent: bool) -> Requester {
        let party = self.services.registry.with_wants(self.video, Wants::party);
        self.services.requester(kind, party.unwrap_or(Party::Owner), is_urgent)
    }

    pub fn fetcher(&self) -> ChatFetcher {
        if self.writer.record().private {
            self.sign_in.assume_members_only();
        }
        ChatFetcher::new(self.services.upstream.clone(), self.video).with_sign_in(self.sign_in.clone())
    }

    pub fn publish(&self, report: Report) {
        self.report.lock().clone_from(&report);
        self.services.registry.publish(self.video, report);
    }

    pub fn show(&self, state: RoomState, error: Option<&Error>) {
        let outage = self.outage();
        let state = if outage.is_some() { RoomState::Paused } else { state };
        let error = outage.as_ref().or(error);
        let shown = self.report.lock();
        if shown.status.state != state || shown.status.error.as_ref() != error {
            drop(shown);
            self.publish(report::of_job(state, error.cloned()));
        }
    }

    pub fn store(&self, messages: Vec<Message>, edits: Vec<Edit>, rows: Vec<RowChange>) {
        let urgency = if self.is_awaited(&messages) { Urgency::Soon } else { Urgency::Lazy };
        self.writer.submit(self.change(messages, edits, rows), urgency);
    }

    /// Whether a viewer or an output waits for these messages.
    fn is_awaited(&self, messages: &[Message]) -> bool {
        let by_output = self.services.is_awaited.read();
        self.intent().is_watched
            || (self.services.viewers_of_all.receiver_count() > 0 && !self.writer.record().replay)
            || by_output.as_ref().is_some_and(|is_awaited| is_awaited(self.video, &self.writer.record(), messages))
    }

    /// Makes the room, with the quota that was put up for it.
    pub async fn create(
        &self,
        video: &Video,
        messages: Vec<Message>,
        mut edits: Vec<Edit>,
        mut rows: Vec<RowChange>,
    ) -> Result<(), Error> {
        self.writer.flush().await?;
        edits.extend(description(video));
        rows.extend(self.reservation.lock().take().into_iter().flat_map(Reservation::confirm));
        self.writer.submit(self.change(messages, edits, rows), Urgency::Now);
        self.writer.flush().await?;
        tracing::info!(video = %self.video, title = ?video.title.as_deref().unwrap_or_default(), "recording a new room");
        Ok(())
    }

    fn change(&self, messages: Vec<Message>, mut edits: Vec<Edit>, rows: Vec<RowChange>) -> Change {
        edits.extend(self.intent().is_followed.then_some(Edit::Followed));
        edits.extend(self.intent().is_owners.then_some(Edit::WantedByOwner));
        // In the same change as the messages, so that no reader can find them in a room that is still public.
        edits.extend(self.sign_in.has_read_chat().then_some(Edit::MadePrivate));
        Change { rows, ..Change::appending(self.video, messages, edits) }
    }

    /// Stores a title, channel or time that has changed.
    pub fn describe(&self, video: &Video) {
        self.amend(description(video).into(), Urgency::Soon);
    }

    /// Stores these edits of a stored room, if they change anything.
    pub fn amend(&self, edits: Vec<Edit>, urgency: Urgency) {
        let change = Change { makes_room: false, ..Change::appending(self.video, Vec::new(), edits) };
        let stored = self.writer.record().clone();
        let mut described = stored.clone();
        change.edit(&mut described, stored.head);
        if described != stored {
            self.writer.submit(change, urgency);
        }
    }

    /// The record, once all that earlier jobs have read is stored.
    pub async fn reload(&self) -> Result<RoomRecord, Error> {
        self.settle().await;
        Ok(self.writer.reload().await?)
    }

    /// Rebuilds what a job remembers from the log: all that the saved token may bring again, and the tail. They are
    /// apart only after a large import.
    pub async fn recall(&self, stored: &RoomRecord) -> Result<Dedup, Error> {
        let log = &self.services.log;
        let before_token = log.cursor_before(self.video, stored.token_after, MEMORY).await?;
        let around_token = before_token + 1..=stored.token_after + 10 * MEMORY as u64;
        let tail = log.cursor_before(self.video, stored.head, MEMORY).await?.max(*around_token.end()) + 1..=stored.head;
        let mut dedup = Dedup::default();
        // A backlog repeats an open poll however long ago it last changed.
        let earlier = around_token.start().saturating_sub(POLL_LOOKBACK)..=around_token.start() - 1;
        let remember_poll = |record: Record| match record.r#type {
            MessageType::Poll => record.message().map(|message| dedup.remember(&message)),
            _ => Ok(()),
        };
        log.for_each(self.video, earlier, remember_poll).await?;
        for cursors in [around_token, tail] {
            let remember = |record: Record| record.message().map(|message| dedup.remember(&message));
            log.for_each(self.video, cursors, remember).await?;
        }
        Ok(dedup)
    }

    /// Fails, and leaves a `gap`, if the store could not take a batch.
    pub fn announce_loss(&self, dedup: &mut Dedup) -> Result<(), Error> {
        let Some(error) = self.writer.take_loss() else { return Ok(()) };
        self.store(dedup.gap(&[], self.services.now().wall).into_iter().collect(), Vec::new(), Vec::new());
        Err(error.into())
    }

    /// Waits until every change so far is stored, and says `paused` while the disk fails.
    pub async fn settle(&self) {
        let mut health = self.services.log.health();
        while self.writer.pending_bytes() > 0 {
            if let Err(fault) = self.services.log.unless_failing(self.writer.settle()).await {
                self.show(RoomState::Paused, Some(&fault.into()));
                tokio::select! { () = self.writer.settle() => {}, Ok(()) = health.changed() => {} }
            }
        }
    }

    /// Waits until more can be stored. Says whether it had to.
    pub async fn wait_for_disk(&self) -> bool {
        let mut health = self.services.log.health();
        let mut intent = self.intent.clone();
        let mut has_waited = false;
        loop {
            health.mark_unchanged();
            intent.mark_unchanged();
            if let Some(reason) = self.pause_reason(self.intent().is_followed).filter(|_| self.outage().is_none()) {
                self.show(RoomState::Paused, Some(&reason));
                tokio::select! {
                    Ok(()) = health.changed() => {}
                    Ok(()) = intent.changed() => {}
                    else => std::future::pending().await,
                }
            } else if self.writer.pending_bytes() > MOST_PENDING {
                self.settle().await;
            } else {
                return has_waited;
            }
            has_waited = true;
        }
    }

    /// A database that is away is mostly back within seconds, so a job reads on meanwhile, as far as memory allows.
    fn outage(&self) -> Option<Error> {
        let fault = self.services.log.health().borrow().fault.clone();
        fault.filter(|fault| matches!(fault, StoreError::Unreachable(_))).map(Error::from)
    }

    /// Why nothing may be stored now. Unfollowed rooms stop first, so that strangers cannot use up the owner's space.
    pub fn pause_reason(&self, is_followed: bool) -> Option<Error> {
        let health = self.services.log.health();
        let health = health.borrow();
        let is_short = if is_followed { health.space_is_out } else { health.space_is_low };
        let full = "The server is short of disk space (--min-free-space), so recording is paused until there is more.";
        let error = health.fault.clone().map(Error::from);
        let error = error.or_else(|| is_short.then(|| Error::new(ErrorCode::StorageFull, full)));
        error.map(|error| error.retry_after(Duration::from_secs(30)))
    }
}

fn description(video: &Video) -> [Edit; 2] {
    let names =
        Edit::Described { title: video.title.clone(), channel: video.channel.clone(), channel_id: video.channel_id };
    [names, dated(video.airtime)]
}
