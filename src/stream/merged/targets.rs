//! What a merged stream names, and the attempts to have it recorded. Which messages it is sent never depends on
//! those attempts, so a resume is exact whatever YouTube does.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout_at},
};

use super::members::{Members, Origin, Stage};
use crate::{
    demand::{Client, ClientId, Interest, Repair},
    merged::Take,
    model::{ChannelId, ChannelRef, Ending, Error, ErrorCode, OnAir, RoomState, Target, Timestamp, VideoId},
    stream::{
        channel_feed::{ChannelFeed, Check},
        events::State,
        hub::{Hub, Subscription},
        merged_window::Topics,
    },
};

/// After trouble that names no wait of its own. It doubles up to the interval of channel checks.
const FIRST_RETRY: Duration = Duration::from_secs(3);
/// How long the targets that work wait for the others. A room that comes later is sent from its first message.
const WAIT_FOR_OTHERS: Duration = Duration::from_secs(5);
/// A resume needs no backfill, so it waits only for the rooms that are stored. But without a channel's id it would pass
/// over that channel's messages.
const WAIT_ON_RESUME: Duration = Duration::from_millis(100);

pub struct Targets {
    pub hub: Hub,
    client: Arc<dyn Client>,
    /// For a stream of all chats.
    pub all: Option<Interest>,
    pub has_token: bool,
    pub members: Members,
    pub channels: Box<[Channel]>,
    /// Tasks, since one that stood still with a stalled viewer could hold up the room's other viewers.
    attempts: Option<JoinSet<Outcome>>,
    /// Of rooms, until they are announced.
    pub failures: Vec<(VideoId, Error)>,
    /// Of the room that ended last, or else the failure of the first.
    pub conclusion: Option<Box<Result<Ending, Error>>>,
}

pub struct Channel {
    pub name: ChannelRef,
    pub id: Option<ChannelId>,
    feed: Option<Arc<ChannelFeed>>,
    /// The last that was acted on.
    pub check: Option<Check>,
    failures: u8,
    pub announced: Option<(State, Option<ErrorCode>)>,
}

enum Outcome {
    Channel(u8, Check),
    Room(VideoId, Result<Subscription, Error>),
    /// The server is stopping.
    Cancelled,
}

impl Targets {
    pub async fn open(
        hub: Hub,
        client: Arc<dyn Client>,
        list: Vec<Target>,
        all: bool,
        is_resumed: bool,
    ) -> Result<Self, Error> {
        let mut videos = Vec::new();
        let mut channels = Vec::new();
        for target in &list {
            match target {
                Target::Video(video) => videos.push(*video),
                Target::Channel(name) => {
                    let id = hub.demand().known_channel(name).await?;
                    channels.push(Channel {
                        name: name.clone(),
                        id,
                        feed: None,
                        check: None,
                        failures: 0,
                        announced: None,
                    });
                }
            }
        }
        let mut targets = Self {
            has_token: client.has_token(),
            all: all.then(|| hub.demand().await_all()),
            hub,
            client,
            members: Members::with_capacity(videos.len()),
            channels: channels.into(),
            attempts: None,
            failures: Vec::new(),
            conclusion: None,
        };
        for video in videos {
            targets.members.entry(video).origin = Origin::Named;
            // A task for each room of each viewer would leave more holes in the heap than the viewers take.
            match targets.hub.join(video, &targets.client, Repair::Wanted) {
                Some(Ok(subscription)) => targets.hold(video, subscription),
                _ => targets.want_room(video, Duration::ZERO),
            }
        }
        (0..targets.channels.len() as u8).for_each(|index| targets.look_up(index, Duration::ZERO));
        targets.await_first_attempts(&list, is_resumed).await?;
        Ok(targets)
    }

    async fn await_first_attempts(&mut self, list: &[Target], is_resumed: bool) -> Result<(), Error> {
        let mut works_since = None;
        loop {
            // What is stored of a channel is resumed at once, even while YouTube is down.
            let is_usable = |channel: &Channel| {
                let can_work = |check: &Check| check.as_ref().err().is_none_or(|error| error.code.is_retryable());
                channel.id.is_some() && (is_resumed || channel.check.as_ref().is_some_and(can_work))
            };
            let works = self.all.is_some()
                || self.channels.iter().any(is_usable)
                || self.members.iter().any(|member| member.feed().is_some());
            let is_undecided = self.channels.iter().any(|channel| channel.check.is_none())
                || self.members.iter().any(|member| matches!(member.stage, Stage::Wanted) && member.failures == 0);
            if !is_undecided {
                return list.first().and_then(|first| self.error_of(first)).filter(|_| !works).map_or(Ok(()), Err);
            }
            let lacks_id = self.channels.iter().any(|channel| channel.id.is_none() && channel.check.is_none());
            let wait = if is_resumed && !lacks_id { WAIT_ON_RESUME } else { WAIT_FOR_OTHERS };
            let outcomes = poll_fn(|context| if self.poll_attempts(context) { Poll::Ready(()) } else { Poll::Pending });
            if !works {
                outcomes.await;
            } else if timeout_at(*works_since.get_or_insert_with(Instant::now) + wait, outcomes).await.is_err() {
                return Ok(());
            }
        }
    }

    fn error_of(&self, target: &Target) -> Option<Error> {
        match target {
            Target::Video(video) => self.failures.iter().find(|failure| failure.0 == *video).map(|it| it.1.clone()),
            Target::Channel(name) => self.channels.iter().find(|channel| channel.name == *name)?.check.clone()?.err(),
        }
    }

    /// What the stream carries of a room.
    pub fn take(&self, video: VideoId, channel: Option<ChannelId>, is_private: bool) -> Option<Take> {
        match () {
            () if is_private && !self.has_token => None,
            () if self.members.is_named(video) => Some(Take::ALL),
            () => (self.all.is_some() || self.channel_of(channel).is_some()).then_some(Take::LIVE),
        }
    }

    pub fn channel_of(&self, id: Option<ChannelId>) -> Option<&Channel> {
        self.channels.iter().find(|channel| id.is_some() && channel.id == id)
    }

    /// A room of this channel has ended, perhaps before it could be held. So the channel's state is to be told again.
    pub fn forget_announced(&mut self, id: Option<ChannelId>) {
        self.channels.iter_mut().filter(|channel| id.is_some() && channel.id == id).for_each(|it| it.announced = None);
    }

    pub fn topics(&self) -> Topics {
        let everything = if self.all.is_some() { Topics::ALL } else { Topics::default() };
        let members = self.members.iter().filter(|member| member.origin != Origin::Passing || !member.is_released());
        let rooms = members.fold(everything, |topics, member| topics.with(member.video));
        self.channels.iter().filter_map(|channel| channel.id).fold(rooms, Topics::with)
    }

    /// `None` for the owner, who has no limits of their own.
    pub fn limited_client(&self) -> Option<ClientId> {
        (!self.client.is_owner()).then(|| self.client.id())
    }

    /// Says whether any has come to an end.
    pub fn poll_attempts(&mut self, context: &mut Context) -> bool {
        let mut has_outcomes = false;
        while let Some(Poll::Ready(outcome)) = self.attempts.as_mut().map(|attempts| attempts.poll_join_next(context)) {
            has_outcomes |= outcome.is_some();
            match outcome.map(|joined| joined.unwrap_or(Outcome::Cancelled)) {
                Some(Outcome::Room(video, Ok(subscription))) => self.hold(video, subscription),
                Some(Outcome::Room(video, Err(error))) => self.fail(video, error),
                Some(Outcome::Channel(index, check)) => self.looked_up(index, check),
                Some(Outcome::Cancelled) => {}
                None => self.attempts = None,
            }
        }
        has_outcomes
    }

    fn attempt(&mut self, wait: Duration, attempt: impl Future<Output = Outcome> + Send + 'static) {
        let attempt = async move {
            if !wait.is_zero() {
                sleep(wait).await;
            }
            attempt.await
        };
        self.attempts.get_or_insert_default().spawn(attempt);
    }

    fn retry_wait(&self, error: Option<&Error>, failures: u8) -> Duration {
        let named = error.and_then(|error| error.retry_after).map(Duration::from_secs);
        named.unwrap_or(FIRST_RETRY * (1 << failures.min(8))).min(self.hub.demand().check_interval())
    }

    fn want_room(&mut self, video: VideoId, wait: Duration) {
        let member = self.members.entry(video);
        member.stage = Stage::Wanted;
        // A repair may keep a finished room busy for long, and a channel does not carry what it adds.
        let repair = if member.origin == Origin::Named { Repair::Wanted } else { Repair::Unwanted };
        let hub = self.hub.clone();
        let client = self.client.clone();
        self.attempt(wait, async move { Outcome::Room(video, hub.subscribe(video, client, repair).await) });
    }

    fn hold(&mut self, video: VideoId, subscription: Subscription) {
        self.failures.retain(|failure| failure.0 != video);
        let member = self.members.entry(video);
        let (feed, _interest) = subscription.into_hold();
        let is_over = {
            let record = &feed.latest.borrow().record;
            (record.ending.is_some() || record.replay) && !record.is_only_imported()
        };
        member.failures = 0;
        // The streams tab can lag behind a stream's end.
        let is_past = is_over && member.origin != Origin::Named;
        member.stage = if is_past && !member.is_end_owed() { Stage::Released } else { Stage::Held { feed, _interest } };
    }

    /// Notes a room's failure, and tries again if that can help. A channel's next check tries its rooms anyway.
    pub fn fail(&mut self, video: VideoId, error: Error) {
        let member = self.members.entry(video);
        let failures = member.failures;
        member.failures = failures.saturating_add(1);
        member.stage = Stage::Released;
        if error.code.is_retryable() && member.origin != Origin::Passing {
            self.want_room(video, self.retry_wait(Some(&error), failures));
        } else {
            self.conclusion.get_or_insert_with(|| Box::new(Err(error.clone())));
        }
        self.failures.retain(|failure| failure.0 != video);
        self.failures.push((video, error));
    }

    /// For a room that is deleted, or whose task has stopped without an error.
    pub fn release(&mut self, video: VideoId, ending: Option<Ending>) {
        let member = self.members.entry(video);
        member.stage = Stage::Released;
        match ending {
            Some(ending) => self.conclusion = Some(Box::new(Ok(ending))),
            // It was deleted, and comes back as it does for a viewer who reconnects.
            None if member.origin == Origin::Named => self.want_room(video, self.retry_wait(None, 0)),
            None => {}
        }
    }

    fn look_up(&mut self, index: u8, wait: Duration) {
        let hub = self.hub.clone();
        let client = self.client.clone();
        let name = self.channels[usize::from(index)].name.clone();
        self.attempt(wait, async move { Outcome::Channel(index, hub.demand().on_air(&name, &*client).await) });
    }

    fn looked_up(&mut self, index: u8, check: Check) {
        let channel = &mut self.channels[usize::from(index)];
        channel.id = check.as_ref().map(|on_air| on_air.id).ok().or(channel.id);
        channel.feed = channel.id.map(|id| self.hub.channel_feed(id, &*self.client));
        let failures = channel.failures;
        channel.failures = failures.saturating_add(1);
        if let Some(error) = check.as_ref().err().filter(|error| channel.id.is_none() && error.code.is_retryable()) {
            self.look_up(index, self.retry_wait(Some(error), failures));
        }
        self.act_on(index, check);
    }

    pub fn act_on_new_checks(&mut self) {
        for index in 0..self.channels.len() {
            let channel = &self.channels[index];
            let Some(check) = channel.feed.as_ref().and_then(|feed| feed.latest.borrow().clone()) else { continue };
            let is_known = match (&check, &channel.check) {
                (Ok(new), Some(Ok(known))) => Arc::ptr_eq(new, known),
                _ => false,
            };
            if !is_known {
                self.act_on(index as u8, check);
            }
        }
    }

    fn act_on(&mut self, index: u8, check: Check) {
        if let Ok(on_air) = &check {
            self.adjust_to(index, on_air);
        }
        self.channels[usize::from(index)].check = Some(check);
    }

    /// Wants each stream that is on. One that is no longer listed is kept to its end, unless it has not begun.
    fn adjust_to(&mut self, index: u8, on_air: &OnAir) {
        let is_member = self.has_token && self.hub.demand().has_cookies();
        let listed: Vec<_> =
            on_air.worth_reading(is_member, Timestamp::now()).iter().map(|stream| stream.video).collect();
        self.members.retain(|member| {
            if member.origin != Origin::Listed(index) || listed.contains(&member.video) {
                return true;
            }
            match &member.stage {
                Stage::Held { feed, .. } => feed.latest.borrow().status.state != RoomState::Upcoming,
                // Its attempt is the last.
                Stage::Wanted => {
                    member.origin = Origin::Passing;
                    true
                }
                Stage::Released => false,
            }
        });
        for video in listed {
            let member = self.members.entry(video);
            if member.origin != Origin::Named {
                member.origin = Origin::Listed(index);
            }
            if member.origin != Origin::Named && member.is_released() {
                self.want_room(video, Duration::ZERO);
            }
        }
    }
}
