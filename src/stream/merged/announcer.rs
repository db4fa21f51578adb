//! Writes the frames of a merged stream that are no messages.

use std::sync::Arc;

use serde::Serialize;

use super::{
    members::{Member, Origin},
    targets::Targets,
};
use crate::{
    demand::RoomStatus,
    merged::{Place, ResumePoint},
    model::{Cursor, Error, RoomState, VideoId},
    store::RoomRecord,
    stream::{
        events::{EndEvent, InitEvent, RewrittenEvent, State, StatusEvent},
        frames::{Piece, write_frame},
        merged_window::Rewrite,
    },
};

pub struct Announcer<'a> {
    targets: &'a mut Targets,
    /// The id of the next frame.
    pub place: Place,
    pub frames: Vec<u8>,
}

impl<'a> Announcer<'a> {
    pub fn new(targets: &'a mut Targets, place: Place) -> Self {
        Self { targets, place, frames: Vec::new() }
    }

    pub fn take_frames(&mut self) -> Option<Arc<Piece>> {
        (!self.frames.is_empty()).then(|| Piece::new(&std::mem::take(&mut self.frames)))
    }

    fn write(&mut self, event: &str, data: &impl Serialize) {
        write_frame(&mut self.frames, format_args!("event: {event}\nid: {}", ResumePoint::Place(self.place)), data);
    }

    /// An `init` may be days away, and a client that kept its old epoch until then would be reset at each reconnect.
    fn write_status(&mut self, status: StatusEvent) {
        let hub = self.targets.hub.clone();
        let reset = self.targets.members.is_reset;
        self.write("status", &StatusEvent { reset, epoch: reset.then(|| hub.log().epoch()), ..status });
    }

    pub fn is_introduced(&self, video: VideoId) -> bool {
        self.targets.members.is_introduced(video)
    }

    /// Sends a room's `init`, unless it has had one and nothing is missed.
    pub fn introduce(&mut self, video: VideoId, room: &RoomRecord, cursor: Cursor, missed: u64) {
        let member = self.targets.members.entry(video);
        if member.is_introduced() && missed == 0 {
            return;
        }
        let of_feed = member.feed().map(|feed| feed.latest.borrow().status.clone());
        let stored = || {
            let state = if room.ending.is_some() { RoomState::Ended } else { RoomState::Idle };
            RoomStatus { state, ..RoomStatus::default() }
        };
        let status = of_feed.or_else(|| Some(self.targets.hub.demand().activity(video)?.status)).unwrap_or_else(stored);
        self.write_init(video, room, &status, cursor, missed);
    }

    fn write_init(&mut self, video: VideoId, room: &RoomRecord, status: &RoomStatus, cursor: Cursor, missed: u64) {
        let hub = self.targets.hub.clone();
        let init = InitEvent {
            channel_id: room.channel_id,
            channel: self.targets.channel_of(room.channel_id).map(|channel| channel.name.clone()),
            reset: std::mem::take(&mut self.targets.members.is_reset),
            missed: (missed > 0).then_some(missed),
            ..InitEvent::new(video, room, status, cursor, hub.log().epoch())
        };
        let member = self.targets.members.entry(video);
        member.announced = Some(init.state);
        member.announced_code = init.code;
        self.write("init", &init);
    }

    /// Of any room that the stream may have carried, even one that has ended and is forgotten.
    pub fn rewritten(&mut self, Rewrite { video, channel, is_private, was_live, .. }: Rewrite) {
        if self.targets.take(video, channel, is_private).is_some() && (was_live || self.is_introduced(video)) {
            write_frame(&mut self.frames, format_args!("event: rewritten"), &RewrittenEvent { video_id: video });
        }
    }

    /// The log says that a room has gone live or ended. Of a room that is held, its feed says so.
    pub fn mark(&mut self, video: VideoId, state: RoomState) {
        if self.targets.members.get(video).is_some_and(|member| member.is_end_owed() && member.is_released()) {
            self.announce(video, state, None);
        }
        if state == RoomState::Ended {
            self.targets.members.retain(|it| it.video != video || it.origin != Origin::Passing || !it.is_released());
        }
    }

    fn announce(&mut self, video: VideoId, state: RoomState, error: Option<&Error>) {
        let code = error.map(|error| error.code);
        let member = self.targets.members.entry(video);
        // A room that cannot be opened has had no `init`.
        let is_announced = member.announced_code == code && member.announced.is_none_or(|announced| announced == state);
        member.announced_code = code;
        member.announced = member.announced.map(|_| state);
        if is_announced {
            return;
        }
        let mut status = StatusEvent { video_id: Some(video), ..StatusEvent::new(State::Room(state), error) };
        // Nothing else says whose stream it is.
        if let (None, Origin::Listed(index)) = (member.announced, member.origin) {
            let channel = &self.targets.channels[usize::from(index)];
            status.channel = Some(channel.name.clone());
            status.channel_id = channel.id;
        }
        self.write_status(status);
    }

    /// Tells what has changed about rooms and channels. A room's state must follow its messages, so this gives up,
    /// and says so, once the viewer is no longer caught up.
    pub fn announce_changes(&mut self, is_caught_up: impl Fn() -> bool) -> bool {
        let feeds: Vec<_> = self.targets.members.iter().filter_map(Member::feed).cloned().collect();
        for feed in feeds {
            let video = feed.video;
            let latest = feed.latest.borrow();
            let status = latest.status.clone();
            if !is_caught_up() {
                return false;
            }
            if latest.record.private && !self.targets.has_token {
                drop(latest);
                self.targets.fail(video, Error::members_only());
                continue;
            }
            let ending = latest.record.ending;
            let is_deleted = latest.record.deleted;
            if !self.targets.members.entry(video).is_introduced() && !is_deleted {
                self.write_init(video, &latest.record, &status, latest.record.head, 0);
            }
            drop(latest);
            match status {
                RoomStatus { is_closed: false, state, error } if !is_deleted => {
                    self.announce(video, state, error.as_ref())
                }
                RoomStatus { error: Some(error), .. } => self.targets.fail(video, error),
                RoomStatus { state, .. } => {
                    self.announce(video, state, None);
                    self.targets.release(video, ending);
                }
            }
        }
        for (video, error) in std::mem::take(&mut self.targets.failures) {
            self.announce(video, state_after(&error), Some(&error));
        }
        self.targets.act_on_new_checks();
        (0..self.targets.channels.len()).for_each(|index| self.announce_channel(index));
        true
    }

    /// While a channel has a room, the room speaks for it.
    fn announce_channel(&mut self, index: usize) {
        let Targets { members, channels, .. } = &mut *self.targets;
        let channel = &mut channels[index];
        let listed = channel.check.iter().flatten().flat_map(|on_air| &on_air.listing.streams);
        let rooms: Vec<_> = (members.iter().filter(|member| member.origin == Origin::Listed(index as u8)))
            .chain(listed.filter_map(|stream| members.get(stream.video)))
            .filter(|member| !member.is_released())
            .collect();
        if !rooms.is_empty() {
            channel.announced = channel.announced.filter(|_| rooms.iter().all(|member| member.feed().is_none()));
            return;
        }
        let Some(error) = channel.check.clone().map(Result::err) else { return };
        let state = error.as_ref().map_or(State::Offline, |error| State::Room(state_after(error)));
        let now = (state, error.as_ref().map(|error| error.code));
        if channel.announced.replace(now) != Some(now) {
            let channel_id = channel.id;
            let channel = Some(channel.name.clone());
            self.write_status(StatusEvent { channel, channel_id, ..StatusEvent::new(state, error.as_ref()) });
        }
    }

    /// Closes a stream that names only videos, once nothing more can come of any. Says whether it has.
    pub fn end(&mut self) -> bool {
        let Targets { all, channels, members, conclusion, .. } = &mut *self.targets;
        if all.is_some() || !channels.is_empty() || !members.iter().all(Member::is_released) {
            return false;
        }
        match conclusion.take().map(|conclusion| *conclusion) {
            Some(Ok(reason)) => self.write("end\nretry: 60000", &EndEvent { reason }),
            Some(Err(error)) => self.write("error", &error),
            None => {}
        }
        true
    }
}

fn state_after(error: &Error) -> RoomState {
    if error.code.is_retryable() { RoomState::Retrying } else { RoomState::Idle }
}
