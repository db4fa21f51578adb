//! A viewer is a cursor. It reads the room's window if it is there, and otherwise the log, so backfill, resume,
//! replay and a slow reader are one loop with no seam.

use std::sync::Arc;

use smallvec::smallvec;
use tokio::sync::watch;

use super::{
    catch_up::{ChunkPermit, Read},
    events::{EndEvent, InitEvent, State, StatusEvent},
    feed::Latest,
    frames::{Piece, Pieces, write_message},
    hub::Subscription,
    selection::Selection,
};
use crate::{
    model::{Cursor, Ending, Error, RoomState},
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
    latest: watch::Receiver<Latest>,
    cursor: Cursor,
    /// Messages up to here are a backfill that may hold deleted ones, which only the log can tell.
    backfill_end: Cursor,
    selection: Selection,
    told: RoomState,
    /// Until it is sent.
    init: Option<Arc<Piece>>,
    /// Of the last chunk from the log, until the next write is asked for.
    unsent: Option<Box<ChunkPermit>>,
    /// It has ended, or messages that it was owed are removed, which its reconnect is told, or cannot be read.
    is_over: bool,
}

enum Found {
    Frames(Pieces),
    /// Messages up to this cursor are to be read from the log.
    Behind(Cursor),
    Nothing,
}

impl Viewer {
    pub async fn open(subscription: Subscription, request: Request) -> Result<Self, Error> {
        let video = subscription.feed.video;
        let latest = subscription.feed.latest.subscribe();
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
        if room.record.private && !subscription.has_token {
            return Err(Error::members_only());
        }
        let cursor = cursor.max(room.record.removed);
        let init = InitEvent {
            reset: request.reset || resumed != request.after,
            missed: resumed.map(|after| room.record.removed.saturating_sub(after)).filter(|missed| *missed > 0),
            ..InitEvent::new(video, &room.record, &room.status, cursor, subscription.hub.log().epoch())
        };
        let init = Some(Piece::frame(format_args!("retry: 3000\n\nevent: init\nid: {cursor}"), &init));
        let told = room.status.state;
        drop(room);
        let selection = request.selection;
        Ok(Self { subscription, latest, cursor, backfill_end, selection, told, init, unsent: None, is_over: false })
    }

    /// The next write, or `None` when the stream is over. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Pieces> {
        self.unsent = None;
        while !self.is_over {
            let hub = &self.subscription.hub;
            let turn = if self.selection.search.is_some() { Box::pin(hub.turn_to_search()).await } else { None };
            let found = self.look();
            drop(turn);
            match found {
                Found::Frames(pieces) => return Some(pieces),
                // Boxed, so that the many viewers who only wait do not carry room for it.
                Found::Behind(through) => match Box::pin(self.catch_up(through)).await {
                    Ok(None) => {}
                    Ok(Some(piece)) => return Some(smallvec![piece]),
                    Err(error) => {
                        self.is_over = true;
                        return Some(smallvec![Piece::error(&error.into())]);
                    }
                },
                Found::Nothing if !self.is_over => self.latest.changed().await.ok()?,
                Found::Nothing => {}
            }
        }
        None
    }

    fn look(&mut self) -> Found {
        let room = self.latest.borrow_and_update();
        let head = room.record.head;
        let mut pieces: Pieces = self.init.take().into_iter().collect();
        if room.record.private && !self.subscription.has_token {
            // As when a stream turns members-only on a server without cookies.
            self.is_over = true;
            pieces.push(end(Ending::ChatDisabled));
            return Found::Frames(pieces);
        }
        if pieces.is_empty() && (self.cursor < room.record.removed || room.record.deleted) {
            self.is_over = true;
            return Found::Nothing;
        }
        if room.status.state != self.told && !room.status.is_closed {
            self.told = room.status.state;
            let status = StatusEvent::new(State::Room(self.told), room.status.error.as_ref());
            pieces.push(Piece::frame(format_args!("event: status"), &status));
        }
        if (self.backfill_end..head).contains(&self.cursor) {
            self.cursor = room.window.read(self.cursor, &self.selection, &mut pieces).unwrap_or(self.cursor);
        }
        if self.cursor >= head && room.status.is_closed {
            self.is_over = true;
            pieces.extend(room.status.error.as_ref().map(Piece::error).or_else(|| room.record.ending.map(end)));
        }
        match () {
            () if !pieces.is_empty() => Found::Frames(pieces),
            () if self.cursor < self.backfill_end => Found::Behind(self.backfill_end),
            () if self.cursor < head => Found::Behind(head),
            () => Found::Nothing,
        }
    }

    /// Reads one bounded chunk. `None` if there is nothing to send of it.
    async fn catch_up(&mut self, through: Cursor) -> Result<Option<Arc<Piece>>, StoreError> {
        let Subscription { hub, feed, client, .. } = &self.subscription;
        let read = Read {
            video: feed.video,
            after: self.cursor,
            through,
            selection: self.selection.clone(),
            is_backfill: self.cursor < self.backfill_end,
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
        if let Some(start) = in_window.filter(|_| request.selection.search.is_none()) {
            return Ok((start, 0));
        }
        room.record.head
    };
    Ok((hub.catch_up().backfill_start(*client, feed.video, head, count, &request.selection).await?, head))
}
