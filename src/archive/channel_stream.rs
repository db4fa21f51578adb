//! One stream for a channel's every room: it reads one to its end, then enters the next, or waits for one.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use serde_json::json;
use smallvec::smallvec;
use tokio::time::sleep;

use super::{Channels, Position, channels::OnAir};
use crate::{
    model::{ChannelId, ChannelRef, Cursor, Error, RoomState, VideoId},
    relay::{Piece, Pieces, Request, Toll, Viewer},
};

/// Rooms that were left are remembered, so that coming back to one repeats nothing.
const REMEMBERED_ROOMS: usize = 32;

/// Pays for a room that the store does not know.
pub type Admission = Box<dyn Fn() -> Result<Option<Box<dyn Toll>>, Error> + Send + Sync>;

pub struct ChannelStream {
    channels: Channels,
    id: ChannelId,
    admit: Admission,
    /// For the first room, if the stream opens in one. Any other is sent from its start.
    request: Request,
    on_air: Option<Arc<OnAir>>,
    /// Only while no live room is being read.
    watch: Option<BoxStream<'static, Result<Arc<OnAir>, Error>>>,
    viewer: Option<Viewer>,
    /// Stored rooms that were made after this one are still to be sent.
    sent_through: (u64, Option<VideoId>),
    left: VecDeque<(VideoId, Cursor)>,
    /// A room that must be finished before any other.
    unfinished: Option<VideoId>,
    trouble: Option<Error>,
    told: Option<&'static str>,
}

impl ChannelStream {
    /// Fails only before anything is sent. Later trouble is a `status`, and the stream stays open.
    pub async fn open(
        channels: Channels,
        channel: &ChannelRef,
        resume: Option<Position>,
        request: Request,
        admit_channel: impl FnOnce() -> Result<(), Error>,
        admit: Admission,
    ) -> Result<BoxStream<'static, Pieces>, Error> {
        let known = channels.known(channel).await?;
        // What is stored opens at once, even while YouTube is down.
        let (id, on_air, trouble) = match known.filter(|_| resume.is_some()) {
            Some(id) => (id, None, None),
            None => match (channels.on_air(channel, admit_channel).await, known) {
                (Ok(on_air), _) => (on_air.id, Some(on_air), None),
                (Err(error), Some(id)) if error.code.waiting_helps() => (id, None, Some(error)),
                (Err(error), _) => return Err(error),
            },
        };
        let directory = channels.hub().store().directory().await?;
        let is_resumed = |video, of: Option<ChannelId>| {
            resume.is_some_and(|at| at.video == Some(video)) && of.is_none_or(|of| of == id)
        };
        let resumed = directory.iter().find(|entry| is_resumed(entry.video, entry.channel_id));
        let mut stream = Self {
            request: Request {
                reset: request.reset || (resume.is_some() && resumed.is_none()),
                crosses_rooms: true,
                ..request
            },
            sent_through: resumed.or(directory.last()).map_or((0, None), |entry| (entry.serial, Some(entry.video))),
            left: resumed.zip(resume).map(|(entry, at)| (entry.video, at.cursor)).into_iter().collect(),
            unfinished: resumed.filter(|entry| !entry.deleted).map(|entry| entry.video),
            channels,
            id,
            admit,
            on_air,
            watch: None,
            viewer: None,
            trouble,
            told: None,
        };
        stream.enter_next().await?;
        stream.request = Request { after: Some(0), ..stream.request };
        let next = async |mut stream: Box<Self>| Some((stream.next().await?, stream));
        Ok(stream::unfold(Box::new(stream), next).boxed())
    }

    async fn next(&mut self) -> Option<Pieces> {
        loop {
            if self.viewer.is_some() {
                match self.read_room().await {
                    Some(pieces) => return Some(pieces),
                    None => self.leave()?,
                }
                if self.trouble.is_some() {
                    continue;
                }
            } else if let Some(status) = self.status() {
                return Some(smallvec![status]);
            } else {
                Box::pin(self.wait()).await;
            }
            if let Err(error) = Box::pin(self.enter_next()).await {
                self.trouble = Some(error);
            }
        }
    }

    /// `None` when the room is over, or is a waiting room that gives way.
    async fn read_room(&mut self) -> Option<Pieces> {
        loop {
            let viewer = self.viewer.as_mut()?;
            let (video, is_waiting) = (viewer.room().video(), viewer.room().feed().state == RoomState::Upcoming);
            if !is_waiting {
                self.watch = None;
                return viewer.next().await;
            }
            let gives_way = self.on_air.as_ref().is_some_and(|on_air| {
                let streams = on_air.worth_reading();
                streams.iter().find(|stream| stream.video == video).is_none_or(|own| !own.live && streams[0].live)
            });
            if gives_way && viewer.is_caught_up() {
                return None;
            }
            let watch = self.watch.get_or_insert_with(|| self.channels.watch(ChannelRef::Id(self.id)));
            tokio::select! {
                pieces = viewer.next() => return pieces,
                Some(Ok(on_air)) = watch.next() => self.on_air = Some(on_air),
            }
        }
    }

    /// `None` if the stream must close, as messages that it was owed are removed or cannot be read.
    fn leave(&mut self) -> Option<()> {
        let viewer = self.viewer.take()?;
        let (video, feed) = (viewer.room().video(), viewer.room().feed());
        if feed.record.deleted || viewer.is_cut_short() {
            return None;
        }
        self.left.retain(|(left, _)| *left != video);
        self.left.truncate(REMEMBERED_ROOMS - 1);
        self.left.push_front((video, viewer.cursor()));
        let is_done = feed.record.ending.is_some() || feed.state == RoomState::Upcoming;
        self.unfinished = (!is_done || viewer.cursor() < feed.record.head).then_some(video);
        self.trouble = feed.failure.clone().filter(|_| !is_done);
        Some(())
    }

    /// The frame that says why no room is being read, if that has changed.
    fn status(&mut self) -> Option<Arc<Piece>> {
        let state = match (&self.trouble, &self.on_air) {
            (Some(_), _) => "retrying",
            (None, Some(_)) => "offline",
            (None, None) => return None,
        };
        let mut status = json!({ "state": state });
        if let Some(Error { code, message, .. }) = &self.trouble {
            (status["code"], status["message"]) = (json!(code), json!(message));
        }
        (self.told.replace(state) != Some(state))
            .then(|| Piece::frame(format_args!("retry: 3000\nevent: status"), &status))
    }

    async fn wait(&mut self) {
        let pause = self.trouble.as_ref().and_then(|error| error.retry_after).map(Duration::from_secs);
        if let Some(pause) = pause {
            sleep(pause.min(self.channels.interval())).await;
        }
        let watch = self.watch.get_or_insert_with(|| self.channels.watch(ChannelRef::Id(self.id)));
        match watch.next().await {
            Some(Ok(on_air)) => (self.on_air, self.trouble) = (Some(on_air), None),
            outcome => self.trouble = outcome.and_then(Result::err),
        }
    }

    /// Enters the first room that has something to send, if any has.
    async fn enter_next(&mut self) -> Result<(), Error> {
        let hub = self.channels.hub().clone();
        let directory = hub.store().directory().await?;
        let later = directory.iter().filter(|entry| {
            entry.channel_id == Some(self.id) && !entry.replay && (entry.serial, Some(entry.video)) > self.sent_through
        });
        let owed: Vec<VideoId> = self.unfinished.into_iter().chain(later.map(|entry| entry.video)).collect();
        let mut listed: Vec<_> = self
            .on_air
            .iter()
            .flat_map(|on_air| on_air.worth_reading())
            .map(|stream| (stream.live, stream.video))
            .collect();
        // Of several that are live, the one that was recorded first, so that the others come later.
        let place =
            |video| directory.iter().position(|entry| entry.video == video && !entry.deleted).unwrap_or(usize::MAX);
        listed.sort_by_key(|(live, video)| (!live, if *live { place(*video) } else { 0 }));

        for video in owed.iter().copied().chain(listed.into_iter().map(|(_, video)| video)) {
            let left_at = self.left.iter().find(|(left, _)| *left == video).map(|(_, cursor)| *cursor);
            let hold = match hub.join(video, &self.admit).await {
                Ok(hold) => hold,
                Err(error) if error.code.waiting_helps() => return Err(error),
                Err(_) => continue,
            };
            let (serial, head, is_over) = {
                let record = &hold.room().feed().record;
                (record.serial, record.head, record.ending.is_some() || record.replay)
            };
            // The streams tab can lag behind a stream's end.
            let is_new_to_viewer = left_at.map_or(owed.contains(&video), |cursor| cursor < head);
            if is_over && !is_new_to_viewer && self.unfinished != Some(video) {
                self.sent_through = self.sent_through.max((serial, Some(video)));
                continue;
            }
            let request = Request { after: left_at.or(self.request.after), ..self.request };
            self.viewer = Some(Viewer::open(hold, request).await?);
            // A stream that opens in a room owes its viewer every room that was made after that one.
            self.sent_through = match self.request.after.is_none() && left_at.is_none() && !owed.contains(&video) {
                true => (serial, Some(video)),
                false => self.sent_through.max((serial, Some(video))),
            };
            (self.unfinished, self.trouble, self.told, self.request.reset) = (None, None, None, false);
            return Ok(());
        }
        self.unfinished = None;
        Ok(())
    }
}
