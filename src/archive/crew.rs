//! Starts and ends the followers of one follow: one for a video, or one for each stream of a channel.

use std::{collections::HashMap, sync::Arc};

use futures_util::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Channels,
    channels::OnAir,
    follower::{FollowState, Follower, Progress, is_settled},
    missed::missed_streams,
};
use crate::{
    model::{ChannelRef, Error, VideoId},
    store::RoomRecord,
};

#[derive(Default)]
pub struct Work {
    /// The last check of a followed channel.
    pub channel: Option<Result<Arc<OnAir>, Error>>,
    videos: HashMap<VideoId, Tended>,
}

struct Tended {
    progress: Arc<Progress>,
    is_live: bool,
    task: AbortOnDropHandle<()>,
}

impl Work {
    /// Those that are being recorded come first.
    pub fn statuses(&self) -> Vec<(VideoId, (FollowState, Option<Error>))> {
        let mut statuses: Vec<_> =
            self.videos.iter().map(|(video, tended)| (*video, tended.progress.status.lock().clone())).collect();
        statuses.sort_by_key(|(video, (state, _))| (*state != FollowState::Recording, *video));
        statuses
    }

    /// Makes every follower look again.
    pub fn poke(&self) {
        self.videos.values().for_each(|tended| tended.progress.poke.notify_one());
    }
}

pub struct Crew {
    pub channels: Channels,
    pub lookups: Arc<Semaphore>,
    pub work: Arc<Mutex<Work>>,
}

impl Crew {
    pub fn tend(&self, video: VideoId, is_of_channel: bool, is_urgent: bool) {
        self.start(self.follower(video, is_of_channel, is_urgent));
    }

    fn follower(&self, video: VideoId, is_of_channel: bool, is_urgent: bool) -> Follower {
        Follower {
            hub: self.channels.hub().clone(),
            video,
            interval: self.channels.interval(),
            lookups: self.lookups.clone(),
            is_of_channel,
            is_urgent,
            found_missed: None,
            progress: Arc::default(),
        }
    }

    fn start(&self, follower: Follower) {
        let (video, is_live, progress) = (follower.video, follower.is_urgent, follower.progress.clone());
        let task = AbortOnDropHandle::new(tokio::spawn(follower.run()));
        self.work.lock().videos.insert(video, Tended { progress, is_live, task });
    }

    pub async fn watch(self, channel: ChannelRef) {
        if let Err(error) = self.take_up_stored_rooms(&channel).await {
            tracing::error!(%channel, "cannot find the channel's unfinished rooms: {error}");
        }
        let mut watch = self.channels.watch(channel.clone());
        while let Some(checked) = watch.next().await {
            let was_failing = matches!(self.work.lock().channel.replace(checked.clone()), Some(Err(_)));
            match checked {
                Ok(on_air) => {
                    let done = self.adjust_to(&on_air);
                    // A disk that fails has said so already, and the next check finds the same streams.
                    let _ = self.take_up_missed_streams(&channel, &on_air, done).await;
                }
                Err(error) if !was_failing => tracing::warn!(%channel, "cannot check the channel; retrying: {error}"),
                Err(_) => {}
            }
        }
    }

    /// Those that a restart interrupted, or whose replay has not been read. YouTube may list none of them any more.
    async fn take_up_stored_rooms(&self, channel: &ChannelRef) -> Result<(), Error> {
        let Some(id) = self.channels.known(channel).await? else { return Ok(()) };
        let store = self.channels.hub().store();
        for video in
            store.directory().await?.iter().filter(|entry| entry.channel_id == Some(id)).map(|entry| entry.video)
        {
            let room = store.read(move |snapshot| snapshot.room(video)).await?;
            let is_read_replay = |room: &RoomRecord| room.replay && room.ending.is_some();
            if room.is_some_and(|room| room.ever_followed && !is_read_replay(&room) && !is_settled(&room)) {
                self.tend(video, true, false);
            }
        }
        Ok(())
    }

    async fn take_up_missed_streams(
        &self,
        channel: &ChannelRef,
        on_air: &OnAir,
        done: Vec<VideoId>,
    ) -> Result<(), Error> {
        let Some(over) = on_air.listing.over.clone() else { return Ok(()) };
        for (video, found) in missed_streams(self.channels.hub().store(), channel.to_string(), over, done).await? {
            if !self.work.lock().videos.contains_key(&video) {
                tracing::info!(%channel, %video, "a stream was missed; waiting for its replay");
                self.start(Follower { found_missed: Some(found), ..self.follower(video, true, false) });
            }
        }
        Ok(())
    }

    /// Gives the videos whose followers are done.
    fn adjust_to(&self, on_air: &OnAir) -> Vec<VideoId> {
        let worth_reading = on_air.worth_reading();
        let mut work = self.work.lock();
        let done = work.videos.extract_if(|_, tended| tended.task.is_finished()).map(|(video, _)| video).collect();
        work.videos.retain(|video, _| {
            let is_wanted = worth_reading.iter().any(|stream| stream.video == *video);
            let is_put_off = !is_wanted && on_air.is_live(*video) == Some(false);
            !is_put_off
        });
        let mut new = Vec::new();
        for stream in worth_reading {
            match work.videos.get_mut(&stream.video) {
                Some(tended) if tended.is_live != stream.live => {
                    tended.is_live = stream.live;
                    tended.progress.poke.notify_one();
                }
                Some(_) => {}
                None => new.push(stream),
            }
        }
        drop(work);
        new.into_iter().for_each(|stream| self.tend(stream.video, true, stream.live));
        done
    }
}
