//! What one client may cause in a UTC day: new rooms, and messages of replays.
//!
//! A quota is spent in memory, so a request that is refused or finds nothing never touches the disk. It is stored in
//! the commit that it pays for, so a crash can separate the two neither way.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::address::Client;
use crate::{
    demand::Reservation,
    model::{Error, ErrorCode, Timestamp},
    store::{Log, QuotaRow, RowAction, RowChange, StoreError},
};

const DAY_MS: u64 = 86_400_000;

/// By the name of the stored row: the day, the client, and for replays that word.
pub struct Quota(Mutex<BTreeMap<String, u32>>);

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

    fn refuse(&self, message: String) -> Error {
        Error::new(ErrorCode::QuotaExceeded, message).retry_after(self.left)
    }
}

impl Quota {
    pub async fn load(log: &dyn Log) -> Result<Self, StoreError> {
        let rows = log.rows::<QuotaRow>().await?;
        Ok(Self(Mutex::new(rows.into_iter().map(|(name, QuotaRow(used))| (name, used)).collect())))
    }

    pub fn reserve_room(self: &Arc<Self>, client: Client, allowed: u32) -> Result<Box<dyn Reservation>, Error> {
        let today = Today::now();
        let name = format!("{} {client}", today.name);
        let mut used = self.0.lock();
        if used.get(&name).copied().unwrap_or(0) >= allowed {
            return Err(today.refuse(format!(
                "You can start {allowed} new rooms a day (--room-quota). Stored rooms still open; new ones after midnight UTC."
            )));
        }
        *used.entry(name.clone()).or_default() += 1;
        Ok(Box::new(RoomReservation { quota: self.clone(), today, name: Some(name) }))
    }

    pub fn spend_replay(&self, client: Client, messages: usize, allowed: u32) -> Result<Vec<RowChange>, Error> {
        let today = Today::now();
        let name = format!("{} {client} replay", today.name);
        let messages = u32::try_from(messages).unwrap_or(u32::MAX);
        let mut all = self.0.lock();
        let used = all.entry(name.clone()).or_default();
        if used.saturating_add(messages.max(1)) > allowed {
            // What is left holds no page, and must not pay for reading one.
            *used = allowed;
            return Err(today.refuse(format!(
                "You can have {allowed} messages of replays stored a day (--replay-quota). The rest can be read after midnight UTC."
            )));
        }
        *used += messages;
        drop(all);
        Ok(self.rows(&today, name, messages))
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

struct RoomReservation {
    quota: Arc<Quota>,
    today: Today,
    /// Until it is confirmed.
    name: Option<String>,
}

impl Reservation for RoomReservation {
    fn confirm(mut self: Box<Self>) -> Vec<RowChange> {
        self.name.take().map(|name| self.quota.rows(&self.today, name, 1)).unwrap_or_default()
    }
}

impl Drop for RoomReservation {
    fn drop(&mut self) {
        let mut used = self.quota.0.lock();
        if let Some(name) = self.name.take()
            && let Some(left @ 1..) = used.remove(&name).map(|count| count - 1)
        {
            used.insert(name, left);
        }
    }
}
