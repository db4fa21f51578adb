//! Follows a channel: wants the room of each stream that is on, that a restart interrupted, or that was missed.

use std::{
    collections::{BTreeMap, BTreeSet, btree_map::Entry},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use futures_util::StreamExt;
use parking_lot::Mutex;

use super::{missed::Missed, unread};
use crate::{
    model::{ChannelRef, Error, ErrorCode, OnAir, VideoId},
    record::{
        channels::Channels, premieres::REQUESTS_PER_CHECK, registry::Registration, report::FollowState, rooms::Rooms,
        scheduler::Party, wants::Want,
    },
};

#[derive(Default)]
pub struct Watched {
    /// The last check that succeeded.
    pub on_air: Option<Arc<OnAir>>,
    /// While checks fail.
    pub failure: Option<Failure>,
    pub videos: BTreeMap<VideoId, Stream>,
    /// The streams that are on air, whether or not their rooms are wanted.
    pub live: BTreeSet<VideoId>,
}

pub struct Stream {
    /// As in [`OnAir::is_live`].
    listed: Option<bool>,
    _registration: Registration,
}

/// Counts as one failing channel for as long as it lives.
pub struct Failure {
    pub error: Error,
    count: Arc<AtomicUsize>,
}

impl Drop for Failure {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}

pub struct Watcher {
    pub channel: ChannelRef,
    pub rooms: Rooms,
    pub channels: Channels,
    pub watched: Arc<Mutex<Watched>>,
    pub failing: Arc<AtomicUsize>,
}

impl Watcher {
    pub async fn run(self) {
        let channel = &self.channel;
        let mut has_found_unfinished = self.try_unfinished_rooms().await;
        let mut missed = Missed::new(self.rooms.services.clone(), channel.to_string());
        let services = &self.rooms.services;
        let _need = services.scheduler.channels.add(services.settings.follow_interval.div_f64(REQUESTS_PER_CHECK));
        let mut checks = self.channels.watch(channel.clone(), Party::Owner);
        while let Some(checked) = checks.next().await {
            has_found_unfinished = has_found_unfinished || self.try_unfinished_rooms().await;
            match self.act_on(checked, &mut missed).await {
                Ok(()) => self.watched.lock().failure = None,
                // Someone else's check ran out of time in the queue, and this one's own comes next.
                Err(error) if error.code == ErrorCode::ServerBusy => {}
                Err(error) => self.fail(error),
            }
        }
    }

    /// What fails is tried again at the next check, which finds the same streams.
    async fn act_on(&self, checked: Result<Arc<OnAir>, Error>, missed: &mut Missed) -> Result<(), Error> {
        let on_air = checked?;
        let done = self.adjust_to(&on_air);
        let marked = self.mark_unread_streams(&on_air).await;
        self.want_missed_streams(missed, &on_air, &done).await.and(marked)
    }

    fn fail(&self, error: Error) {
        let mut watched = self.watched.lock();
        if watched.failure.is_none() {
            tracing::warn!(channel = %self.channel, "cannot check the channel; retrying: {error}");
        }
        self.failing.fetch_add(1, Relaxed);
        watched.failure = Some(Failure { error, count: self.failing.clone() });
    }

    /// Says `false` if it is to be tried again.
    async fn try_unfinished_rooms(&self) -> bool {
        let Err(error) = self.want_unfinished_rooms().await else { return true };
        tracing::error!(channel = %self.channel, "cannot find the channel's unfinished rooms: {error}");
        error.code != ErrorCode::ServerBusy
    }

    /// Those that a restart interrupted, or whose replay has not been read. YouTube may list none of them any more.
    async fn want_unfinished_rooms(&self) -> Result<(), Error> {
        let Some(id) = self.channels.known(&self.channel).await? else { return Ok(()) };
        let log = &self.rooms.services.log;
        for entry in log.directory().await?.iter().filter(|entry| entry.channel_id == Some(id)) {
            let room = log.room(entry.video).await?;
            let is_read_replay = room.replay && room.ending.is_some();
            if room.ever_followed && !is_read_replay && !room.is_settled() {
                self.want(entry.video, Want::Channel(None));
            }
            if room.is_on_air_unread() && !room.was_deleted() {
                self.watched.lock().live.insert(entry.video);
            }
        }
        Ok(())
    }

    async fn mark_unread_streams(&self, on_air: &OnAir) -> Result<(), Error> {
        let services = &self.rooms.services;
        for stream in on_air.listing.streams.iter().filter(|stream| stream.live) {
            self.watched.lock().live.insert(stream.video);
            unread::mark_start(services, on_air, stream).await?;
        }
        let live = self.watched.lock().live.clone();
        for video in live.into_iter().filter(|video| on_air.is_live(*video) != Some(true)) {
            if unread::mark_end(services, on_air, video).await? {
                self.watched.lock().live.remove(&video);
            }
        }
        Ok(())
    }

    async fn want_missed_streams(&self, missed: &mut Missed, on_air: &OnAir, done: &[VideoId]) -> Result<(), Error> {
        let updated = missed.update(on_air, done).await;
        for (video, found) in missed.owed() {
            if self.want(video, Want::Channel(Some(found))) {
                tracing::info!(channel = %self.channel, %video, "a stream was missed; waiting for its replay");
            }
        }
        updated
    }

    /// For a stream that is not listed as on. Says whether it is new.
    fn want(&self, video: VideoId, want: Want) -> bool {
        let videos = &mut self.watched.lock().videos;
        let Entry::Vacant(vacant) = videos.entry(video) else { return false };
        vacant.insert(Stream { listed: None, _registration: self.rooms.follow(video, want, false) });
        true
    }

    /// Gives the videos that had nothing more to give.
    fn adjust_to(&self, on_air: &Arc<OnAir>) -> Vec<VideoId> {
        let registry = &self.rooms.services.registry;
        let worth_reading = on_air.worth_reading(self.rooms.services.has_cookies(), self.rooms.services.now().wall);
        let mut watched = self.watched.lock();
        watched.on_air = Some(on_air.clone());

        let is_done =
            |video: &VideoId| registry.report(*video).is_some_and(|report| report.follow == FollowState::Done);
        let done = watched.videos.extract_if(.., |video, _| is_done(video)).map(|(video, _)| video).collect();
        watched.videos.retain(|video, stream| {
            let listed = on_air.is_live(*video);
            if std::mem::replace(&mut stream.listed, listed) != listed && listed != Some(false) {
                self.rooms.look_again(*video);
            }
            let is_put_off = listed == Some(false) && !worth_reading.iter().any(|wanted| wanted.video == *video);
            !is_put_off
        });
        for stream in worth_reading {
            watched.videos.entry(stream.video).or_insert_with(|| Stream {
                listed: Some(stream.live),
                _registration: self.rooms.follow(stream.video, Want::Channel(None), stream.live),
            });
        }
        done
    }
}
