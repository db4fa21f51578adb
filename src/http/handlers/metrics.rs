//! `/metrics`. Every label has a fixed set of values, so the number of series never grows.

use std::{sync::atomic::AtomicU64, time::Duration};

use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use serde::Serialize;
use tokio::time::timeout;

use super::{problems, status};
use crate::{
    http::{answer::media_answer, call::Call, reply, services::Services},
    model::{Error, RoomState, api_name},
    record::FollowState,
    store::Log,
};

/// A store in trouble costs a scrape only the figures that are read from it.
const STORE_TIMEOUT: Duration = Duration::from_secs(2);

media_answer!(Exposition: "text/plain");

struct Metrics(Registry);

pub async fn show(Call { services, .. }: Call) -> Result<Exposition, Error> {
    let mut metrics = Metrics(Registry::with_prefix("chatspool"));
    metrics.server(&services);
    metrics.upstream(&services);
    metrics.store(&services).await;
    let mut text = String::new();
    prometheus_text::encode(&mut text, &metrics.0).expect("a String takes every write");
    Ok(Exposition(reply::with_body(prometheus_text::CONTENT_TYPE, text)))
}

impl Metrics {
    fn server(&mut self, services: &Services) {
        let Services { recorder, youtube, limits, started, .. } = services;
        self.gauges("build_info", "The version that runs", "version", [(env!("CARGO_PKG_VERSION"), 1)]);
        self.gauge("uptime_seconds", "Time since the server started", started.elapsed().as_secs() as f64);
        let problems = problems::conditions(services).map(|(problem, holds)| (api_name(problem), holds.into()));
        self.gauges("problem", "1 while /healthz reports this problem", "problem", problems);
        self.gauge("viewers", "Open streams", limits.open_streams().into());

        use RoomState::{Live, Paused, Replay, Retrying, Upcoming};
        let rooms = recorder.polled_states();
        let rooms = count_states([RoomState::Connecting, Upcoming, Live, Replay, Retrying, Paused], &rooms);
        self.gauges("rooms", "Rooms that have a poller", "state", rooms);
        self.gauge("max_rooms", "The setting --max-rooms", recorder.settings().max_rooms as f64);

        use FollowState::{Done, Queued, Recording, Waiting};
        let follows: Vec<_> = recorder.follows.list().iter().map(|follow| follow.state).collect();
        let follows = count_states([FollowState::Connecting, Recording, Queued, Waiting, Done], &follows);
        self.gauges("follows", "Followed videos and channels", "state", follows);

        let refusals = Family::<_, Counter>::default();
        refusals.get_or_create(&[("direction", "sent")]).inc_by(limits.refusals.sent.get());
        refusals.get_or_create(&[("direction", "received")]).inc_by(youtube.stats().rate_limited.get());
        self.0.register("rate_limited", "429 answers sent to clients, or received from YouTube", refusals);
    }

    fn upstream(&mut self, Services { recorder, youtube, .. }: &Services) {
        let stats = youtube.stats().clone();
        self.0.register("upstream_request_seconds", "Time that a poll or lookup takes", stats.request_seconds);
        self.0.register("upstream_failures", "Requests to YouTube that failed or were refused", stats.failures);
        let share = recorder.pace().share;
        self.gauge("upstream_pace_ratio", "The share of --upstream-rate in force, which is under 1 after a 429", share);
    }

    async fn store(&mut self, Services { store, folder, .. }: &Services) {
        let stats = store.stats().clone();
        self.0.register("messages", "Messages stored", stats.messages);
        self.0.register("unknown_items", "Messages stored as unknown", stats.unknown);
        self.0.register("gaps", "Gaps stored", stats.gaps);
        self.0.register("commit_seconds", "Time that a durable commit takes", stats.commit_seconds);
        let free = store.health().borrow().free_space;
        if let Some(free) = free {
            self.gauge("store_free_bytes", "Free space on the store's disk", free as f64);
        }
        let size = timeout(STORE_TIMEOUT, status::store_size(store, folder));
        let (size, usage) = tokio::join!(size, timeout(STORE_TIMEOUT, store.usage()));
        if let Ok(Some(size)) = size {
            self.gauge("store_size_bytes", "Disk space that the store takes", size as f64);
        }
        if let Ok(Ok(usage)) = usage {
            self.gauge("store_rooms", "Rooms in the store", usage.rooms as f64);
            self.gauge("store_messages", "Messages in the store", usage.messages as f64);
        }
    }

    fn gauge(&mut self, name: &str, help: &str, value: f64) {
        self.0.register(name, help, ConstGauge::new(value));
    }

    fn gauges(
        &mut self,
        name: &str,
        help: &str,
        label: &'static str,
        values: impl IntoIterator<Item = (impl Into<String>, u64)>,
    ) {
        let family = Family::<_, Gauge<u64, AtomicU64>>::default();
        for (key, value) in values {
            family.get_or_create(&[(label, key.into())]).set(value);
        }
        self.0.register(name, help, family);
    }
}

/// How often each state occurs, zeros included, under the name that the API gives it.
fn count_states<State: PartialEq + Serialize, const N: usize>(
    states: [State; N],
    found: &[State],
) -> [(String, u64); N] {
    states.map(|state| {
        let count = found.iter().filter(|found| **found == state).count();
        (api_name(state), count as u64)
    })
}
