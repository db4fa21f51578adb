//! One stream for a channel's every room: it reads one to its end, then enters the next, or waits for one.

mod order;

use std::{sync::Arc, time::Duration};

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use smallvec::smallvec;
use tokio::time::sleep;

use self::order::{Left, RoomOrder};
use super::{
    events::{State, StatusEvent},
    frames::{Piece, Pieces},
    hub::Hub,
    viewer::{Request, Viewer},
};
use crate::{
    demand::{ChannelChecks, Client},
    model::{ChannelId, ChannelRef, Ending, Error, OnAir, Position, RoomState},
};

/// After trouble that names no wait of its own.
const RETRY_AFTER: Duration = Duration::from_secs(3);

pub struct ChannelStream {
    hub: Hub,
    client: Arc<dyn Client>,
    id: ChannelId,
    order: RoomOrder,
    /// For the first room, if the stream opens in one. Any other is sent from its start.
    request: Request,
    /// The channel is not checked while a live room is being read, so then there is neither of these.
    on_air: Option<Arc<OnAir>>,
    checks: Option<ChannelChecks>,
    /// The channel was checked after the waiting room that is being read was chosen.
    has_news: bool,
    viewer: Option<Viewer>,
    trouble: Option<Error>,
    told: Option<State>,
    /// Goes with the first `status` if that comes before any room, so that a viewer always has a place to resume from.
    first_id: Option<Position>,
}

impl ChannelStream {
    /// Fails only before anything is sent. Later trouble is a `status`, and the stream stays open.
    pub async fn open(
        hub: Hub,
        channel: &ChannelRef,
        resume: Option<Position>,
        request: Request,
        client: Arc<dyn Client>,
    ) -> Result<BoxStream<'static, Pieces>, Error> {
        let known = hub.demand().known_channel(channel).await?;
        // What is stored opens at once, even while YouTube is down.
        let (id, on_air, trouble) = match known.filter(|_| resume.is_some()) {
            Some(id) => (id, None, None),
            None => match (hub.demand().on_air(channel, &*client).await, known) {
                (Ok(on_air), _) => (on_air.id, Some(on_air), None),
                (Err(error), Some(id)) if error.code.waiting_helps() => (id, None, Some(error)),
                (Err(error), _) => return Err(error),
            },
        };
        let order = RoomOrder::new(hub.clone(), id, resume, client.clone()).await?;
        let is_from_start = resume == Some(Position::START);
        let is_resumed = is_from_start || resume.and_then(|at| order.sent_through(at.video?)).is_some();
        let first_id = if is_resumed { None } else { Some(order.present().await?) };
        let request = Request {
            after: is_from_start.then_some(0),
            reset: request.reset || (resume.is_some() && !is_resumed),
            crosses_rooms: true,
            ..request
        };
        let mut stream = Self {
            hub,
            client,
            id,
            order,
            request,
            on_air,
            checks: None,
            has_news: false,
            viewer: None,
            trouble,
            told: None,
            first_id,
        };
        stream.move_on().await?;
        if let Some(on_air) = &stream.on_air {
            stream.order.include(on_air).await?;
        }
        stream.request.after = Some(0);
        let next = async |mut stream: Box<Self>| Some((stream.next().await?, stream));
        Ok(stream::unfold(Box::new(stream), next).boxed())
    }

    async fn next(&mut self) -> Option<Pieces> {
        loop {
            if self.viewer.is_some() {
                if let Some(pieces) = self.read_room().await {
                    return Some(pieces);
                }
                self.leave()?;
                if self.trouble.is_some() {
                    continue;
                }
            } else if let Some(status) = self.status() {
                return Some(smallvec![status]);
            } else {
                Box::pin(self.wait()).await;
            }
            if let Err(error) = Box::pin(self.move_on()).await {
                self.trouble = Some(error);
            }
        }
    }

    /// `None` when the room is over, or is a waiting room that gives way.
    async fn read_room(&mut self) -> Option<Pieces> {
        loop {
            let viewer = self.viewer.as_mut()?;
            let (state, ending) = {
                let room = viewer.room();
                (room.status.state, room.record.ending)
            };
            // A repair may keep a finished room busy for long, and must not hold up the next stream.
            if ending == Some(Ending::Finished) && viewer.is_caught_up() {
                return None;
            }
            if state != RoomState::Upcoming {
                self.checks = None;
                self.on_air = None;
                self.has_news = false;
                return viewer.next().await;
            }
            if self.has_news && viewer.is_caught_up() {
                self.has_news = false;
                if Box::pin(self.gives_way()).await {
                    return None;
                }
                continue;
            }
            let checks = self.checks.get_or_insert_with(|| self.hub.demand().watch_channel(self.id, &*self.client));
            tokio::select! {
                pieces = viewer.next() => return pieces,
                Some(checked) = checks.next() => if let Ok(on_air) = checked {
                    self.on_air = Some(on_air);
                    self.has_news = true;
                }
            }
        }
    }

    /// Only to a room that can be entered, or because the waiting room is no longer worth reading.
    async fn gives_way(&mut self) -> bool {
        let (Some(video), Some(on_air)) = (self.viewer.as_ref().map(Viewer::video), &self.on_air) else {
            return false;
        };
        on_air.is_live(video) != Some(true)
            && (self.order.next_room(Some(on_air)).await)
                .is_ok_and(|next| next.is_none_or(|next| next.feed.video != video))
    }

    /// `None` if the stream must close, as messages that it was owed are removed or cannot be read.
    fn leave(&mut self) -> Option<()> {
        let viewer = self.viewer.take()?;
        let room = viewer.room();
        if room.record.deleted || viewer.is_cut_short() {
            return None;
        }
        let left = match (room.record.ending, room.status.state) {
            (Some(Ending::Finished), _) => Left::Over,
            (Some(_), _) | (None, RoomState::Upcoming) => Left::ForLater,
            (None, _) => Left::Interrupted,
        };
        self.order.note(viewer.video(), viewer.cursor(), left);
        self.trouble = room.status.error.clone().filter(|_| room.status.is_closed && left == Left::Interrupted);
        Some(())
    }

    /// The frame that says why no room is being read, if that has changed.
    fn status(&mut self) -> Option<Arc<Piece>> {
        let state = match (&self.trouble, &self.on_air) {
            (Some(_), _) => State::Room(RoomState::Retrying),
            (None, Some(_)) => State::Offline,
            (None, None) => return None,
        };
        let status = StatusEvent::new(state, self.trouble.as_ref());
        (self.told.replace(state) != Some(state)).then(|| {
            let id = self.first_id.take().map(|id| format!("\nid: {id}")).unwrap_or_default();
            Piece::frame(format_args!("retry: 3000\nevent: status{id}"), &status)
        })
    }

    /// For the channel's next check.
    async fn wait(&mut self) {
        if let Some(trouble) = &self.trouble {
            let pause = trouble.retry_after.map_or(RETRY_AFTER, Duration::from_secs);
            sleep(pause.min(self.hub.demand().check_interval())).await;
        }
        let checks = self.checks.get_or_insert_with(|| self.hub.demand().watch_channel(self.id, &*self.client));
        match checks.next().await {
            Some(Ok(on_air)) => {
                self.on_air = Some(on_air);
                self.trouble = None;
            }
            outcome => self.trouble = outcome.and_then(Result::err),
        }
    }

    /// Enters the next room, if there is one.
    async fn move_on(&mut self) -> Result<(), Error> {
        let Some(subscription) = self.order.next_room(self.on_air.as_deref()).await? else { return Ok(()) };
        let video = subscription.feed.video;
        let after = self.order.sent_through(video).or(self.request.after);
        let viewer = Viewer::open(subscription, Request { after, ..self.request }).await?;
        self.order.note(video, viewer.cursor(), Left::ForLater);
        self.viewer = Some(viewer);
        self.trouble = None;
        self.told = None;
        self.first_id = None;
        self.request.reset = false;
        Ok(())
    }
}
