//! A viewer of many rooms is one place in the order of all. It reads the merged window if it is there, and otherwise
//! the log.

mod announcer;
mod backlog;
mod members;
mod targets;

use std::{
    sync::Arc,
    task::{Context, Waker},
};

use smallvec::smallvec;

use self::{announcer::Announcer, backlog::Backlog, targets::Targets};
use super::{
    frames::{Next, Piece, Pieces},
    hub::Hub,
    merged_window::{Commit, Listener, Unread},
    selection::Selection,
};
use crate::{
    demand::Client,
    merged::{Place, ResumePoint},
    model::{Error, RoomState, Target, Timestamp},
};

#[derive(Debug, Default)]
pub struct MergedRequest {
    pub targets: Vec<Target>,
    /// Every chat that is recorded live.
    pub all: bool,
    pub resume: Option<ResumePoint>,
    /// A resume point was given, and belongs to another store.
    pub reset: bool,
    pub backfill: Option<u64>,
    pub selection: Selection,
}

pub struct MergedViewer {
    listener: Listener,
    targets: Targets,
    selection: Selection,
    opened_at: Timestamp,
    /// All that it wants up to here has been sent.
    place: Place,
    /// While there is something that only the log has.
    backlog: Option<Box<Backlog>>,
    /// The next write.
    pieces: Pieces,
    is_over: bool,
}

impl MergedViewer {
    /// Fails only if every target does. Any other trouble is a `status`.
    pub async fn open(hub: Hub, client: Arc<dyn Client>, request: MergedRequest) -> Result<Self, Error> {
        let MergedRequest { targets, all, resume, reset, backfill, selection } = request;
        let resumed = match resume {
            Some(point) => hub.merged().find(point).await?,
            None => None,
        };
        let mut targets = Targets::open(hub.clone(), client, targets, all, resumed.is_some()).await?;
        targets.members.is_reset = reset || (resume.is_some() && resumed.is_none());

        let (listener, in_window_after) = hub.merged_window().listen(targets.topics());
        let end = hub.merged().end().await?.sequence.max(in_window_after);
        let mut backlog = Backlog::through(end);
        let place = match resumed {
            Some(place) => place,
            None => backlog.add_backfill(&targets, backfill, &selection).await?,
        };
        // With `all`, no other frame is certain to come, and so to give a place to resume from.
        let id = if all { format!("id: {}\n", ResumePoint::Place(place)) } else { String::new() };
        let pieces = smallvec![Piece::new(format!("retry: 3000\n{id}\n").as_bytes())];
        let opened_at = Timestamp::now();
        Ok(Self {
            listener,
            targets,
            selection,
            opened_at,
            place,
            backlog: Some(backlog.into()),
            pieces,
            is_over: false,
        })
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The write before must have been sent. If it is caught up, `waker` is woken when there may be more.
    pub fn look(&mut self, waker: &Waker) -> Next {
        while self.pieces.is_empty() && !self.is_over {
            if self.targets.poll_attempts(&mut Context::from_waker(waker)) {
                self.listener.set_topics(self.targets.topics());
                self.listener.set_news(true);
            }
            if self.backlog.as_ref().is_some_and(|backlog| backlog.goes_beyond(self.place)) {
                return Next::Behind;
            }
            self.backlog = None;
            if !self.listener.is_ready(waker) {
                return Next::CaughtUp;
            }
            self.read_window();
        }
        if self.pieces.is_empty() { Next::Over } else { Next::Write(std::mem::take(&mut self.pieces)) }
    }

    /// For a viewer that is behind. Dropping the future loses nothing.
    pub async fn read_log(&mut self) {
        let Some(backlog) = &mut self.backlog else { return };
        match backlog.read(&mut self.targets, self.place, &self.selection).await {
            Ok((frames, reached)) => {
                self.pieces.extend(frames);
                self.place = reached;
            }
            Err(error) => {
                self.pieces.push(Piece::error(&error.into()));
                self.is_over = true;
            }
        }
    }

    fn read_window(&mut self) {
        match self.listener.take(self.place.next_sequence()) {
            Unread::Commits(commits) if commits.iter().any(|commit| self.may_precede_stored_ban(commit)) => {
                self.backlog = commits.last().map(|last| Backlog::through(last.run.sequence).into());
            }
            Unread::Commits(commits) => {
                self.pieces.reserve(commits.len());
                commits.iter().for_each(|commit| self.send(commit));
            }
            Unread::Dropped(through) => self.backlog = Some(Backlog::through(through).into()),
            Unread::Nothing => {}
        }
        if self.backlog.is_none() && self.listener.set_news(false) {
            self.send_news();
        }
    }

    /// A room that begins or is taken up again brings old messages. Only the log has the bans that came after those,
    /// and before this stream. A new room needs no clock to show it.
    fn may_precede_stored_ban(&self, commit: &Commit) -> bool {
        let is_old = commit.run.after == 0 || commit.earliest.is_some_and(|earliest| earliest < self.opened_at);
        self.selection.keeps_removals && commit.run.is_live && is_old
    }

    fn send(&mut self, commit: &Commit) {
        let Commit { video, room, run, batches, .. } = commit;
        let before = self.place.max(Place::after(run.sequence - 1));
        self.place = Place::after(run.sequence);
        let take = self.targets.take(*video, room.channel_id, room.private);
        if !take.is_some_and(|take| run.is_live || !take.live_only) {
            return;
        }
        let sent = before.cursor_in(run);
        let mut announcer = Announcer::new(&mut self.targets, before);
        announcer.introduce(*video, room, sent, 0);
        if run.went_live {
            announcer.mark(*video, RoomState::Live);
        }
        self.pieces.extend(announcer.take_frames());
        self.pieces.extend(batches.iter().filter_map(|batch| batch.select(sent, &self.selection)));
        if run.ended {
            announcer.place = self.place;
            announcer.mark(*video, RoomState::Ended);
            self.pieces.extend(announcer.take_frames());
            self.targets.forget_announced(room.channel_id);
            self.listener.set_news(true);
        }
    }

    fn send_news(&mut self) {
        let mut announcer = Announcer::new(&mut self.targets, self.place);
        self.listener.take_rewrites().into_iter().for_each(|rewrite| announcer.rewritten(rewrite));
        let is_announced = announcer.announce_changes(|| !self.listener.has_unread());
        self.is_over = is_announced && announcer.end();
        self.pieces.extend(announcer.take_frames());
        self.listener.set_topics(self.targets.topics());
        if !is_announced {
            self.listener.set_news(true);
        }
    }
}
