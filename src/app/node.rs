//! Makes a server a node of its database's cluster.

use std::{net::SocketAddr, sync::Arc};

use anyhow::Context;

use crate::{
    cluster::{Identity, JoinError, Node},
    store::{Database, LimitTables, PostgresLeases},
};

pub async fn join(database: &Database, admin_token: &str, max_rooms: u32) -> anyhow::Result<(Arc<Node>, LimitTables)> {
    let id = getrandom::u64().map_err(|error| anyhow::anyhow!("cannot draw this node's id: {error}"))?.cast_signed();
    let identity = Identity { id, admin_token, capacity: max_rooms };
    let node = Node::join(PostgresLeases::new(database.clone()), identity).await;
    // A restart looks for the store's own error, to tell whether waiting helps.
    let node = node.map_err(|error| match error {
        JoinError::Store(error) => anyhow::Error::new(error),
        JoinError::OtherToken => anyhow::Error::new(error),
    });
    let node = node.with_context(|| format!("this node cannot join the cluster on {}", database.url()))?;
    Ok((node, LimitTables::new(database, id)))
}

/// The machine's name where Linux gives it, since many nodes listen on 0.0.0.0.
pub fn name(address: SocketAddr) -> String {
    let machine = std::fs::read_to_string("/proc/sys/kernel/hostname");
    machine.map_or_else(|_| address.to_string(), |machine| format!("{}:{}", machine.trim(), address.port()))
}
