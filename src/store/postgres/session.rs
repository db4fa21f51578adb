//! One read-only transaction, for threads that block.

use std::{
    cell::Cell,
    pin::pin,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use futures_util::{FutureExt, StreamExt, future::try_join3};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio_postgres::{Error, Row, types::ToSql};

use super::{
    connect::Pooled,
    link::{Link, history_in_doubt, read_state},
};
use crate::store::{StoreError, tables::state::State};

/// Every query is by a table's key, so one plan suits all its values, and one that was made while the table was empty
/// must not scan it. The timeout leaves time to encode a block, or for a backup to wait for its disk.
const BEGIN: &str = "
    begin isolation level repeatable read read only;
    set local idle_in_transaction_session_timeout = '1min';
    set local lock_timeout = '3s';
    set local plan_cache_mode = force_generic_plan;
    set local enable_seqscan = off;
    set local enable_bitmapscan = off;
    set local enable_hashjoin = off;
    set local enable_mergejoin = off";

/// Far more than any query needs, as a late answer costs the node all its connections.
const ANSWER_WITHIN_SECONDS: u32 = 10;

pub type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Session {
    link: Arc<Link>,
    client: Pooled,
    /// `None` until its transaction has begun.
    state: Cell<Option<State>>,
}

/// The rows of a query that is under way.
pub struct Arriving(UnboundedReceiver<Result<Row, Error>>);

impl Session {
    /// Its transaction begins in the round trip of its first query.
    pub fn open(link: &Arc<Link>) -> Result<Self, StoreError> {
        let client = link.runtime.block_on(link.database.client())?;
        Ok(Self { link: link.clone(), client, state: Cell::default() })
    }

    pub fn state(&self) -> Result<State, StoreError> {
        match self.state.get() {
            Some(state) => Ok(state),
            None => Ok(self.begin_with(async { Ok(()) })?.0),
        }
    }

    pub fn query(&self, sql: &str, values: Values) -> Result<Vec<Row>, StoreError> {
        let statement = self.wait_for(self.client.prepare_cached(sql))?;
        self.send(self.client.query(&statement, values))
    }

    /// The database goes on reading while the caller works on the first rows. The query must bound their number.
    pub fn start_query(&self, sql: &str, values: Values) -> Result<Arriving, StoreError> {
        let statement = self.wait_for(self.client.prepare_cached(sql))?;
        let rows = self.send(self.client.query_raw(&statement, values.iter().copied()))?;
        let (sender, arriving) = unbounded_channel();
        // Rows that nobody takes from the connection would hold up the queries behind them.
        self.link.runtime.spawn(async move {
            let mut rows = pin!(rows);
            while rows.next().await.is_some_and(|row| sender.send(row).is_ok()) {}
        });
        Ok(Arriving(arriving))
    }

    pub fn next_row(&self, Arriving(rows): &mut Arriving) -> Result<Option<Row>, StoreError> {
        match rows.try_recv() {
            Ok(row) => Ok(Some(row?)),
            Err(_) => self.wait_for(rows.recv().map(Option::transpose)),
        }
    }

    /// `query` must be prepared already, so that it is sent right behind the transaction's start.
    fn send<T>(&self, query: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
        if self.state.get().is_some() { self.wait_for(query) } else { Ok(self.begin_with(query)?.1) }
    }

    fn begin_with<T>(&self, query: impl Future<Output = Result<T, Error>>) -> Result<(State, T), StoreError> {
        let reached = self.link.reached.load(SeqCst);
        let ((), state, answer) = self.wait_for(async {
            let select = self.client.prepare_cached("select * from state").await?;
            try_join3(self.client.batch_execute(BEGIN), self.client.query_one(&select, &[]), query).await
        })?;
        let state = read_state(&state)?;
        if state.epoch != self.link.opened.epoch || state.serial < reached {
            return Err(history_in_doubt());
        }
        self.state.set(Some(state));
        Ok((state, answer))
    }

    fn wait_for<T>(&self, answer: impl Future<Output = Result<T, Error>>) -> Result<T, StoreError> {
        let Link { runtime, database, .. } = &*self.link;
        Ok(runtime.block_on(database.disconnect_after(ANSWER_WITHIN_SECONDS, answer))??)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The first poll sends it, and whoever uses the connection next is queued behind it.
        let _ = self.client.batch_execute("rollback").now_or_never();
    }
}
