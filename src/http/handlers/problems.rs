//! What can be wrong with this server, as `/healthz` names it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{http::services::Services, store::Log};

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
    pub(super) fn is_cut_off(&self) -> bool {
        !self.store.is_reachable() || self.node.as_ref().is_some_and(|node| node.is_away())
    }
}
