//! What is on at a channel. YouTube is asked at most once each `--follow-interval`, however many want to know.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{
    FutureExt, StreamExt,
    future::{BoxFuture, Shared},
    stream::{self, BoxStream},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use crate::{
    model::{ChannelId, ChannelRef, Error, ErrorCode, Timestamp, VideoId},
    relay::Hub,
    store::HandleRow,
    youtube::{Listed, Listing, Priority},
};

const FAILURE_REMEMBERED: Duration = Duration::from_secs(10);
/// A waiting room is worth reading from this long before its start, until it is this late.
const NEAR_BEFORE: Duration = Duration::from_secs(2 * 3600);
const NEAR_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Channels {
    hub: Hub,
    interval: Duration,
    checks: Arc<Mutex<HashMap<ChannelRef, Shared<BoxFuture<'static, Check>>>>>,
}

#[derive(Clone)]
struct Check {
    outcome: Result<Arc<OnAir>, Error>,
    expires: Instant,
}

#[derive(Debug)]
pub struct OnAir {
    pub id: ChannelId,
    pub listing: Listing,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Channel")]
pub struct ChannelStatus {
    channel_id: ChannelId,
    channel: Option<String>,
    live: bool,
    /// Of the stream that is live.
    video_id: Option<VideoId>,
    title: Option<String>,
    /// The waiting room that starts next.
    upcoming: Option<VideoId>,
    starts_at: Option<Timestamp>,
}

impl OnAir {
    /// The streams whose chat is worth reading now: live ones, then waiting rooms that are near their start.
    pub fn worth_reading(&self) -> Vec<&Listed> {
        let streams = self.listing.streams.iter().filter(|stream| !stream.members_only);
        let mut streams: Vec<_> = streams.filter(|stream| stream.live || is_near(stream.starts_at)).collect();
        streams.sort_by_key(|stream| (!stream.live, stream.starts_at.unwrap_or(Timestamp::MAX)));
        streams
    }

    /// `Some(false)` for a waiting room, and `None` for a video that is not listed.
    pub fn is_live(&self, video: VideoId) -> Option<bool> {
        self.listing.streams.iter().find(|stream| stream.video == video).map(|stream| stream.live)
    }

    pub fn status(&self) -> ChannelStatus {
        let (streams, stale) = (self.listing.streams.iter(), Timestamp::now().before(NEAR_AFTER));
        let live = streams.clone().filter(|stream| stream.live).min_by_key(|stream| stream.members_only);
        let start = |stream: &&Listed| stream.starts_at.filter(|start| *start > stale).unwrap_or(Timestamp::MAX);
        let upcoming = streams.filter(|stream| !stream.live).min_by_key(start);
        ChannelStatus {
            channel_id: self.id,
            channel: self.listing.channel.clone(),
            live: live.is_some(),
            video_id: live.map(|stream| stream.video),
            title: live.and_then(|stream| stream.title.clone()),
            upcoming: upcoming.map(|stream| stream.video),
            starts_at: upcoming.and_then(|stream| stream.starts_at),
        }
    }
}

/// A start that is not known may be near.
pub fn is_near(starts_at: Option<Timestamp>) -> bool {
    let now = Timestamp::now();
    starts_at.is_none_or(|start| start.since(now) <= NEAR_BEFORE && now.since(start) <= NEAR_AFTER)
}

impl Channels {
    pub fn new(hub: Hub, interval: Duration) -> Self {
        Self { hub, interval, checks: Arc::default() }
    }

    pub fn hub(&self) -> &Hub {
        &self.hub
    }

    pub fn interval(&self) -> Duration {
        self.interval
    }

    /// The channel's id, if YouTube has ever confirmed it to this store.
    pub async fn known(&self, channel: &ChannelRef) -> Result<Option<ChannelId>, Error> {
        let name = channel.to_string();
        Ok(self.hub.store().read(move |snapshot| snapshot.row(&name)).await?.map(|HandleRow(id)| id))
    }

    /// `admit` is asked only if this very call would make YouTube look up a channel that the store does not know.
    pub async fn on_air(
        &self,
        channel: &ChannelRef,
        admit: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Arc<OnAir>, Error> {
        self.check(channel, Priority::Lookup, admit).await?.outcome
    }

    /// What is on now, and then again at each interval.
    pub fn watch(&self, channel: ChannelRef) -> BoxStream<'static, Result<Arc<OnAir>, Error>> {
        let watch = stream::unfold((self.clone(), channel, Instant::now()), async |(channels, channel, due)| {
            sleep_until(due).await;
            let check = channels.check(&channel, Priority::Bulk, || Ok(())).await;
            let Check { outcome, expires } = check.unwrap_or_else(|error| channels.conclude(Err(error)));
            Some((outcome, (channels, channel, expires)))
        });
        watch.boxed()
    }

    async fn check(
        &self,
        channel: &ChannelRef,
        priority: Priority,
        admit: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Check, Error> {
        let is_current =
            |check: &Shared<BoxFuture<Check>>| check.peek().is_none_or(|check| Instant::now() < check.expires);
        let cached = self.checks.lock().get(channel).filter(|check| is_current(check)).cloned();
        if let Some(check) = cached {
            return Ok(check.await);
        }
        let known = self.known(channel).await?;
        let key = known.map_or_else(|| channel.clone(), ChannelRef::Id);
        let check = {
            let mut checks = self.checks.lock();
            if !checks.get(&key).is_some_and(is_current) {
                if known.is_none() {
                    admit()?;
                }
                checks.retain(|_, check| is_current(check));
                let check = self.clone().ask(channel.clone(), known, priority).boxed().shared();
                // Driven by a task of its own, so that one asker who stalls or leaves holds up no other.
                tokio::spawn(check.clone());
                checks.insert(key.clone(), check);
            }
            checks[&key].clone()
        };
        Ok(check.await)
    }

    async fn ask(self, channel: ChannelRef, known: Option<ChannelId>, priority: Priority) -> Check {
        let youtube = self.hub.youtube();
        let mut found = youtube.streams(&known.map_or_else(|| channel.clone(), ChannelRef::Id), priority).await;
        if found == Ok(None) && known.is_some() && matches!(channel, ChannelRef::Name(_)) {
            // The handle may have moved to another channel.
            found = youtube.streams(&channel, priority).await;
        }
        let not_found =
            || Error::new(ErrorCode::ChannelNotFound, format!("YouTube has no channel {channel}. Check the spelling."));
        let outcome = found.map_err(Error::from).and_then(|found| found.ok_or_else(not_found));
        let check = self.conclude(outcome.map(|(id, listing)| Arc::new(OnAir { id, listing })));
        if let Some(id) = check.outcome.as_ref().ok().map(|on_air| on_air.id).filter(|id| Some(*id) != known) {
            let names = [channel.to_string(), id.to_string()];
            // A disk that fails has said so already, and the name is only resolved again.
            let remember =
                self.hub.store().write(move |store| names.iter().try_for_each(|name| store.put(name, &HandleRow(id))));
            let _ = remember.await;
            let by_id = std::future::ready(check.clone()).boxed().shared();
            // It must be seen to be done, or it would never expire.
            by_id.clone().await;
            self.checks.lock().insert(ChannelRef::Id(id), by_id);
        }
        check
    }

    fn conclude(&self, outcome: Result<Arc<OnAir>, Error>) -> Check {
        let lasts = match &outcome {
            Err(error) if error.code.waiting_helps() => self.interval.min(FAILURE_REMEMBERED),
            _ => self.interval,
        };
        Check { outcome, expires: Instant::now() + lasts }
    }
}
