//! `/healthz`. Anyone may ask, so it names no room.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    http::{answer::Json, call::Call, services::Services},
    model::{Error, api_name},
    store::Log,
};

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Problem {
    StorageFailing,
    StorageLow,
    StorageDamaged,
    UpstreamRateLimited,
    UpstreamFailing,
    Overloaded,
    FollowsFailing,
    OutputFailing,
    SignInExpired,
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
pub fn conditions(Services { store, youtube, recorder, outputs, .. }: &Services) -> [(Problem, bool); 9] {
    let health = store.health().borrow().clone();
    let recording = recorder.problems();
    [
        (Problem::StorageFailing, health.fault.is_some()),
        (Problem::StorageLow, health.space_is_low),
        (Problem::StorageDamaged, health.is_damaged),
        (Problem::UpstreamRateLimited, recording.rate_limited),
        // Lookups that fail leave no room that could be retrying.
        (Problem::UpstreamFailing, recording.upstream_failing || youtube.is_failing()),
        (Problem::Overloaded, recording.overloaded),
        (Problem::FollowsFailing, recording.follows_failing),
        (Problem::OutputFailing, outputs.is_failing()),
        (Problem::SignInExpired, youtube.is_sign_in_expired()),
    ]
}

impl Services {
    /// As `/healthz` names them.
    pub fn problems(&self) -> Vec<String> {
        problems(self).into_iter().map(api_name).collect()
    }
}
