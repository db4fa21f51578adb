//! Recording as a whole, as the rest of the server sees it.

use std::{pin::pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::Stream;
use tokio::{sync::mpsc, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    catalogue::Catalogues,
    channels::Channels,
    dating,
    follows::Follows,
    import::{ImportOptions, ImportReport},
    registry::Registry,
    report::Problem,
    rooms::Rooms,
    scheduler::{Needed, Pace, Party, Scheduler},
    services::{Services, Settings},
    shared::{Cluster, Host},
};
use crate::{
    cluster::Node,
    demand::{ChannelChecks, Client, Demand, Interest, IsAwaited, OutputDemand, Repair, RoomActivity, RoomStatus},
    model::{ChannelId, ChannelRef, Error, OnAir, RoomState, Target, VideoId},
    store::Log,
    youtube::Upstream,
};

const LOG_PROBLEMS_EVERY: Duration = Duration::from_secs(1);

pub struct Recorder {
    services: Arc<Services>,
    rooms: Rooms,
    channels: Channels,
    pub follows: Follows,
    pub catalogues: Arc<Catalogues>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Problems {
    pub rate_limited: bool,
    pub upstream_failing: bool,
    /// A chat is polled too late, or a followed live stream has no place.
    pub overloaded: bool,
    pub follows_failing: bool,
}

impl Recorder {
    /// `follows` last for this run. If `paused`, follows are only listed, until they are added again.
    pub async fn start(
        log: Arc<dyn Log>,
        upstream: Arc<dyn Upstream>,
        settings: Settings,
        follows: Vec<Target>,
        paused: bool,
        cluster: Option<Cluster>,
    ) -> Result<Arc<Self>, Error> {
        let services = Arc::new(Services {
            settings,
            log,
            upstream,
            scheduler: Arc::new(Scheduler::start(settings.upstream_rate)),
            registry: Registry::new(settings.max_rooms),
            undated: Default::default(),
            is_awaited: Default::default(),
            viewers_of_all: Default::default(),
            stop: CancellationToken::new(),
            tasks: TaskTracker::new(),
        });
        match &cluster {
            Some(cluster) => services.spawn(dating::run_in_turn(services.clone(), cluster.node.clone(), paused)),
            None => dating::start(&services, paused).await,
        }
        let host = cluster.map(|cluster| Host::start(cluster, &services));
        let rooms = Rooms { services: services.clone(), host: host.clone() };
        let catalogues = Arc::new(Catalogues::start(rooms.clone(), paused).await?);
        let channels = Channels::new(services.clone(), host.clone());
        let follows = Follows::start(rooms.clone(), channels.clone(), catalogues.clone(), follows, paused).await?;
        let recorder = Arc::new(Self { services, rooms, channels, follows, catalogues });
        recorder.services.spawn(recorder.clone().log_problems());
        if let Some(host) = host {
            recorder.services.spawn(recorder.catalogues.clone().keep_synced());
            recorder.services.spawn(recorder.clone().attend_to(host.node.clone()));
        }
        Ok(recorder)
    }

    /// Stops every room. What they have read is left with the store.
    pub async fn shut_down(&self) {
        self.services.stop.cancel();
        self.follows.stop();
        self.services.tasks.close();
        self.services.tasks.wait().await;
        self.services.registry.drop_tasks();
    }

    /// What was stored before an error stays, and importing again adds the rest.
    pub async fn import(
        &self,
        video: VideoId,
        file: impl Stream<Item = Result<Bytes, Error>>,
        options: ImportOptions,
    ) -> Result<ImportReport, Error> {
        self.rooms.import(video, file, options).await
    }

    /// Removes a room and the video's own follow, and says how many messages it had.
    pub async fn delete(&self, video: VideoId) -> Result<u64, Error> {
        if self.services.log.room(video).await?.deleted {
            return Err(Error::no_such_room(video));
        }
        // Or it would all be fetched again.
        self.follows.remove(&Target::Video(video)).await?;
        self.rooms.delete(video).await
    }

    pub fn settings(&self) -> &Settings {
        &self.services.settings
    }

    pub fn needed(&self) -> Needed {
        self.services.scheduler.needed()
    }

    pub fn pace(&self) -> Pace {
        self.services.scheduler.pace()
    }

    /// The registry of the rooms whose tasks run on this server.
    fn held_rooms(&self) -> &Registry {
        self.rooms.host.as_ref().map_or(&self.services.registry, |host| &host.services.registry)
    }

    /// The state of each room whose chat or replay this server reads.
    pub fn polled_states(&self) -> Vec<RoomState> {
        self.held_rooms().polled_states()
    }

    pub fn problems(&self) -> Problems {
        let has_problem = |problem| self.held_rooms().count_problems(problem) > 0;
        Problems {
            rate_limited: self.pace().paused_seconds > 0,
            upstream_failing: has_problem(Problem::UpstreamFailing),
            overloaded: has_problem(Problem::Overloaded),
            follows_failing: has_problem(Problem::FollowFailing) || self.follows.has_failing_channel(),
        }
    }

    /// Keeps up with the rooms and follows of all nodes.
    async fn attend_to(self: Arc<Self>, node: Arc<Node>) {
        let mut works = node.unattended_work();
        let mut commits = self.services.log.commits();
        let mut follows = pin!(self.follows.keep_synced(&node));
        loop {
            tokio::select! {
                () = &mut follows => {}
                Some(work) = works.recv() => work.video().into_iter().for_each(|video| self.rooms.attend(video)),
                Some(commit) = commits.recv() => {
                    self.services.registry.count_arrivals(commit.video, commit.messages.len() as u64);
                }
            }
        }
    }

    async fn log_problems(self: Arc<Self>) {
        let mut before = Problems::default();
        loop {
            sleep(LOG_PROBLEMS_EVERY).await;
            let now = self.problems();
            match (before.overloaded, now.overloaded) {
                (false, true) => tracing::warn!(
                    "overloaded: a chat is polled too late or a followed stream has no place; see --upstream-rate and --max-rooms"
                ),
                (true, false) => tracing::info!("no longer overloaded"),
                _ => {}
            }
            match (before.follows_failing, now.follows_failing) {
                (false, true) => tracing::warn!("follows are failing; `chatspool follow` lists their errors"),
                (true, false) => tracing::info!("follows work again"),
                _ => {}
            }
            before = now;
        }
    }
}

#[async_trait]
impl Demand for Recorder {
    async fn want(&self, video: VideoId, client: Arc<dyn Client>, repair: Repair) -> Result<Interest, Error> {
        Ok(Box::new(self.rooms.open(video, client, repair).await?))
    }

    fn join(&self, video: VideoId, client: &Arc<dyn Client>, repair: Repair) -> Option<Interest> {
        Some(Box::new(self.services.registry.join(video, client, repair)?))
    }

    fn await_all(&self) -> Interest {
        Box::new(self.services.viewers_of_all.subscribe())
    }

    fn statuses(&self) -> mpsc::UnboundedReceiver<(VideoId, RoomStatus)> {
        self.services.registry.statuses()
    }

    fn activity(&self, video: VideoId) -> Option<RoomActivity> {
        self.services.registry.activity(video)
    }

    async fn known_channel(&self, channel: &ChannelRef) -> Result<Option<ChannelId>, Error> {
        self.channels.known(channel).await
    }

    async fn on_air(&self, channel: &ChannelRef, client: &dyn Client) -> Result<Arc<OnAir>, Error> {
        self.channels.on_air(channel, Party::of(client), client.pay_for_lookup()).await
    }

    fn watch_channel(&self, channel: ChannelId, client: &dyn Client) -> ChannelChecks {
        self.channels.watch(ChannelRef::Id(channel), Party::of(client))
    }

    fn check_interval(&self) -> Duration {
        self.services.settings.follow_interval
    }

    fn has_cookies(&self) -> bool {
        self.services.has_cookies()
    }
}

#[async_trait]
impl OutputDemand for Recorder {
    async fn verify(&self, target: &Target) -> Result<(), Error> {
        self.follows.verify(target).await.map(drop)
    }

    fn want_for_outputs(&self, targets: Vec<Target>, is_awaited: IsAwaited) {
        *self.services.is_awaited.write() = Some(is_awaited);
        self.follows.set_output_targets(targets);
    }

    fn followed_channels(&self) -> Vec<(ChannelId, Option<String>)> {
        self.follows.channels()
    }

    fn followed(&self) -> Vec<Target> {
        self.follows.targets()
    }
}
