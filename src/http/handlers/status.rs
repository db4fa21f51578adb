//! `/v1/status`: how the server is doing, for its owner.

use std::{path::Path, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    health,
    nodes::{self, NodeStatus},
    problems::Problem,
};
use crate::{
    access::Sample,
    http::{answer::Json, call::Call, services::Services},
    model::Error,
    record::{Needed, Pace},
    store::{FILE_NAME, FileDisk, Log, Store},
};

/// Before this, a backlog or a replay would pass for the usual rate of growth.
const GROWTH_KNOWN_AFTER: Duration = Duration::from_secs(600);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    version: &'static str,
    uptime_seconds: u64,
    problems: Vec<Problem>,
    viewers: u32,
    pollers: usize,
    max_rooms: usize,
    store: StoreStatus,
    upstream: UpstreamStatus,
    /// The 429s of each minute of the last hour.
    rate_limited: Vec<Sample>,
    /// Every running node of a cluster, or this server alone. `viewers`, `pollers` and `upstream` above are its own.
    nodes: Vec<NodeStatus>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StoreStatus {
    rooms: u64,
    messages: u64,
    bytes: Option<u64>,
    free_bytes: Option<u64>,
    bytes_per_day: Option<f64>,
    days_left: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct UpstreamStatus {
    pace: Pace,
    needed: Needed,
    failures: u64,
}

pub async fn show(Call { services, .. }: Call) -> Result<Json<ServerStatus>, Error> {
    let recorder = &services.recorder;
    let upstream = services.youtube.stats();
    let nodes = nodes::all(&services);
    let mut needed = recorder.needed();
    // Every node follows every channel, and they share the checks.
    needed.channels /= nodes.len() as f64;
    Ok(Json(ServerStatus {
        store: store_status(&services).await?,
        version: env!("CARGO_PKG_VERSION"),
        uptime_seconds: services.started.elapsed().as_secs(),
        problems: health::problems(&services),
        viewers: services.limits.open_streams(),
        pollers: recorder.polled_states().len(),
        max_rooms: recorder.settings().max_rooms,
        upstream: UpstreamStatus { pace: recorder.pace(), needed, failures: upstream.failures.get() },
        nodes,
        rate_limited: services.limits.refusals.history(upstream.rate_limited.get()),
    }))
}

async fn store_status(
    Services { store, retention: settings, min_free_space, folder, started, .. }: &Services,
) -> Result<StoreStatus, Error> {
    let usage = store.usage().await?;
    let uptime = started.elapsed();
    let health = store.health().borrow().clone();

    let grown = store.stats().messages_of_all_nodes.get() as f64 * usage.bytes as f64 / usage.messages.max(1) as f64;
    let per_day = (uptime >= GROWTH_KNOWN_AFTER).then(|| grown * 86_400.0 / uptime.as_secs_f64());
    let usable = health.free_space.map(|free| (free + health.reusable_space).saturating_sub(*min_free_space));
    let is_capped = settings.max_store_size.zip(usable).is_some_and(|(most, usable)| most <= usage.bytes + usable);
    let days_left = usable
        .zip(per_day)
        .filter(|(_, per_day)| *per_day > 0.0 && !is_capped)
        .map(|(usable, per_day)| usable as f64 / per_day);

    Ok(StoreStatus {
        rooms: usage.rooms,
        messages: usage.messages,
        bytes: store_size(store, folder).await,
        free_bytes: health.free_space,
        bytes_per_day: per_day.map(f64::round),
        days_left: days_left.map(f64::floor),
    })
}

/// The disk space that the store takes.
pub async fn store_size(store: &Store, folder: &Path) -> Option<u64> {
    if let Some(size) = store.database_size().await {
        return size.ok();
    }
    tokio::fs::metadata(folder.join(FILE_NAME)).await.ok().map(|file| FileDisk::space_taken(&file))
}
