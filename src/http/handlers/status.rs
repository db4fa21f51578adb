//! `/v1/status`: how the server is doing, for its owner.

use std::{os::unix::fs::MetadataExt, time::Duration};

use serde_json::json;

use super::{Call, health};
use crate::{
    archive,
    http::reply::{self, Response},
    model::Error,
    store::FILE_NAME,
};

/// Before this, a backlog or a replay would pass for the usual rate of growth.
const GROWTH_KNOWN_AFTER: Duration = Duration::from_secs(600);

pub async fn show(Call { services, .. }: Call) -> Result<Response, Error> {
    let (hub, settings) = (&services.hub, &services.archive);
    let (usage, uptime) = (archive::usage(hub.store()).await?, services.started.elapsed());
    let (stored, upstream) = (hub.store().stats(), hub.youtube().stats());
    let free = hub.store().health().borrow().free_space;
    let size = store_size(settings).await;

    let grown = stored.messages.get() as f64 * usage.footprint as f64 / usage.messages.max(1) as f64;
    let per_day = (uptime >= GROWTH_KNOWN_AFTER).then(|| grown * 86_400.0 / uptime.as_secs_f64());
    let usable = free.map(|free| free.saturating_sub(settings.min_free_space));
    let is_capped = settings.max_store_size.zip(usable).is_some_and(|(most, usable)| most <= usage.footprint + usable);
    let days_left = usable
        .zip(per_day)
        .filter(|(_, per_day)| *per_day > 0.0 && !is_capped)
        .map(|(usable, per_day)| usable as f64 / per_day);

    Ok(reply::ok(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "uptimeSeconds": uptime.as_secs(),
        "problems": health::problems(hub),
        "viewers": services.limits.open_streams(),
        "pollers": hub.polled_rooms().len(),
        "maxRooms": hub.settings().max_rooms,
        "store": {
            "rooms": usage.rooms,
            "messages": usage.messages,
            "bytes": size,
            "freeBytes": free,
            "bytesPerDay": per_day.map(f64::round),
            "daysLeft": days_left.map(f64::floor),
        },
        "upstream": {
            "pace": hub.youtube().pace(),
            "failures": upstream.failures.get(),
        },
        "rateLimited": services.limits.refusals.history(upstream.rate_limited.get()),
    })))
}

/// The disk space that the store takes. The file is sparse, so its length says little.
pub async fn store_size(settings: &archive::Settings) -> Option<u64> {
    tokio::fs::metadata(settings.folder.join(FILE_NAME)).await.ok().map(|file| file.blocks() * 512)
}
