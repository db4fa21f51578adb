//! `/healthz`. Anyone may ask, so it names no room.

use serde_json::json;

use super::Call;
use crate::{
    http::reply::{self, Response},
    model::{Error, RoomState},
    relay::Hub,
};

pub async fn check(call: Call) -> Result<Response, Error> {
    Ok(reply::ok(&match problems(&call.services.hub) {
        problems if problems.is_empty() => json!({ "status": "ok" }),
        problems => json!({ "status": "degraded", "problems": problems }),
    }))
}

pub fn problems(hub: &Hub) -> Vec<&'static str> {
    let health = hub.store().health().borrow().clone();
    let problems = [
        ("storage_failing", health.fault.is_some()),
        ("storage_low", health.space_is_low),
        ("upstream_rate_limited", hub.youtube().pace().paused_seconds > 0),
        ("upstream_failing", hub.polled_rooms().iter().any(|room| room.feed().state == RoomState::Retrying)),
    ];
    problems.into_iter().filter_map(|(name, is_so)| is_so.then_some(name)).collect()
}
