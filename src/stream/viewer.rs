//! A viewer is a cursor. It reads the room's window if it is there, and otherwise the log, so backfill, resume,
//! replay and a slow reader are one loop with no seam.

use std::sync::Arc;

use futures_util::stream::{BoxStream, StreamExt, unfold};

use super::{
    catch_up::{ChunkPermit, Read},
    events::{EndEvent, InitEvent, RewrittenEvent, State, StatusEvent},
    frames::{Next, Piece, Pieces, write_message},
    hub::Subscription,
    selection::Selection,
};
use crate::{
    model::{Cursor, Ending, Error, RoomState, VideoId},
    store::StoreError,
};

pub const DEFAULT_BACKFILL: u64 = 50;
/// The most that a frame has beside its JSON.
const FRAMING_BYTES: usize = 56;

/// Where a viewer wants to start, and what it wants.
#[derive(Debug, Default)]
pub struct Request {
    pub after: Option<Cursor>,
    /// A cursor was given, and belongs to another store.
    pub reset: bool,
    pub backfill: Option<u64>,
    pub selection: Selection,
}

pub struct Viewer {
    subscription: Subscription,
    cursor: Cursor,
    /// Messages up to here are a backfill that may hold deleted ones, which only the log can tell.
    backfill_end: Cursor,
    selection: Selection,
    announced: RoomState,
    announced_rewrites: u32,
    /// The `init`, or a chunk from the log, until the next write takes it.
    queued: Option<Arc<Piece>>,
    /// Of the last chunk from the log, until the next write is asked for.
    unsent: Option<Box<ChunkPermit>>,
    /// It has ended, or messages that it was owed are removed, which its reconnect is told, or cannot be read.
    is_over: bool,
}

impl Viewer {
    pub async fn open(subscription: Subscription, request: Request) -> Result<Self, Error> {
        let video = subscription.feed.video;
        let latest = &subscription.feed.latest;
        // A cursor from a page of history, or from another node, may be ahead of the feed.
        if request.after > Some(latest.borrow().record.head) {
            subscription.hub.log().catch_up().await?;
            subscription.hub.flush().await;
        }
        let resumed = request.after.filter(|after| *after <= latest.borrow().record.head);
        let (cursor, backfill_end) = match resumed {
            Some(after) => (after, 0),
            None => backfill(&subscription, &request).await?,
        };

        let room = latest.borrow();
        if !subscription.may_read(&room.record) {
            return Err(Error::members_only());
        }
        let cursor = cursor.max(room.record.removed);
        let init = InitEvent {
            reset: request.reset || resumed != request.after,
            missed: resumed.map(|after| room.record.removed.saturating_sub(after)).filter(|missed| *missed > 0),
            ..InitEvent::new(video, &room.record, &room.status, cursor, subscription.hub.log().epoch())
        };
        let queued = Some(Piece::frame(format_args!("retry: 3000\n\nevent: init\nid: {cursor}"), &init));
        let announced = room.status.state;
        let announced_rewrites = room.rewrites;
        drop(room);
        let selection = request.selection;
        Ok(Self {
            subscription,
            cursor,
            backfill_end,
            selection,
            announced,
            announced_rewrites,
            queued,
            unsent: None,
            is_over: false,
        })
    }

    pub fn video(&self) -> VideoId {
        self.subscription.feed.video
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// Yields when any viewer of its room may have more to send. It does not keep the room open.
    pub fn room_changes(&self) -> BoxStream<'static, ()> {
        let latest = self.subscription.feed.latest.subscribe();
        unfold(latest, |mut latest| async { latest.changed().await.ok().map(|()| ((), latest)) }).boxed()
    }

    /// The write before must have been sent.
    pub fn look(&mut self) -> Next {
        let mut pieces: Pieces = self.queued.take().into_iter().collect();
        if pieces.is_empty() {
            self.unsent = None;
        }
        let is_behind = !self.is_over && self.read_feed(&mut pieces);
        match () {
            () if !pieces.is_empty() => Next::Write(pieces),
            () if self.is_over => Next::Over,
            () if is_behind => Next::Behind,
            () => Next::CaughtUp,
        }
    }

    /// Adds what the feed has for it. Says whether more is stored.
    fn read_feed(&mut self, pieces: &mut Pieces) -> bool {
        let feed = &self.subscription.feed;
        let room = feed.latest.borrow();
        let head = room.record.head;
        if !self.subscription.may_read(&room.record) {
            // As when a stream turns members-only on a server without cookies.
            self.is_over = true;
            pieces.push(end(Ending::ChatDisabled));
            return false;
        }
        if pieces.is_empty() && (self.cursor < room.record.removed || room.record.deleted) {
            self.is_over = true;
            return false;
        }
        if room.rewrites != self.announced_rewrites {
            self.announced_rewrites = room.rewrites;
            pieces.push(Piece::frame(format_args!("event: rewritten"), &RewrittenEvent { video_id: feed.video }));
        }
        if room.status.state != self.announced && !room.status.is_closed {
            self.announced = room.status.state;
            let status = StatusEvent::new(State::Room(self.announced), room.status.error.as_ref());
            pieces.push(Piece::frame(format_args!("event: status"), &status));
        }
        if (self.backfill_end..head).contains(&self.cursor) {
            self.cursor = room.window.read(self.cursor, &self.selection, pieces).unwrap_or(self.cursor);
        }
        if self.cursor >= head && room.status.is_closed {
            self.is_over = true;
            pieces.extend(room.status.error.as_ref().map(Piece::error).or_else(|| room.record.ending.map(end)));
        }
        self.cursor < head
    }

    /// For a viewer that is behind. Dropping the future loses nothing.
    pub async fn read_log(&mut self) {
        let through = {
            let room = self.subscription.feed.latest.borrow();
            if !self.subscription.may_read(&room.record) {
                return;
            }
            if self.cursor < self.backfill_end { self.backfill_end } else { room.record.head }
        };
        self.queued = self.read_chunk(through).await.unwrap_or_else(|error| {
            self.is_over = true;
            Some(Piece::error(&error.into()))
        });
    }

    /// `None` if there is nothing to send of it.
    async fn read_chunk(&mut self, through: Cursor) -> Result<Option<Arc<Piece>>, StoreError> {
        let Subscription { hub, feed, client, .. } = &self.subscription;
        let read = Read {
            video: feed.video,
            after: self.cursor,
            through,
            selection: self.selection.clone(),
            is_backfill: self.cursor < self.backfill_end,
            skips_recovered: false,
            siblings: Vec::new(),
        };
        let turn = hub.catch_up().turn(*client).await;
        let messages = hub.catch_up().messages(read, turn.bytes).await?;
        if messages.removed() > self.cursor {
            self.is_over = true;
            return Ok(None);
        }
        self.cursor = messages.reached;
        // This only copies, which is quicker than handing it to another thread.
        let mut frames = Vec::with_capacity(messages.size() + FRAMING_BYTES * messages.messages().len());
        for (cursor, json) in messages.messages() {
            write_message(&mut frames, None, cursor, |out| out.extend_from_slice(json));
        }
        self.unsent = (!frames.is_empty()).then(|| Box::new(turn.finish()));
        Ok((!frames.is_empty()).then(|| Piece::new(&frames)))
    }
}

fn end(reason: Ending) -> Arc<Piece> {
    Piece::frame(format_args!("event: end\nretry: 60000"), &EndEvent { reason })
}

/// The cursor before a backfill, and the last one of it that must be read from the log.
async fn backfill(subscription: &Subscription, request: &Request) -> Result<(Cursor, Cursor), StoreError> {
    let Subscription { hub, feed, client, .. } = subscription;
    let count = request.backfill.unwrap_or(DEFAULT_BACKFILL);
    let head = {
        let room = feed.latest.borrow();
        if room.record.replay && request.backfill.is_none() {
            return Ok((0, room.record.head));
        }
        let in_window = room.window.backfill_start(room.record.head, count, &request.selection);
        if let Some(start) = in_window.filter(|_| !request.selection.is_search()) {
            return Ok((start, 0));
        }
        room.record.head
    };
    Ok((hub.catch_up().backfill_start(*client, feed.video, head, count, &request.selection).await?, head))
}
