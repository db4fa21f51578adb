//! A recorder with default settings, and the clients that use it.

use std::sync::Arc;

use async_trait::async_trait;
use chatspool::{
    Config,
    demand::{Client, ClientId, Demand, Interest, Repair, Reservation},
    model::{ChannelRef, Error, ErrorCode, RoomState, Target},
    record::{Cluster, FollowState, Recorder, Settings},
    store::{Log, RowChange},
};
use clap::Parser;

use crate::{
    memory_log::MemoryLog,
    world::{World, now, timestamp, video_id},
    youtube::YouTube,
};

/// Number 0 is the owner. Only one has a quota, which is spent.
#[derive(Clone, Copy)]
pub struct Visitor(pub u64);

pub const OWNER: Visitor = Visitor(0);
pub const OUT_OF_QUOTA: Visitor = Visitor(u64::MAX);

#[async_trait]
impl Client for Visitor {
    fn id(&self) -> ClientId {
        ClientId(self.0)
    }

    fn is_owner(&self) -> bool {
        self.0 == OWNER.0
    }

    fn has_token(&self) -> bool {
        self.is_owner()
    }

    fn account(&self) -> Option<String> {
        Some(self.0.to_string())
    }

    async fn pay_for_lookup(&self) -> Result<(), Error> {
        Ok(())
    }

    async fn reserve_room(&self) -> Result<Option<Box<dyn Reservation>>, Error> {
        Ok(None)
    }

    async fn pay_for_replay(&self, _: usize) -> Result<Vec<RowChange>, Error> {
        if self.0 == OUT_OF_QUOTA.0 {
            Err(Error::new(ErrorCode::QuotaExceeded, "It is spent."))
        } else {
            Ok(Vec::new())
        }
    }
}

pub fn handle(number: usize) -> ChannelRef {
    format!("@channel{number}").parse().unwrap()
}

pub fn channel(number: usize) -> Target {
    Target::Channel(handle(number))
}

pub fn video(number: usize) -> Target {
    Target::Video(video_id(number))
}

#[derive(Clone)]
pub struct Server {
    pub youtube: Arc<YouTube>,
    pub log: Arc<MemoryLog>,
    pub recorder: Arc<Recorder>,
    follows: Vec<Target>,
}

impl Server {
    pub async fn start(world: World, follows: impl IntoIterator<Item = Target>) -> Self {
        Self::start_on(Arc::new(YouTube::new(world)), Arc::default(), follows.into_iter().collect(), None).await
    }

    /// A node of a cluster has a link of its own to `log`.
    pub async fn start_on(
        youtube: Arc<YouTube>,
        log: Arc<MemoryLog>,
        follows: Vec<Target>,
        shared: Option<(Arc<dyn Log>, Cluster)>,
    ) -> Self {
        let defaults = chatspool::recording_settings(&Config::try_parse_from(["serve"]).unwrap());
        let settings = Settings { wall_clock: || timestamp(now()), ..defaults };
        let (link, cluster) = shared.unzip();
        let link = link.unwrap_or(log.clone());
        let recorder = Recorder::start(link, youtube.clone(), settings, follows.clone(), false, cluster).await.unwrap();
        Self { youtube, log, recorder, follows }
    }

    /// It is down until `back_at`.
    pub async fn restart(&mut self, back_at: f64) {
        self.recorder.shut_down().await;
        crate::world::until(back_at).await;
        *self = Self::start_on(self.youtube.clone(), self.log.clone(), self.follows.clone(), None).await;
    }

    pub async fn watch(&self, stream: usize, visitor: Visitor) -> Result<Interest, Error> {
        self.recorder.want(video_id(stream), Arc::new(visitor), Repair::Wanted).await
    }

    /// One after the other.
    pub async fn watch_all(&self, streams: impl IntoIterator<Item = usize>, visitor: Visitor) -> Vec<Interest> {
        let mut interests = Vec::new();
        for stream in streams {
            interests.push(self.watch(stream, visitor).await.unwrap_or_else(|error| panic!("{stream}: {error}")));
        }
        interests
    }

    pub fn state(&self, stream: usize) -> RoomState {
        self.recorder.activity(video_id(stream)).unwrap_or_default().status.state
    }

    pub fn error(&self, stream: usize) -> Option<Error> {
        self.recorder.activity(video_id(stream))?.status.error
    }

    pub fn follows_in(&self, state: FollowState) -> usize {
        self.recorder.follows.list().iter().filter(|follow| follow.state == state).count()
    }
}
