//! What one node's readers, writer and feed share.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64},
};

use tokio::runtime::Handle;
use tokio_postgres::Row;

use super::connect::Database;
use crate::{
    model::Timestamp,
    store::{
        FORMAT, StoreError,
        restore::Restore,
        tables::{readers::Readers, state::State},
    },
};

pub struct Link {
    pub database: Database,
    /// The logic of the tables blocks, so it runs on threads of its own, which wait for this runtime.
    pub runtime: Handle,
    pub readers: Arc<Readers>,
    /// This node's row of `writers`.
    pub writer: i64,
    /// The state when the node started. It holds only while the epoch does.
    pub opened: State,
    /// The highest serial number that the node knows to be stored.
    pub reached: AtomicU64,
    pub feed_is_up: AtomicBool,
}

/// From a row with the columns of `state`.
pub fn read_state(row: &Row) -> Result<State, StoreError> {
    let number = |column: &str| row.try_get::<_, i64>(column).map(i64::cast_unsigned);
    if number("format")? > FORMAT {
        return Err(StoreError::Newer(number("format")?));
    }
    let at = Timestamp::from_millis(number("restored_at")?).unwrap_or_default();
    Ok(State {
        epoch: number("epoch")?,
        serial: number("serial")?,
        journal: None,
        restore: Restore { at, floor: number("restore_floor")? },
        used: number("used")?,
        sequence: number("sequence")?,
    })
}

/// Until the feed has found out what became of the commits.
pub fn history_in_doubt() -> StoreError {
    StoreError::Unreachable("it has failed over or been restored, and the nodes are comparing commits".into())
}
