//! `/healthz`. Anyone may ask, so it names no room.

use serde_json::json;

use super::Call;
use crate::{
    http::{
        Services,
        reply::{self, Response},
    },
    model::{Error, RoomState},
    relay::Hub,
};

pub async fn check(call: Call) -> Result<Response, Error> {
    Ok(reply::ok(&match call.services.problems() {
        problems if problems.is_empty() => json!({ "status": "ok" }),
        problems => json!({ "status": "degraded", "problems": problems }),
    }))
}

pub fn problems(hub: &Hub) -> Vec<&'static str> {
    conditions(hub).into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect()
}

/// Each thing that can be wrong, and whether it is.
pub fn conditions(hub: &Hub) -> [(&'static str, bool); 4] {
    let health = hub.store().health().borrow().clone();
    let is_retrying = hub.polled_rooms().iter().any(|room| room.feed().state == RoomState::Retrying);
    [
        ("storage_failing", health.fault.is_some()),
        ("storage_low", health.space_is_low),
        ("upstream_rate_limited", hub.youtube().pace().paused_seconds > 0),
        // A followed channel that cannot be checked has no room that could be retrying.
        ("upstream_failing", is_retrying || hub.youtube().is_failing()),
    ]
}

impl Services {
    pub fn problems(&self) -> Vec<&'static str> {
        problems(&self.hub)
    }
}
