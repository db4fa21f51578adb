//! Finds out whether the database still has every commit, and makes a restore of it if not.
//!
//! The database cannot know what it has lost. After a failover it takes no commits until the nodes that were running
//! have each found the last commit that they know of.

use std::time::Duration;

use deadpool_postgres::ClientWrapper;
use tokio::time::{Instant, sleep};
use tokio_postgres::Row;

use super::link::{Link, read_state};
use crate::store::{StoreError, tables::state::State};

/// For every node to reconnect and speak.
const WAIT_FOR_NODES: Duration = Duration::from_secs(10);
/// A synchronous standby has every commit, so the others are heard only in case another standby was promoted.
const WAIT_IF_SYNCHRONOUS: Duration = Duration::from_secs(2);

/// Of the nodes that were running at the failover, those that have not vouched for this history. Each marks its row
/// every half minute, and deletes it when it stops.
const SILENT_NODES: &str = "
    select count(*) from writers
    where history <> history() and seen > (select max(seen) from writers) - interval '45 seconds'";

pub struct History {
    pub state: State,
    /// As the last commit saw it, and as it is.
    stored: String,
    now: String,
    was_synchronous: bool,
}

pub enum Verdict {
    Whole,
    /// Another node, or `chatspool restore`, has begun a new epoch.
    Restored,
    Lost,
    /// It lacks nothing that this node knows of.
    FailedOver,
}

pub fn restored() -> StoreError {
    StoreError::Outdated("the database has been restored, or has lost commits")
}

impl History {
    /// From a row with the columns of `state`, and `history_now`.
    pub fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            state: read_state(row)?,
            stored: row.try_get("history")?,
            now: row.try_get("history_now")?,
            was_synchronous: row.try_get("was_synchronous")?,
        })
    }

    fn is_of_another_system(&self) -> bool {
        self.stored.split('/').next() != self.now.split('/').next()
    }

    /// `opened` is the state that the node started with.
    pub fn judge(&self, opened: &State, lacks_commits: bool) -> Verdict {
        if self.state.epoch != opened.epoch {
            // What was lost may include the last restore.
            return if self.state.restore.floor > opened.restore.floor { Verdict::Restored } else { Verdict::Lost };
        }
        if lacks_commits || self.is_of_another_system() {
            return Verdict::Lost;
        }
        if self.stored == self.now { Verdict::Whole } else { Verdict::FailedOver }
    }

    /// Begins a new epoch, unless another node just has. `known` may be of a later restore than the database's.
    pub async fn declare_restore(&self, client: &ClientWrapper, known: State) -> Result<(), StoreError> {
        let restore = std::cmp::max_by_key(self.state.restore, known.restore, |restore| restore.floor);
        let next = State { restore, ..self.state }.restored()?;
        let declare = "
            update state set epoch = $2, restored_at = $3, restore_floor = $4, sequence = greatest(sequence, $4),
                history = history()
            where epoch = $1";
        let [old, new, at, floor] =
            [self.state.epoch, next.epoch, next.restore.at.millis(), next.restore.floor].map(u64::cast_signed);
        if client.execute(declare, &[&old, &new, &at, &floor]).await? > 0 {
            tracing::warn!("the database may have lost commits; that counts as a restore, so it has a new epoch");
        }
        Ok(())
    }

    /// For a node that lacks nothing, `waited` after it saw the failover. Says whether that is now settled.
    pub async fn vouch(&self, client: &ClientWrapper, link: &Link, waited: Duration) -> Result<bool, StoreError> {
        client.execute("update writers set history = $2 where id = $1", &[&link.writer, &self.now]).await?;
        let silent: i64 = client.query_one(SILENT_NODES, &[]).await?.try_get(0)?;
        if silent == 0 || (self.was_synchronous && waited >= WAIT_IF_SYNCHRONOUS) {
            let adopt = "update state set history = $2 where history = $1";
            if client.execute(adopt, &[&self.stored, &self.now]).await? > 0 {
                tracing::info!("the database has failed over, and has lost no commit");
            }
        } else if waited >= WAIT_FOR_NODES {
            // A node that went down with the primary may have shown its viewers more.
            self.declare_restore(client, link.opened).await?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// Gives the state for a node that starts. It knows of no commit, so it cannot vouch for a database that has failed
/// over. If no running node does, that may as well be an old backup.
pub async fn settle(client: &ClientWrapper) -> Result<State, StoreError> {
    let deadline = Instant::now() + WAIT_FOR_NODES;
    loop {
        let read = "select *, history() as history_now, exists (select from writers) as had_nodes from state";
        let row = client.query_one(read, &[]).await?;
        let history = History::read(&row)?;
        if history.stored == history.now {
            return Ok(history.state);
        }
        if history.is_of_another_system() || !row.try_get("had_nodes")? || Instant::now() >= deadline {
            history.declare_restore(client, history.state).await?;
        } else {
            sleep(Duration::from_millis(250)).await;
        }
    }
}
