//! How the nodes of a cluster share work through their database: leases, and notes to each other.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::StoreError;

/// Drawn at random at each start.
pub type NodeId = i64;

/// One node's right to one piece of work. It is good until another node takes it, which none may while its holder
/// keeps renewing it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lease {
    pub work: Arc<str>,
    pub node: NodeId,
    /// Higher than that of each earlier lease on the work.
    pub fence: i64,
}

/// What a node tells the database.
#[derive(Debug, Default)]
pub struct Renewal {
    pub node: NodeId,
    /// For how long, by the database's clock, this renews all of the node's leases.
    pub lease_time: Duration,
    pub profile: String,
    pub releases: Vec<String>,
    pub claims: Vec<String>,
    /// Whether a claim may take a lease that has expired, and nodes that are long gone may be forgotten.
    pub may_take_over: bool,
    /// One more with each renewal.
    pub version: i64,
    /// Notes that were withdrawn up to this version are forgotten. If it equals `version`, `notes` replaces them all.
    pub base: i64,
    /// By the work that they are about. `None` withdraws one.
    pub notes: Vec<(String, Option<String>)>,
    /// The other nodes are to look at once.
    pub is_urgent: bool,
    /// The version up to which the node has each other node's notes.
    pub seen: Vec<(NodeId, i64)>,
}

/// The database's answer to a renewal.
#[derive(Debug, Default)]
pub struct Roster {
    /// The database had forgotten the node, and so its notes.
    pub was_forgotten: bool,
    /// All that the node holds.
    pub leases: Vec<Lease>,
    pub peers: Vec<PeerUpdate>,
}

#[derive(Debug)]
pub struct PeerUpdate {
    pub node: NodeId,
    pub is_live: bool,
    pub profile: String,
    pub version: i64,
    /// Otherwise `notes` has only those that have changed.
    pub is_complete: bool,
    /// Empty unless it is live.
    pub notes: Vec<(String, Option<String>)>,
}

#[async_trait]
pub trait LeaseTable: Send + 'static {
    /// After an error, any part of the renewal may have taken effect.
    async fn exchange(&mut self, renewal: &Renewal) -> Result<Roster, StoreError>;

    /// Waits for another node's urgent renewal. It is only a hint: it may miss one, or return for none.
    async fn news(&mut self);
}
