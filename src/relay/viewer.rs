//! A viewer is a cursor. It reads the room's window if it is there, and otherwise the store, so backfill, resume,
//! replay and a slow reader are one loop with no seam.

use std::{
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use serde::Serialize;
use smallvec::smallvec;
use tokio::sync::watch;

use super::{
    Feed, Hold, Room,
    frames::{EventId, Piece, Pieces, write_message},
    window::Selection,
};
use crate::{
    model::{Cursor, Ending, Error, ErrorCode, Message, RoomState, TypeSet, VideoId, is_false, write_json},
    store::StoreError,
};

pub const DEFAULT_BACKFILL: u64 = 50;
/// How many messages one read of the store looks at, and how much it brings back.
const MOST_SCANNED: u64 = 10_000;
const CHUNK_BYTES: usize = 256 << 10;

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
    hold: Hold,
    feed: watch::Receiver<Feed>,
    cursor: Cursor,
    selection: Selection,
    told: RoomState,
    /// Until it is sent.
    init: Option<Arc<Piece>>,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Reading,
    Finished,
    /// Messages that it was owed are removed, which its reconnect is told, or cannot be read.
    CutShort,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Init<'a> {
    video_id: VideoId,
    chat_type: &'static str,
    cursor: Cursor,
    epoch: &'a str,
    #[serde(flatten)]
    status: Status<'a>,
    title: Option<&'a str>,
    #[serde(skip_serializing_if = "is_false")]
    reset: bool,
    missed: Option<u64>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Status<'a> {
    state: RoomState,
    code: Option<ErrorCode>,
    message: Option<&'a str>,
}

impl<'a> Status<'a> {
    fn of(feed: &'a Feed) -> Self {
        let trouble = feed.trouble.as_ref();
        Self { state: feed.state, code: trouble.map(|error| error.code), message: trouble.map(|error| &*error.message) }
    }
}

#[derive(Serialize)]
struct End {
    reason: Ending,
}

enum Found {
    Frames(Pieces),
    /// Messages up to this head are in the store only.
    Behind(Cursor),
    Nothing,
}

impl Viewer {
    pub async fn open(hold: Hold, request: Request) -> Result<Self, Error> {
        let room = hold.room();
        let (head, removed, is_replay) = {
            let record = &room.feed().record;
            (record.head, record.removed, record.replay)
        };
        let resumed = request.after.filter(|after| *after <= head);
        let cursor = match (resumed, request.backfill) {
            (Some(after), _) => after,
            (None, None) if is_replay => 0,
            (None, count) => backfill(room, head, count.unwrap_or(DEFAULT_BACKFILL), request.types).await?,
        };
        let missed = resumed.map(|after| removed.saturating_sub(after)).filter(|missed| *missed > 0);
        let cursor = cursor.max(removed);

        let selection = Selection { types: request.types, id_prefix: request.crosses_rooms.then(|| room.video()) };
        let feed = room.subscribe();
        let (init, told) = {
            let feed = feed.borrow();
            let init = Init {
                video_id: room.video(),
                chat_type: if is_replay { "liveChatReplayRenderer" } else { "liveChatRenderer" },
                cursor,
                epoch: room.store().epoch(),
                status: Status::of(&feed),
                title: feed.record.title.as_deref(),
                reset: request.reset || resumed != request.after,
                missed,
            };
            (
                Piece::frame(
                    format_args!("retry: 3000\n\nevent: init\nid: {}", EventId(selection.id_prefix, cursor)),
                    &init,
                ),
                feed.state,
            )
        };
        Ok(Self { hold, feed, cursor, selection, told, init: Some(init), progress: Progress::Reading })
    }

    pub fn room(&self) -> &Arc<Room> {
        self.hold.room()
    }

    pub fn is_cut_short(&self) -> bool {
        self.progress == Progress::CutShort
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Whether all that the room has published is sent.
    pub fn is_caught_up(&self) -> bool {
        self.init.is_none() && self.cursor >= self.feed.borrow().record.head
    }

    /// The next write, or `None` when the stream is over. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Pieces> {
        while self.progress == Progress::Reading {
            match self.look() {
                Found::Frames(pieces) => return Some(pieces),
                // Boxed, so that the many viewers who only wait do not carry room for it.
                Found::Behind(head) => match Box::pin(self.catch_up(head)).await {
                    Ok(None) => {}
                    Ok(Some(piece)) => return Some(smallvec![piece]),
                    Err(error) => return Some(smallvec![self.fail(&error.into())]),
                },
                Found::Nothing if self.progress == Progress::Reading => self.feed.changed().await.ok()?,
                Found::Nothing => {}
            }
        }
        None
    }

    fn look(&mut self) -> Found {
        let feed = self.feed.borrow_and_update();
        let head = feed.record.head;
        let mut pieces: Pieces = self.init.take().into_iter().collect();
        if pieces.is_empty() && (self.cursor < feed.record.removed || feed.record.deleted) {
            self.progress = Progress::CutShort;
            return Found::Nothing;
        }
        let is_closing = feed.failure.is_some() || feed.state == RoomState::Ended;
        if feed.state != self.told && !is_closing {
            self.told = feed.state;
            pieces.push(Piece::frame(format_args!("event: status"), &Status::of(&feed)));
        }
        if self.cursor < head {
            self.cursor = feed.window.read(self.cursor, self.selection, &mut pieces).unwrap_or(self.cursor);
        }
        if self.cursor >= head && is_closing {
            self.progress = Progress::Finished;
            match (&feed.failure, feed.record.ending) {
                _ if self.selection.id_prefix.is_some() => {}
                (_, Some(reason)) => {
                    pieces.push(Piece::frame(format_args!("event: end\nretry: 60000"), &End { reason }))
                }
                (failure, None) => pieces.extend(failure.as_ref().map(Piece::error)),
            }
        }
        match () {
            () if !pieces.is_empty() => Found::Frames(pieces),
            () if self.cursor < head => Found::Behind(head),
            () => Found::Nothing,
        }
    }

    /// Reads one bounded chunk. `None` if a filter left nothing of it.
    async fn catch_up(&mut self, head: Cursor) -> Result<Option<Arc<Piece>>, StoreError> {
        let (video, after, selection) = (self.room().video(), self.cursor, self.selection);
        let read = self.room().store().read(move |snapshot| {
            let (mut frames, mut reached) = (Vec::with_capacity(CHUNK_BYTES + CHUNK_BYTES / 8), after);
            let mut message = Message::default();
            snapshot.scan(video, after + 1..=head.min(after + MOST_SCANNED), |cursor, record| {
                if cursor != reached + 1 {
                    return Ok(Break(()));
                }
                reached = cursor;
                if selection.types.contains(record.r#type) {
                    record.read_into(&mut message)?;
                    write_message(&mut frames, EventId(selection.id_prefix, cursor), |out| write_json(out, &message));
                }
                Ok(if frames.len() < CHUNK_BYTES { Continue(()) } else { Break(()) })
            })?;
            Ok(((!frames.is_empty()).then(|| Piece::new(&frames)), reached))
        });
        let (piece, reached) = read.await?;
        // The next message was removed after the feed was read.
        if reached == after {
            self.progress = Progress::CutShort;
        }
        self.cursor = reached;
        Ok(piece)
    }

    fn fail(&mut self, error: &Error) -> Arc<Piece> {
        self.progress = Progress::CutShort;
        Piece::error(error)
    }
}

/// The cursor before the last `count` messages of the wanted types.
async fn backfill(room: &Room, head: Cursor, count: u64, types: TypeSet) -> Result<Cursor, StoreError> {
    if types == TypeSet::ALL || count == 0 {
        return Ok(head.saturating_sub(count));
    }
    let video = room.video();
    let find = room.store().read(move |snapshot| {
        let (mut before, mut wanted) = (head, count);
        snapshot.scan_back(video, head.saturating_sub(MOST_SCANNED) + 1..=head, |cursor, record| {
            if types.contains(record.r#type) {
                before = cursor - 1;
                wanted -= u64::from(types.counts(record.r#type));
            }
            Ok(if wanted > 0 { Continue(()) } else { Break(()) })
        })?;
        Ok(before)
    });
    find.await
}
