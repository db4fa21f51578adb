//! `/healthz` and `/readyz`. Anyone may ask, so they name no room.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::nodes;
use crate::{
    http::{answer::Json, call::Call, services::Services},
    model::{Error, api_name},
    store::{Log, StoreError},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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

#[derive(Serialize, JsonSchema)]
pub struct Readiness {
    ready: bool,
}

pub async fn check(Call { services, .. }: Call) -> Result<Json<Health>, Error> {
    let problems = problems(&services);
    let status = if problems.is_empty() { HealthStatus::Ok } else { HealthStatus::Degraded };
    Ok(Json(Health { status, problems }))
}

/// A node that cannot reach its database can open no room. A server that is stopping takes no connection.
pub async fn check_ready(Call { services, .. }: Call) -> Result<Json<Readiness>, Error> {
    match services.is_cut_off() {
        true => Err(StoreError::away().into()),
        false => Ok(Json(Readiness { ready: true })),
    }
}

/// Those of all nodes.
pub fn problems(services: &Services) -> Vec<Problem> {
    let elsewhere = nodes::others(services).into_iter().flat_map(|node| node.problems);
    let all: BTreeSet<_> = own_problems(services).into_iter().chain(elsewhere).collect();
    all.into_iter().collect()
}

pub fn own_problems(services: &Services) -> Vec<Problem> {
    conditions(services).into_iter().filter_map(|(problem, holds)| holds.then_some(problem)).collect()
}

/// Each thing that can be wrong, and whether it is.
pub fn conditions(services: &Services) -> [(Problem, bool); 9] {
    let Services { store, youtube, recorder, outputs, .. } = services;
    let health = store.health().borrow().clone();
    let recording = recorder.problems();
    [
        (Problem::StorageFailing, health.fault.is_some() || services.is_cut_off()),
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
    fn is_cut_off(&self) -> bool {
        !self.store.is_reachable() || self.node.as_ref().is_some_and(|node| node.is_away())
    }

    /// As `/healthz` names them.
    pub fn problems(&self) -> Vec<String> {
        problems(self).into_iter().map(api_name).collect()
    }
}
