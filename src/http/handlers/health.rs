//! `/healthz` and `/readyz`. Anyone may ask, so they name no room.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    nodes,
    problems::{Problem, own_problems},
};
use crate::{
    http::{answer::Json, call::Call, services::Services},
    model::{Error, api_name},
    store::StoreError,
};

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

impl Services {
    /// As `/healthz` names them.
    pub fn problems(&self) -> Vec<String> {
        problems(self).into_iter().map(api_name).collect()
    }
}
