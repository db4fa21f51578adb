//! A viewer is a cursor. It reads the room's window if it is there, and otherwise the log, so backfill, resume,
//! replay and a slow reader are one loop with no seam.

use std::sync::Arc;

use smallvec::smallvec;
use tokio::sync::watch;

use super::{
    catch_up::{ChunkPermit, Read},
    events::{ChatType, EndEvent, InitEvent, State, StatusEvent},
    feed::Latest,
    frames::{EventId, Piece, Pieces},
    hub::Subscription,
    window::Selection,
};
use crate::{
    model::{Cursor, Ending, Error, RoomState, TypeSet, VideoId},
    store::StoreError,
};

pub const DEFAULT_BACKFILL: u64 = 50;

/// Where a viewer wants to start, and what it wants.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub after: Option<Cursor>,
    /// A cursor was given, and belongs to another store.
    pub reset: bool,
    pub backfill: Option<u64>,
    pub types: TypeSet,
    /// The stream goes on to other rooms: its ids name the video, and it sends no `end`.
    pub crosses_rooms: bool,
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
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Reading,
    Finished,
    /// Messages that it was owed are removed, which its reconnect is told, or cannot be read.
    CutShort,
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
        // A cursor from a page of history may be ahead of the feed.
        if request.after > Some(latest.borrow().record.head) {
            subscription.hub.flush().await;
        }
        let resumed = request.after.filter(|after| *after <= latest.borrow().record.head);
        let (cursor, backfill_end) = match resumed {
            Some(after) => (after, 0),
            None => backfill(&subscription, request).await?,
        };

        let selection = Selection { types: request.types, id_prefix: request.crosses_rooms.then_some(video) };
        let room = latest.borrow();
        if room.record.private && !subscription.has_token {
            return Err(Error::members_only());
        }
        let error = room.status.error.as_ref().filter(|_| !room.status.is_closed);
        let init = InitEvent {
            video_id: video,
            chat_type: if room.record.replay { ChatType::Replay } else { ChatType::Live },
            cursor: cursor.max(room.record.removed),
            epoch: subscription.hub.log().epoch(),
            state: room.status.state,
            code: error.map(|error| error.code),
            message: error.map(|error| &*error.message),
            title: room.record.title.as_deref(),
            reset: request.reset || resumed != request.after,
            missed: resumed.map(|after| room.record.removed.saturating_sub(after)).filter(|missed| *missed > 0),
        };
        let cursor = init.cursor;
        let id = EventId(selection.id_prefix, cursor);
        let init = Some(Piece::frame(format_args!("retry: 3000\n\nevent: init\nid: {id}"), &init));
        let told = room.status.state;
        drop(room);
        let progress = Progress::Reading;
        Ok(Self { subscription, latest, cursor, backfill_end, selection, told, init, unsent: None, progress })
    }

    pub fn video(&self) -> VideoId {
        self.subscription.feed.video
    }

    /// Publishing waits for it, so it must be dropped soon.
    pub(super) fn room(&self) -> watch::Ref<'_, Latest> {
        self.latest.borrow()
    }

    pub fn is_cut_short(&self) -> bool {
        self.progress == Progress::CutShort
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Whether all that the room has published is sent.
    pub fn is_caught_up(&self) -> bool {
        self.init.is_none() && self.cursor >= self.room().record.head
    }

    /// The next write, or `None` when the stream is over. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Pieces> {
        self.unsent = None;
        while self.progress == Progress::Reading {
            match self.look() {
                Found::Frames(pieces) => return Some(pieces),
                // Boxed, so that the many viewers who only wait do not carry room for it.
                Found::Behind(through) => match Box::pin(self.catch_up(through)).await {
                    Ok(None) => {}
                    Ok(Some(piece)) => return Some(smallvec![piece]),
                    Err(error) => {
                        self.progress = Progress::CutShort;
                        return Some(smallvec![Piece::error(&error.into())]);
                    }
                },
                Found::Nothing if self.progress == Progress::Reading => self.latest.changed().await.ok()?,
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
            self.progress = Progress::Finished;
            pieces.extend(self.selection.id_prefix.is_none().then(|| end(Ending::ChatDisabled)));
            return if pieces.is_empty() { Found::Nothing } else { Found::Frames(pieces) };
        }
        if pieces.is_empty() && (self.cursor < room.record.removed || room.record.deleted) {
            self.progress = Progress::CutShort;
            return Found::Nothing;
        }
        if room.status.state != self.told && !room.status.is_closed {
            self.told = room.status.state;
            let status = StatusEvent::new(State::Room(self.told), room.status.error.as_ref());
            pieces.push(Piece::frame(format_args!("event: status"), &status));
        }
        if (self.backfill_end..head).contains(&self.cursor) {
            self.cursor = room.window.read(self.cursor, self.selection, &mut pieces).unwrap_or(self.cursor);
        }
        if self.cursor >= head && room.status.is_closed {
            self.progress = Progress::Finished;
            if self.selection.id_prefix.is_none() {
                pieces.extend(room.status.error.as_ref().map(Piece::error).or_else(|| room.record.ending.map(end)));
            }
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
        let read = Read {
            video: self.video(),
            after: self.cursor,
            through,
            selection: self.selection,
            is_backfill: self.cursor < self.backfill_end,
        };
        let Some(frames) = self.subscription.hub.catch_up().read(self.subscription.client, read).await? else {
            self.progress = Progress::CutShort;
            return Ok(None);
        };
        self.cursor = frames.reached;
        self.unsent = frames.piece.is_some().then(|| Box::new(frames.permit));
        Ok(frames.piece)
    }
}

fn end(reason: Ending) -> Arc<Piece> {
    Piece::frame(format_args!("event: end\nretry: 60000"), &EndEvent { reason })
}

/// The cursor before a backfill, and the last one of it that must be read from the log.
async fn backfill(subscription: &Subscription, request: Request) -> Result<(Cursor, Cursor), StoreError> {
    let Subscription { hub, feed, client, .. } = subscription;
    let count = request.backfill.unwrap_or(DEFAULT_BACKFILL);
    let head = {
        let room = feed.latest.borrow();
        if room.record.replay && request.backfill.is_none() {
            return Ok((0, room.record.head));
        }
        if let Some(start) = room.window.backfill_start(room.record.head, count, request.types) {
            return Ok((start, 0));
        }
        room.record.head
    };
    Ok((hub.catch_up().backfill_start(*client, feed.video, head, count, request.types).await?, head))
}
