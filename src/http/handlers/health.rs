//! `/healthz`. Anyone may ask, so it names no room.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    http::{answer::Json, call::Call, services::Services},
    model::{Error, RoomState, api_name},
};

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    StorageFailing,
    StorageLow,
    UpstreamRateLimited,
    UpstreamFailing,
}

#[derive(Serialize, JsonSchema)]
pub struct Health {
    status: HealthStatus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    problems: Vec<Problem>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum HealthStatus {
    Ok,
    Degraded,
}

pub async fn check(Call { services, .. }: Call) -> Result<Json<Health>, Error> {
    let problems = problems(&services);
    let status = if problems.is_empty() { HealthStatus::Ok } else { HealthStatus::Degraded };
    Ok(Json(Health { status, problems }))
}

pub fn problems(services: &Services) -> Vec<Problem> {
    conditions(services).into_iter().filter_map(|(problem, holds)| holds.then_some(problem)).collect()
}

/// Each thing that can be wrong, and whether it is.
pub fn conditions(Services { hub, .. }: &Services) -> [(Problem, bool); 4] {
    let health = hub.store().health().borrow().clone();
    let is_retrying = hub.polled_rooms().iter().any(|room| room.feed().state == RoomState::Retrying);
    [
        (Problem::StorageFailing, health.fault.is_some()),
        (Problem::StorageLow, health.space_is_low),
        (Problem::UpstreamRateLimited, hub.youtube().pace().paused_seconds > 0),
        // A followed channel that cannot be checked has no room that could be retrying.
        (Problem::UpstreamFailing, is_retrying || hub.youtube().is_failing()),
    ]
}

impl Services {
    /// As `/healthz` names them.
    pub fn problems(&self) -> Vec<String> {
        problems(self).into_iter().map(api_name).collect()
    }
}
