//! The counts behind the limits that hold for a whole cluster. Each decision is one statement.

use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres::{Row, types::ToSql};

use super::connect::Database;
use crate::{
    model::Rate,
    store::{NodeId, StoreError},
};

const POOL_SIZE: usize = 3;
/// A request waits no longer than this before its node decides alone.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

/// GCRA, on both buckets or neither. The clock is read once the row is locked, so that it never seems to go back.
const SPEND_RATE: &str = "
    insert into rates as old select $1, now + $2, now + $4, now, true from micros_now() as now
    on conflict (name) do update set (first_full_at, second_full_at, asked_at, was_allowed) = (
        select
            case when fits then first else old.first_full_at end,
            case when fits then second else old.second_full_at end,
            now,
            fits
        from micros_now() as now,
            lateral (select greatest(old.first_full_at, now) + $2, greatest(old.second_full_at, now) + $4)
                as spent (first, second),
            lateral (select first - now <= $3 and second - now <= $5) as verdict (fits)
    )
    returning was_allowed, first_full_at - asked_at, second_full_at - asked_at";

/// A refusal uses up what is left, which was too little to be of use.
const SPEND_QUOTA: &str = "
    insert into quotas as old values ($1, least($2::bigint, $3::bigint), greatest($2, 1) <= $3)
    on conflict (name) do update
    set used = greatest(old.used, least(old.used + $2, $3)), was_allowed = old.used + greatest($2, 1) <= $3
    returning was_allowed";

const ADD_CODE: &str = "
    with oldest as (
        delete from codes where sha256 in (select sha256 from codes where kind = $4 order by expires desc offset $3)
    )
    insert into codes values ($1, $4, now() + make_interval(secs => $2))";

const SWEEP: &str = "
    with full_again as (
        delete from rates where name in (
            select name from rates where greatest(first_full_at, second_full_at) < (select micros_now())
            for update skip locked
        )
    ), expired as (
        delete from codes where expires < now()
    )
    delete from quotas where name < $1";

#[derive(Clone)]
pub struct LimitTables {
    database: Database,
    node: NodeId,
}

/// A rate's answer.
pub struct Spent {
    pub is_allowed: bool,
    /// Until each bucket is full again.
    pub full_in: [Duration; 2],
}

/// One client's streams on this node.
pub struct StreamCount {
    pub client: String,
    pub open: u32,
    /// Waiting to open.
    pub wanted: u32,
    /// The client's limit, for all nodes together.
    pub most: u32,
}

impl LimitTables {
    pub fn new(database: &Database, node: NodeId) -> Self {
        Self { database: database.with_own_pool(POOL_SIZE), node }
    }

    pub fn is_away(&self) -> bool {
        self.database.is_away()
    }

    /// How often the database has come back, perhaps without the counts of streams.
    pub fn outages(&self) -> usize {
        self.database.outages()
    }

    async fn query(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>, StoreError> {
        if self.is_away() {
            return Err(StoreError::away());
        }
        let query = async {
            let client = self.database.client().await?;
            Ok(client.query(&client.prepare_cached(sql).await?, values).await?)
        };
        let late = |_| Err(StoreError::Unreachable(format!("no answer within {ANSWER_WITHIN:?}")));
        timeout(ANSWER_WITHIN, query).await.unwrap_or_else(late)
    }

    async fn query_one(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Row, StoreError> {
        self.query(sql, values).await?.pop().ok_or_else(|| StoreError::Database("an upsert gave no row".into()))
    }

    /// Spends one token of each of one or two rates.
    pub async fn spend_rate(&self, name: &str, rates: &[Rate]) -> Result<Spent, StoreError> {
        let spacing = |index: usize| rates.get(index).map_or(0, |rate| rate.spacing().as_micros() as i64);
        let burst = |index: usize| rates.get(index).map_or(0, |rate| spacing(index) * i64::from(rate.count.get()));
        // A bucket that is not used must not refuse when the database's clock is set back.
        let second_burst = if rates.len() > 1 { burst(1) } else { i64::MAX };
        let row = self.query_one(SPEND_RATE, &[&name, &spacing(0), &burst(0), &spacing(1), &second_burst]).await?;
        let full_in =
            |column: usize| row.try_get(column).map(|micros: i64| Duration::from_micros(micros.max(0) as u64));
        Ok(Spent { is_allowed: row.try_get(0)?, full_in: [full_in(1)?, full_in(2)?] })
    }

    /// Says whether there was that much left, and at least one.
    pub async fn spend_quota(&self, name: &str, amount: u32, allowed: u32) -> Result<bool, StoreError> {
        Ok(self.query_one(SPEND_QUOTA, &[&name, &i64::from(amount), &i64::from(allowed)]).await?.try_get(0)?)
    }

    pub async fn refund_quota(&self, name: &str) -> Result<(), StoreError> {
        self.query("update quotas set used = used - 1 where name = $1 and used > 0", &[&name]).await.map(drop)
    }

    /// Gives how many streams each client may now have on this node. No client may be listed twice.
    pub async fn count_streams(&self, counts: &[StreamCount]) -> Result<Vec<u32>, StoreError> {
        let clients: Vec<_> = counts.iter().map(|count| &count.client).collect();
        let column = |of: fn(&StreamCount) -> u32| counts.iter().map(|count| of(count).into()).collect::<Vec<i64>>();
        let open = column(|count| count.open);
        let wanted = column(|count| count.wanted);
        let most = column(|count| count.most);
        let sql = "select count_streams($1, $2, $3, $4, $5)";
        let rows = self.query(sql, &[&self.node, &clients, &open, &wanted, &most]).await?;
        rows.iter().map(|row| Ok(row.try_get::<_, i64>(0)? as u32)).collect()
    }

    /// Before this node writes all its counts afresh.
    pub async fn forget_streams(&self) -> Result<(), StoreError> {
        self.query("delete from streams where node = $1", &[&self.node]).await.map(drop)
    }

    /// Only the newest `most` of a kind are kept.
    pub async fn add_code(&self, kind: &str, sha256: &[u8], lifetime: Duration, most: usize) -> Result<(), StoreError> {
        self.query(ADD_CODE, &[&sha256, &lifetime.as_secs_f64(), &(most as i64 - 1), &kind]).await.map(drop)
    }

    /// Says whether the code was still good. It no longer is.
    pub async fn take_code(&self, sha256: &[u8]) -> Result<bool, StoreError> {
        let sql = "delete from codes where sha256 = $1 and expires > now() returning true";
        Ok(!self.query(sql, &[&sha256]).await?.is_empty())
    }

    /// Forgets buckets that are full again, old codes, and quotas whose names sort before `today`.
    pub async fn sweep(&self, today: &str) -> Result<(), StoreError> {
        self.query(SWEEP, &[&today]).await.map(drop)
    }
}
