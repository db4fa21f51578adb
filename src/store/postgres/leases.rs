//! A node's renewals, on a connection of their own.
//!
//! Each statement commits by itself, and those that take locks have short answers, so a frozen node holds no lock.

use std::{future::pending, time::Duration};

use async_trait::async_trait;
use deadpool_postgres::ClientWrapper;
use tokio::time::Instant;

use super::connect::{Database, Notifications};
use crate::store::{Lease, LeaseTable, NodeId, PeerUpdate, Renewal, Roster, StoreError};

const ANSWER_WITHIN_SECONDS: u32 = 4;
const SWEEP_EVERY: Duration = Duration::from_secs(60);

/// A claim need not wait for the disk: the first commit under its lease takes it there, and one that is lost before
/// that has fenced nothing in.
const SESSION: &str = "set synchronous_commit = off; set lock_timeout = '3s'; listen chatspool_nodes";

/// Leases are locked in the order of their names, as commits lock them.
const RELEASE: &str = "
    delete from leases
    where work in (select work from leases where node = $1 and work = any($2) order by work for update)";

const RENEW: &str = "
    with renewed as (
        insert into nodes values ($1, now() + make_interval(secs => $2), $3, $4, $5)
        on conflict (id) do update
        set expires = excluded.expires, profile = excluded.profile, version = excluded.version, base = excluded.base
    ), written as (
        insert into notes select $1, work, $4, body from unnest($6::text[], $7::text[]) as new (work, body)
        on conflict (node, work) do update set version = excluded.version, body = excluded.body
    ), replaced as (
        delete from notes where $4 = $5 and node = $1 and work not in (select unnest($6))
    ), forgotten as (
        delete from notes where $4 <> $5 and node = $1 and body is null and version <= $5 and work <> all($6)
    )
    select not exists (select from nodes where id = $1), case when $8 then pg_notify('chatspool_nodes', '') end";

const CLAIM: &str = r#"
    insert into leases as held
    select claimed, $1, nextval('fences') from unnest($2::text[]) as claimed
    where not exists (select from leases join nodes on id = node where work = claimed and expires > now())
    order by claimed collate "C"
    on conflict (work) do update set node = excluded.node, fence = excluded.fence
    where $3 and not exists (select from nodes where id = held.node and expires > now())"#;

/// In one statement, so that a node's version is that of its notes.
const READ: &str = "
    with peers as (
        select nodes.*, expires > now() as is_live, case when seen >= base then seen else 0 end as seen
        from nodes left join unnest($2::bigint[], $3::bigint[]) as known (id, seen) using (id)
        where id <> $1
    )
    select 'lease' as kind, node, work, fence as number, null as text, null::boolean as is_live,
        null::boolean as is_complete
    from leases where node = $1
    union all
    select 'node', id, null, version, profile, is_live, seen = 0 from peers
    union all
    select 'note', node, work, null, body, null, null
    from peers join notes on node = id and notes.version > seen where is_live";

const SWEEP: &str = "
    delete from nodes where expires < now() - interval '1 minute';
    delete from notes where node not in (select id from nodes);
    delete from streams where node not in (select id from nodes);
    delete from leases where work in (
        select work from leases where node not in (select id from nodes) for update skip locked
    )";

pub struct PostgresLeases {
    database: Database,
    connection: Option<Connection>,
    swept: Instant,
}

struct Connection {
    client: ClientWrapper,
    notifications: Notifications,
    /// The server's process, by which the node knows its own notifications.
    process: i32,
}

impl PostgresLeases {
    pub fn new(database: Database) -> Self {
        Self { database, connection: None, swept: Instant::now() }
    }

    async fn connect(&self) -> Result<Connection, StoreError> {
        let (client, notifications) = self.database.dedicated().await?;
        let set_up = async {
            client.batch_execute(SESSION).await?;
            Ok(client.query_one("select pg_backend_pid()", &[]).await?.try_get(0)?)
        };
        let process = self.in_time(set_up).await?;
        Ok(Connection { client, notifications, process })
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        self.database.disconnect_after(ANSWER_WITHIN_SECONDS, work).await?
    }

    async fn try_exchange(&mut self, renewal: &Renewal) -> Result<Roster, StoreError> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        while connection.notifications.try_recv().is_ok() {}
        let client = &connection.client;
        let sweeps = renewal.may_take_over && self.swept.elapsed() >= SWEEP_EVERY;
        if sweeps {
            self.swept = Instant::now();
        }
        let exchange = async {
            let was_forgotten = write(client, renewal).await?;
            if sweeps {
                client.batch_execute(SWEEP).await?;
            }
            Ok(Roster { was_forgotten, ..read(client, renewal).await? })
        };
        let roster = self.in_time(exchange).await?;
        self.connection = Some(connection);
        Ok(roster)
    }
}

#[async_trait]
impl LeaseTable for PostgresLeases {
    async fn exchange(&mut self, renewal: &Renewal) -> Result<Roster, StoreError> {
        let outcome = self.try_exchange(renewal).await;
        // A node that was frozen for long has seen no outage, and yet the others have swept its rows away.
        if outcome.as_ref().is_ok_and(|roster| roster.was_forgotten) {
            self.database.count_outage();
        }
        self.database.set_away(outcome.is_err());
        outcome
    }

    async fn news(&mut self) {
        let Some(Connection { notifications, process, .. }) = &mut self.connection else { return pending().await };
        while notifications.recv().await.is_some_and(|notification| notification.process_id() == *process) {}
    }
}

/// Releases come first, so that the leases are free when the others hear of them. Says whether the node was forgotten.
async fn write(client: &ClientWrapper, renewal: &Renewal) -> Result<bool, StoreError> {
    let Renewal { node, profile, releases, claims, may_take_over, version, base, is_urgent, .. } = renewal;
    if !releases.is_empty() {
        client.execute(&client.prepare_cached(RELEASE).await?, &[node, releases]).await?;
    }
    let seconds = renewal.lease_time.as_secs_f64();
    let (works, bodies): (Vec<_>, Vec<_>) = renewal.notes.iter().map(|(work, body)| (work, body)).unzip();
    let renew = client.prepare_cached(RENEW).await?;
    let renewed =
        client.query_one(&renew, &[node, &seconds, profile, version, base, &works, &bodies, is_urgent]).await?;
    if !claims.is_empty() {
        client.execute(&client.prepare_cached(CLAIM).await?, &[node, claims, may_take_over]).await?;
    }
    Ok(renewed.try_get(0)?)
}

async fn read(client: &ClientWrapper, renewal: &Renewal) -> Result<Roster, StoreError> {
    let (peers, versions): (Vec<NodeId>, Vec<i64>) = renewal.seen.iter().copied().unzip();
    let rows = client.query(&client.prepare_cached(READ).await?, &[&renewal.node, &peers, &versions]).await?;
    let of_kind = |kind| rows.iter().filter(move |row| row.get::<_, &str>("kind") == kind);
    let mut roster = Roster::default();
    for row in of_kind("lease") {
        let work = row.try_get::<_, &str>("work")?.into();
        roster.leases.push(Lease { work, node: renewal.node, fence: row.try_get("number")? });
    }
    for row in of_kind("node") {
        roster.peers.push(PeerUpdate {
            node: row.try_get("node")?,
            is_live: row.try_get("is_live")?,
            profile: row.try_get("text")?,
            version: row.try_get("number")?,
            is_complete: row.try_get("is_complete")?,
            notes: Vec::new(),
        });
    }
    for row in of_kind("note") {
        let node: NodeId = row.try_get("node")?;
        if let Some(peer) = roster.peers.iter_mut().find(|peer| peer.node == node) {
            peer.notes.push((row.try_get("work")?, row.try_get("text")?));
        }
    }
    Ok(roster)
}
