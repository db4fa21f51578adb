//! What one client may cause in a UTC day: new rooms, and messages of replays.
//!
//! A quota is spent in memory, so a request that is refused or finds nothing never touches the disk. It is stored in
//! the commit that it pays for, so a crash can separate the two neither way. In a cluster it is spent in the
//! database first, since that alone can give the last of it to only one node.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::{
    FutureExt,
    future::{BoxFuture, OptionFuture},
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::address::Client;
use crate::{
    demand::{Accounts, Reservation},
    model::{Error, ErrorCode, Timestamp},
    store::{LimitTables, Log, QuotaRow, RowAction, RowChange, StoreError},
};

const DAY_MS: u64 = 86_400_000;

/// By the name of the stored row: the day, the client, and for replays that word.
pub struct Quota(Mutex<BTreeMap<String, u32>>);

/// The quota of replays.
pub struct Replays {
    pub quota: Arc<Quota>,
    pub tables: Option<LimitTables>,
    pub allowed: u32,
}

/// The start of the names of today's quotas.
pub fn today() -> String {
    Today::now().name
}

struct Today {
    /// It sorts before the day's rows, and after those of earlier days.
    name: String,
    left: Duration,
}

impl Today {
    fn now() -> Self {
        let now = Timestamp::now().millis();
        Self { name: format!("{:07}", now / DAY_MS), left: Duration::from_millis(DAY_MS - now % DAY_MS) }
    }

    fn refuse_room(&self, allowed: u32) -> Error {
        self.refuse(format!(
            "You can start {allowed} new rooms a day (--room-quota). Stored rooms still open; new ones after midnight UTC."
        ))
    }

    fn refuse_replay(&self, allowed: u32) -> Error {
        self.refuse(format!(
            "You can have {allowed} messages of replays stored a day (--replay-quota). The rest can be read after midnight UTC."
        ))
    }

    fn refuse(&self, message: String) -> Error {
        Error::new(ErrorCode::QuotaExceeded, message).retry_after(self.left)
    }
}

impl Quota {
    pub async fn load(log: &dyn Log) -> Result<Self, StoreError> {
        let rows = log.rows::<QuotaRow>().await?;
        Ok(Self(Mutex::new(rows.into_iter().map(|(name, QuotaRow(used))| (name, used)).collect())))
    }

    pub async fn reserve_room(
        self: &Arc<Self>,
        client: Client,
        allowed: u32,
        tables: Option<&LimitTables>,
    ) -> Result<Box<dyn Reservation>, Error> {
        let mut reservation = self.reserve_here(client, allowed)?;
        let (Some(tables), Some(name)) = (tables, &reservation.name) else { return Ok(reservation) };
        match tables.spend_quota(name, 1, allowed).await {
            Ok(true) => reservation.tables = Some(tables.clone()),
            Ok(false) => return Err(reservation.today.refuse_room(allowed)),
            Err(_) => {}
        }
        Ok(reservation)
    }

    fn reserve_here(self: &Arc<Self>, client: Client, allowed: u32) -> Result<Box<RoomReservation>, Error> {
        let today = Today::now();
        let name = format!("{} {client}", today.name);
        let mut used = self.0.lock();
        if used.get(&name).copied().unwrap_or(0) >= allowed {
            return Err(today.refuse_room(allowed));
        }
        *used.entry(name.clone()).or_default() += 1;
        Ok(Box::new(RoomReservation { quota: self.clone(), today, name: Some(name), tables: None }))
    }

    fn spend_replay(&self, today: &Today, name: String, messages: u32, allowed: u32) -> Option<Vec<RowChange>> {
        let mut all = self.0.lock();
        let used = all.entry(name.clone()).or_default();
        if used.saturating_add(messages.max(1)) > allowed {
            // What is left holds no page, and must not pay for reading one.
            *used = allowed;
            return None;
        }
        *used += messages;
        drop(all);
        Some(self.rows(today, name, messages))
    }

    /// Stores what was spent, and forgets earlier days. Later days stay: a machine that boots without a clock thinks
    /// for a while that it is long ago.
    fn rows(&self, today: &Today, name: String, amount: u32) -> Vec<RowChange> {
        let mut used = self.0.lock();
        *used = used.split_off(&today.name);
        vec![
            RowChange::new::<QuotaRow>(&today.name, RowAction::DeleteEarlier),
            RowChange::new::<QuotaRow>(name, RowAction::Add(amount)),
        ]
    }
}

#[async_trait]
impl Accounts for Replays {
    async fn pay_for_replay(&self, account: &str, messages: usize) -> Result<Vec<RowChange>, Error> {
        let today = Today::now();
        let name = format!("{} {account} replay", today.name);
        let messages = u32::try_from(messages).unwrap_or(u32::MAX);
        let shared = self.tables.as_ref().map(|tables| tables.spend_quota(&name, messages, self.allowed));
        let rows = match OptionFuture::from(shared).await {
            Some(Ok(is_allowed)) => is_allowed.then(Vec::new),
            _ => self.quota.spend_replay(&today, name, messages, self.allowed),
        };
        rows.ok_or_else(|| today.refuse_replay(self.allowed))
    }
}

struct RoomReservation {
    quota: Arc<Quota>,
    today: Today,
    /// Until it is confirmed.
    name: Option<String>,
    /// If it was spent there too.
    tables: Option<LimitTables>,
}

impl Reservation for RoomReservation {
    fn confirm(mut self: Box<Self>) -> Vec<RowChange> {
        self.name.take().map(|name| self.quota.rows(&self.today, name, 1)).unwrap_or_default()
    }

    fn give_back(mut self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(OptionFuture::from(self.refund()).map(drop))
    }
}

impl RoomReservation {
    /// If the database is away, the client has one room fewer today.
    fn refund(&mut self) -> Option<impl Future<Output = ()> + use<>> {
        let (tables, name) = self.tables.take().zip(self.name.clone())?;
        Some(async move { tables.refund_quota(&name).await.unwrap_or_default() })
    }
}

impl Drop for RoomReservation {
    fn drop(&mut self) {
        if let (Some(refund), Ok(runtime)) = (self.refund(), Handle::try_current()) {
            runtime.spawn(refund);
        }
        let mut used = self.quota.0.lock();
        if let Some(name) = self.name.take()
            && let Some(left @ 1..) = used.remove(&name).map(|count| count - 1)
        {
            used.insert(name, left);
        }
    }
}
