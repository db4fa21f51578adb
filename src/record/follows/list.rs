//! The list of follows, in the store and in memory.

mod sharing;

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::{
    channel::{Watched, Watcher},
    missed::{first_check, forget_all_but},
};
use crate::{
    model::{Catalogue, ChannelId, Error, ErrorCode, Target, Timestamp, VideoId},
    record::{
        catalogue::{CatalogueProgress, Catalogues, Purpose},
        channels::Channels,
        registry::{Registration, Registry},
        report::FollowState,
        rooms::Rooms,
        scheduler::{Kind, Party},
        wants::Want,
    },
    store::{FollowRow, Log, OutputRow, PastStreamsRow, RowAction, RowChange},
    youtube::{Chat, ChatFetcher, Closed},
};

const MOST_FOLLOWS: usize = 10_000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Follow")]
pub struct FollowInfo {
    pub target: Target,
    /// `video` or `channel`.
    #[schemars(extend("enum" = ["video", "channel"]))]
    pub kind: String,
    pub channel_id: Option<String>,
    pub channel: Option<String>,
    pub state: FollowState,
    /// The videos that are being recorded, or waited for.
    pub videos: Vec<VideoId>,
    /// Null for one that is set by `--follow`, which is not stored.
    pub created: Option<Timestamp>,
    pub error: Option<Error>,
    /// Null unless the channel's past streams are wanted too.
    pub past: Option<CatalogueProgress>,
}

/// What a request says of a channel's past streams.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Past {
    Unchanged,
    Unwanted,
    Wanted { since: Option<Timestamp> },
}

pub struct Follows {
    rooms: Rooms,
    channels: Channels,
    catalogues: Arc<Catalogues>,
    follows: Mutex<BTreeMap<String, Follow>>,
    /// One change at a time, so that the store and `follows` agree.
    changing: tokio::sync::Mutex<()>,
    failing_channels: Arc<AtomicUsize>,
    own_flags: Vec<Target>,
}

struct Follow {
    target: Target,
    created: Option<Timestamp>,
    is_from_flag: bool,
    is_for_output: bool,
    /// `None` while it is only listed.
    work: Option<Work>,
}

enum Work {
    Video { _registration: Registration },
    Channel { watched: Arc<Mutex<Watched>>, _watcher: AbortOnDropHandle<()> },
}

impl Follows {
    /// If `paused`, these follows are only listed, until they are added again.
    pub(in crate::record) async fn start(
        rooms: Rooms,
        channels: Channels,
        catalogues: Arc<Catalogues>,
        from_flags: Vec<Target>,
        paused: bool,
    ) -> Result<Self, Error> {
        let mut listed = read_stored(&*rooms.services.log).await?;
        add_from_flags(&mut listed, from_flags.clone());
        let follows = Self {
            rooms,
            channels,
            catalogues,
            follows: Mutex::default(),
            changing: Default::default(),
            failing_channels: Arc::default(),
            own_flags: from_flags,
        };
        if !paused {
            let log = &*follows.rooms.services.log;
            // Outputs start later, and then want their channels' missed streams too.
            let for_outputs = log.rows::<OutputRow>().await?.into_iter().flat_map(|(_, output)| output.targets);
            let elsewhere = follows.flags_elsewhere().into_iter().map(|target| target.to_string());
            forget_all_but(log, listed.keys().cloned().chain(for_outputs).chain(elsewhere).collect()).await?;
            listed.values_mut().for_each(|follow| follows.run(follow, false));
        }
        *follows.follows.lock() = listed;
        Ok(follows)
    }

    pub(in crate::record) fn stop(&self) {
        self.follows.lock().clear();
    }

    pub(in crate::record) fn has_failing_channel(&self) -> bool {
        self.failing_channels.load(Relaxed) > 0
    }

    /// Without `past`, which takes a read of the store.
    pub fn list(&self) -> Vec<FollowInfo> {
        let follows = self.follows.lock();
        follows
            .values()
            .filter(|follow| follow.is_listed())
            .map(|follow| follow.info(&self.rooms.services.registry))
            .collect()
    }

    pub(in crate::record) fn channels(&self) -> Vec<(ChannelId, Option<String>)> {
        let confirmed = |follow: &Follow| {
            let info = follow.info(&self.rooms.services.registry);
            Some((ChannelId::exact(info.channel_id?)?, info.channel))
        };
        self.follows.lock().values().filter_map(confirmed).collect()
    }

    pub(in crate::record) fn targets(&self) -> Vec<Target> {
        let mut targets = Vec::new();
        for follow in self.follows.lock().values() {
            targets.extend(follow.info(&self.rooms.services.registry).videos.into_iter().map(Target::Video));
            if let Some(Work::Channel { watched, .. }) = &follow.work {
                targets.push(follow.target.clone());
                targets.extend(watched.lock().live.iter().copied().map(Target::Video));
            }
        }
        targets
    }

    /// They are recorded like follows, but neither listed nor removed as such.
    pub(in crate::record) fn set_output_targets(&self, targets: Vec<Target>) {
        let mut follows = self.follows.lock();
        follows.values_mut().for_each(|follow| follow.is_for_output = false);
        for target in targets {
            let follow = follows.entry(target.to_string()).or_insert_with(|| Follow::idle(target, None));
            follow.is_for_output = true;
            if follow.work.is_none() {
                self.run(follow, false);
            }
        }
        follows.retain(|_, follow| follow.is_for_output || follow.is_listed());
    }

    pub async fn list_with_past(&self) -> Result<Vec<FollowInfo>, Error> {
        let catalogues = self.catalogues.list(Purpose::Follow).await?.into_iter();
        let mut pasts: BTreeMap<_, _> = catalogues.map(|info| (info.target.to_string(), info.progress)).collect();
        let with_past = |follow: FollowInfo| FollowInfo { past: pasts.remove(&follow.target.to_string()), ..follow };
        Ok(self.list().into_iter().map(with_past).collect())
    }

    /// As `add`, and starts or stops the reading of a channel's past streams.
    pub async fn add_with_past(&self, target: Target, past: Past) -> Result<FollowInfo, Error> {
        let Target::Channel(channel) = target.clone() else {
            return match past {
                Past::Wanted { .. } => {
                    Err(Error::invalid("Only a channel has past streams. Leave `past` out for a video."))
                }
                Past::Unchanged | Past::Unwanted => self.add(target).await,
            };
        };
        let follow = self.add(target).await?;
        let _guard = self.changing.lock().await;
        let is_still_followed = self.follows.lock().contains_key(&follow.target.to_string());
        let catalogue = Catalogue::Channel(channel);
        let info = match past {
            Past::Wanted { since } if is_still_followed => {
                Some(self.catalogues.add(Purpose::Follow, catalogue, since).await?)
            }
            Past::Unwanted => self.catalogues.remove(Purpose::Follow, &catalogue).await.map(|_| None)?,
            Past::Wanted { .. } | Past::Unchanged => self.catalogues.get(Purpose::Follow, &catalogue).await?,
        };
        Ok(FollowInfo { past: info.map(|info| info.progress), ..follow })
    }

    /// Refuses what YouTube says does not exist, and accepts what it cannot be asked about just now. Following
    /// something again makes its rooms look again.
    pub async fn add(&self, target: Target) -> Result<FollowInfo, Error> {
        let past_streams = self.verify(&target).await?;
        self.catch_up().await?;
        let _guard = self.changing.lock().await;
        let log = &self.rooms.services.log;
        let name = target.to_string();
        let created = self.follows.lock().get(&name).map(|follow| follow.created);
        if created.is_none() && self.follows.lock().len() >= MOST_FOLLOWS {
            let message = format!("A server can have {MOST_FOLLOWS} follows. Remove those that are done.");
            return Err(Error::invalid(message));
        }
        let created = created.flatten().unwrap_or_else(|| self.rooms.services.now().wall);
        let mut rows = vec![RowChange::put(&name, &FollowRow { created })];
        // With the follow itself, since a command's own server may end before the channel's first check.
        if let Some(past_streams) = past_streams
            && log.row::<PastStreamsRow>(&name).await?.is_none()
        {
            rows.push(RowChange::put(&name, &past_streams));
        }
        log.change_rows(rows).await?;

        tracing::info!(%target, "following");
        let mut follows = self.follows.lock();
        let follow = follows.entry(name).or_insert_with(|| Follow::idle(target, None));
        follow.created = Some(created);
        match follow.work {
            Some(Work::Channel { .. }) => follow.videos().into_iter().for_each(|video| self.rooms.look_again(video)),
            _ => self.run(follow, true),
        }
        Ok(follow.info(&self.rooms.services.registry))
    }

    /// Says whether it was followed. A channel is found by any of its names.
    pub async fn remove(&self, target: &Target) -> Result<bool, Error> {
        self.catch_up().await?;
        let _guard = self.changing.lock().await;
        let id = self.channel_id(target).await?;
        let listed = |follow: &Follow| follow.is_listed().then(|| (follow.target.clone(), follow.is_from_flag));
        let all: Vec<_> = self.follows.lock().values().filter_map(listed).collect();
        let mut was_followed = false;
        for (followed, is_from_flag) in all {
            if followed != *target && (id.is_none() || self.channel_id(&followed).await? != id) {
                continue;
            }
            if is_from_flag {
                let message = format!("{followed} is set by --follow. Take it out there, and restart the server.");
                return Err(Error::invalid(message));
            }
            if let Target::Channel(channel) = &followed {
                self.catalogues.remove(Purpose::Follow, &Catalogue::Channel(channel.clone())).await?;
            }
            let name = followed.to_string();
            let rows = vec![
                RowChange::new::<PastStreamsRow>(&name, RowAction::Delete),
                RowChange::new::<FollowRow>(&name, RowAction::Delete),
            ];
            self.rooms.services.log.change_rows(rows).await?;
            self.unlist(&name);
            tracing::info!(target = %followed, "no longer following");
            was_followed = true;
        }
        Ok(was_followed)
    }

    fn unlist(&self, name: &str) {
        let mut follows = self.follows.lock();
        if let Some(mut follow) = follows.remove(name).filter(|follow| follow.is_for_output) {
            follow.created = None;
            follow.is_from_flag = false;
            // A channel's watcher must go on, or its rooms would stop for a moment.
            if matches!(follow.target, Target::Video(_)) {
                self.run(&mut follow, false);
            }
            follows.insert(name.into(), follow);
        }
    }

    async fn channel_id(&self, target: &Target) -> Result<Option<ChannelId>, Error> {
        match target {
            Target::Channel(channel) => self.channels.known(channel).await,
            Target::Video(_) => Ok(None),
        }
    }

    /// Gives a channel's past streams, if YouTube has listed them.
    pub(in crate::record) async fn verify(&self, target: &Target) -> Result<Option<PastStreamsRow>, Error> {
        let services = &self.rooms.services;
        match target {
            Target::Channel(channel) => match self.channels.on_air(channel, Party::Owner, async { Ok(()) }).await {
                Err(error) if error.code == ErrorCode::ChannelNotFound => Err(error),
                checked => Ok(checked
                    .ok()
                    .and_then(|on_air| Some(first_check(on_air.listing.over.as_ref()?, services.now().wall)))),
            },
            Target::Video(video) if !services.log.room(*video).await?.deleted => Ok(None),
            Target::Video(video) => {
                let requester = services.requester(Kind::Lookup, Party::Owner, true).with_deadline();
                match ChatFetcher::new(services.upstream.clone(), *video)
                    .look_up(&requester)
                    .await
                    .map(|video| video.chat)
                {
                    Ok(Chat::Closed(closed @ (Closed::NotFound | Closed::OrdinaryUpload))) => Err(closed.into()),
                    _ => Ok(None),
                }
            }
        }
    }

    fn run(&self, follow: &mut Follow, is_new: bool) {
        let want = if follow.is_listed() { Want::Video } else { Want::Output };
        follow.work = Some(match &follow.target {
            Target::Video(video) => Work::Video { _registration: self.rooms.follow(*video, want, is_new) },
            Target::Channel(channel) => {
                let watched = Arc::<Mutex<Watched>>::default();
                let watcher = Watcher {
                    channel: channel.clone(),
                    rooms: self.rooms.clone(),
                    channels: self.channels.clone(),
                    watched: watched.clone(),
                    failing: self.failing_channels.clone(),
                };
                Work::Channel { watched, _watcher: AbortOnDropHandle::new(tokio::spawn(watcher.run())) }
            }
        });
    }
}

impl Follow {
    fn idle(target: Target, created: Option<Timestamp>) -> Self {
        Self { target, created, is_from_flag: false, is_for_output: false, work: None }
    }

    /// Otherwise it is there only because an output names its target.
    fn is_listed(&self) -> bool {
        self.created.is_some() || self.is_from_flag
    }

    fn videos(&self) -> Vec<VideoId> {
        match (&self.target, &self.work) {
            (Target::Video(video), Some(_)) => vec![*video],
            (_, Some(Work::Channel { watched, .. })) => watched.lock().videos.keys().copied().collect(),
            _ => Vec::new(),
        }
    }

    fn info(&self, registry: &Registry) -> FollowInfo {
        let report = |video| (video, registry.report(video).unwrap_or_default());
        let mut rooms: Vec<_> = self.videos().into_iter().map(report).collect();
        rooms.sort_by_key(|(_, report)| report.follow);
        let unfinished = rooms.iter().filter(|(_, report)| report.follow != FollowState::Done);
        let mut info = FollowInfo {
            target: self.target.clone(),
            kind: if matches!(self.target, Target::Video(_)) { "video" } else { "channel" }.into(),
            channel_id: None,
            channel: None,
            state: rooms.first().map(|(_, report)| report.follow).unwrap_or_default(),
            videos: unfinished.map(|(video, _)| *video).collect(),
            created: self.created,
            error: rooms.iter().find_map(|(_, report)| report.follow_error.clone()),
            past: None,
        };
        if let Some(Work::Channel { watched, .. }) = &self.work {
            let watched = watched.lock();
            let failure = watched.failure.as_ref().map(|failure| failure.error.clone());
            let is_checked = watched.on_air.is_some() && failure.is_none();
            if rooms.is_empty() || info.state >= FollowState::Waiting {
                info.state = if is_checked { FollowState::Waiting } else { FollowState::Connecting };
            }
            // That one stream has no chat or no replay yet is nothing wrong with its channel.
            let mut errors = rooms.iter().filter_map(|(_, report)| report.follow_error.clone());
            info.error = failure.or_else(|| errors.find(|error| error.code.is_retryable()));
            info.channel_id = watched.on_air.as_ref().map(|on_air| on_air.id.to_string());
            info.channel = watched.on_air.as_ref().and_then(|on_air| on_air.listing.channel.clone());
        }
        info
    }
}

async fn read_stored(log: &dyn Log) -> Result<BTreeMap<String, Follow>, Error> {
    let mut follows = BTreeMap::new();
    for (name, FollowRow { created }) in log.rows().await? {
        follows.insert(name.clone(), Follow::idle(name.parse()?, Some(created)));
    }
    Ok(follows)
}

fn add_from_flags(follows: &mut BTreeMap<String, Follow>, targets: impl IntoIterator<Item = Target>) {
    for target in targets {
        follows.entry(target.to_string()).or_insert_with(|| Follow::idle(target, None)).is_from_flag = true;
    }
}
