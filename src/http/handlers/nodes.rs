//! What each node of a cluster tells the others of itself, for `/healthz` and `/v1/status`.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::problems::{Problem, own_problems};
use crate::{cluster::Node, http::services::Services};

const TOPIC: &str = "status";
const PUBLISH_EVERY: Duration = Duration::from_millis(500);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Node")]
pub struct NodeStatus {
    /// Its machine's name and its port.
    name: String,
    /// Whether it gave this answer.
    is_answering: bool,
    version: String,
    uptime_seconds: u64,
    viewers: u32,
    pollers: usize,
    max_rooms: usize,
    pub(super) problems: Vec<Problem>,
}

impl NodeStatus {
    fn of(services: &Services) -> Self {
        Self {
            name: services.name.clone(),
            is_answering: false,
            version: env!("CARGO_PKG_VERSION").into(),
            uptime_seconds: services.started.elapsed().as_secs(),
            viewers: services.limits.open_streams(),
            pollers: services.recorder.polled_states().len(),
            max_rooms: services.recorder.settings().max_rooms,
            problems: own_problems(services),
        }
    }
}

/// By name. A server with a store of its own is the only one.
pub fn all(services: &Services) -> Vec<NodeStatus> {
    let mut nodes = others(services);
    nodes.push(NodeStatus { is_answering: true, ..NodeStatus::of(services) });
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    nodes
}

pub fn others(services: &Services) -> Vec<NodeStatus> {
    services.node.iter().flat_map(|node| node.peers(TOPIC)).map(|peer| peer.value).collect()
}

pub async fn keep_publishing_status(services: Arc<Services>, node: Arc<Node>) {
    loop {
        node.publish(TOPIC, &NodeStatus::of(&services));
        // Lookups that fail leave no room that could say so.
        if services.youtube.is_failing() {
            node.note_blocked();
        }
        sleep(PUBLISH_EVERY).await;
    }
}
