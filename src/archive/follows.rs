//! The videos and channels that are recorded with no viewer.

use std::{collections::BTreeMap, fmt, str::FromStr, sync::Arc};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::{
    Channels,
    crew::{Crew, Work},
    follower::FollowState,
    missed::{first_check, forget_all_but},
};
use crate::{
    model::{ChannelId, ChannelRef, Error, ErrorCode, Timestamp, VideoId},
    store::{FollowRow, PastStreamsRow},
    youtube::{Chat, Closed, Priority, Visit},
};

const MOST_FOLLOWS: usize = 10_000;
const LOOKUPS_AT_ONCE: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr, JsonSchema)]
#[schemars(with = "String")]
pub enum Target {
    Video(VideoId),
    Channel(ChannelRef),
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let neither =
            |_| Error::invalid("That is no YouTube video or channel. Give a link, a video's id, an @handle or UC… id.");
        text.parse().map(Self::Video).or_else(|_| text.parse().map(Self::Channel)).map_err(neither)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Video(video) => video.fmt(f),
            Self::Channel(channel) => channel.fmt(f),
        }
    }
}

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
}

#[derive(Clone)]
pub struct Follows(Arc<Shared>);

struct Shared {
    channels: Channels,
    lookups: Arc<Semaphore>,
    follows: Mutex<BTreeMap<String, Follow>>,
    /// One change at a time, so that the store and `follows` agree.
    changing: tokio::sync::Mutex<()>,
}

struct Follow {
    target: Target,
    created: Option<Timestamp>,
    is_from_flag: bool,
    work: Arc<Mutex<Work>>,
    watcher: Option<AbortOnDropHandle<()>>,
}

impl Follows {
    /// If `paused`, these follows are only listed, until they are added again.
    pub async fn start(channels: Channels, from_flags: Vec<Target>, paused: bool) -> Result<Self, Error> {
        let rows = channels.hub().store().read(|snapshot| snapshot.rows::<FollowRow>()).await?;
        let lookups = Arc::new(Semaphore::new(LOOKUPS_AT_ONCE));
        let follows =
            Self(Arc::new(Shared { channels, lookups, follows: Mutex::default(), changing: Default::default() }));
        let mut listed = BTreeMap::new();
        for (name, FollowRow { created }) in rows {
            listed.insert(name.clone(), Follow::idle(name.parse()?, Some(created)));
        }
        for target in from_flags {
            listed.entry(target.to_string()).or_insert_with(|| Follow::idle(target, None)).is_from_flag = true;
        }
        if !paused {
            forget_all_but(follows.0.channels.hub().store(), listed.keys().cloned().collect()).await?;
            listed.values_mut().for_each(|follow| follows.run(follow, false));
        }
        *follows.0.follows.lock() = listed;
        Ok(follows)
    }

    pub fn stop(&self) {
        self.0.follows.lock().clear();
    }

    pub fn list(&self) -> Vec<FollowInfo> {
        self.0.follows.lock().values().map(Follow::info).collect()
    }

    /// Refuses what YouTube says does not exist, and accepts what it cannot be asked about just now. Following
    /// something again makes its follower look again.
    pub async fn add(&self, target: Target) -> Result<FollowInfo, Error> {
        let past_streams = self.verify(&target).await?;
        let _alone = self.0.changing.lock().await;
        let name = target.to_string();
        let (count, created) = {
            let follows = self.0.follows.lock();
            (follows.len(), follows.get(&name).map(|follow| follow.created))
        };
        if created.is_none() && count >= MOST_FOLLOWS {
            return Err(Error::invalid(format!(
                "A server can have {MOST_FOLLOWS} follows. Remove those that are done."
            )));
        }
        let row = FollowRow { created: created.flatten().unwrap_or_else(Timestamp::now) };
        let (created, stored_name) = (Some(row.created), name.clone());
        let keep = self.0.channels.hub().store().write(move |store| {
            // With the follow itself, since a command's own server may end before the channel's first check.
            if let Some(past_streams) = &past_streams
                && store.row::<PastStreamsRow>(&stored_name)?.is_none()
            {
                store.put(&stored_name, past_streams)?;
            }
            store.put(&stored_name, &row)
        });
        keep.await?;

        tracing::info!(%target, "following");
        let mut follows = self.0.follows.lock();
        let follow = follows.entry(name).or_insert_with(|| Follow::idle(target, created));
        follow.created = created;
        if follow.is_running() {
            follow.work.lock().poke();
        } else {
            self.run(follow, true);
        }
        Ok(follow.info())
    }

    /// Says whether it was followed. A channel is found by any of its names.
    pub async fn remove(&self, target: &Target) -> Result<bool, Error> {
        let _alone = self.0.changing.lock().await;
        let id = self.channel_id(target).await?;
        let all: Vec<_> =
            self.0.follows.lock().values().map(|follow| (follow.target.clone(), follow.is_from_flag)).collect();
        let mut was_followed = false;
        for (followed, is_from_flag) in all {
            if followed != *target && (id.is_none() || self.channel_id(&followed).await? != id) {
                continue;
            }
            if is_from_flag {
                return Err(Error::invalid(format!(
                    "{followed} is set by --follow. Take it out there, and restart the server."
                )));
            }
            let name = followed.to_string();
            let forget = self.0.channels.hub().store().write(move |store| {
                store.delete::<PastStreamsRow>(&name)?;
                store.delete::<FollowRow>(&name)
            });
            forget.await?;
            self.0.follows.lock().remove(&followed.to_string());
            tracing::info!(target = %followed, "no longer following");
            was_followed = true;
        }
        Ok(was_followed)
    }

    async fn channel_id(&self, target: &Target) -> Result<Option<ChannelId>, Error> {
        match target {
            Target::Channel(channel) => self.0.channels.known(channel).await,
            Target::Video(_) => Ok(None),
        }
    }

    /// Gives a channel's past streams, if YouTube has listed them.
    async fn verify(&self, target: &Target) -> Result<Option<PastStreamsRow>, Error> {
        let hub = self.0.channels.hub();
        match target {
            Target::Channel(channel) => match self.0.channels.on_air(channel, || Ok(())).await {
                Err(error) if error.code == ErrorCode::ChannelNotFound => Err(error),
                checked => Ok(checked.ok().and_then(|on_air| on_air.listing.over.as_deref().map(first_check))),
            },
            Target::Video(video) if !hub.room(*video).await?.feed().record.deleted => Ok(None),
            Target::Video(video) => {
                match Visit::new(hub.youtube().clone(), *video).look_up(Priority::Lookup).await.map(|video| video.chat)
                {
                    Ok(Chat::Closed(closed @ (Closed::NotFound | Closed::OrdinaryUpload))) => Err(closed.into()),
                    _ => Ok(None),
                }
            }
        }
    }

    fn run(&self, follow: &mut Follow, is_new: bool) {
        let crew =
            Crew { channels: self.0.channels.clone(), lookups: self.0.lookups.clone(), work: follow.work.clone() };
        match &follow.target {
            Target::Video(video) => crew.tend(*video, false, is_new),
            Target::Channel(channel) => {
                follow.watcher = Some(AbortOnDropHandle::new(tokio::spawn(crew.watch(channel.clone()))))
            }
        }
    }
}

impl Follow {
    fn idle(target: Target, created: Option<Timestamp>) -> Self {
        Self { target, created, is_from_flag: false, work: Arc::default(), watcher: None }
    }

    fn is_running(&self) -> bool {
        self.watcher.is_some() || self.work.lock().statuses().iter().any(|(_, (state, _))| *state != FollowState::Done)
    }

    fn info(&self) -> FollowInfo {
        let work = self.work.lock();
        let statuses = work.statuses();
        let on_air = work.channel.as_ref().and_then(|checked| checked.as_ref().ok());
        let (state, error) = statuses.first().map(|(_, status)| status.clone()).unwrap_or_default();
        let (kind, state, error) = match (&self.target, &work.channel) {
            (Target::Video(_), _) => ("video", state, error),
            (Target::Channel(_), checked) => {
                let idle = if on_air.is_some() { FollowState::Waiting } else { FollowState::Connecting };
                let error = checked.clone().and_then(Result::err).or(error.filter(|error| error.code.waiting_helps()));
                ("channel", if state == FollowState::Recording { state } else { idle }, error)
            }
        };
        FollowInfo {
            target: self.target.clone(),
            kind: kind.into(),
            channel_id: on_air.map(|on_air| on_air.id.to_string()),
            channel: on_air.and_then(|on_air| on_air.listing.channel.clone()),
            state,
            videos: statuses
                .iter()
                .filter(|(_, (state, _))| *state != FollowState::Done)
                .map(|(video, _)| *video)
                .collect(),
            created: self.created,
            error,
        }
    }
}
