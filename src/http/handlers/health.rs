//! `/healthz`. Anyone may ask, so it names no room.

use serde_json::json;

use super::Call;
use crate::{
    http::reply::{self, Response},
    model::{Error, RoomState},
};

pub async fn check(call: Call) -> Result<Response, Error> {
    let hub = &call.services.hub;
    let health = hub.store().health().borrow().clone();
    let problems = [
        ("storage_failing", health.fault.is_some()),
        ("storage_low", health.space_is_low),
        ("upstream_rate_limited", hub.youtube().pace().paused_seconds > 0),
        ("upstream_failing", hub.polled_rooms().iter().any(|room| room.feed().state == RoomState::Retrying)),
    ];
    let problems: Vec<&str> = problems.into_iter().filter_map(|(name, is_so)| is_so.then_some(name)).collect();
    Ok(reply::ok(&match problems.is_empty() {
        true => json!({ "status": "ok" }),
        false => json!({ "status": "degraded", "problems": problems }),
    }))
}
