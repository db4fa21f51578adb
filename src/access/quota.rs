//! New rooms per client per UTC day.
//!
//! A slot is reserved in memory, so a request that is refused or finds nothing never touches the disk. It is stored
//! in the transaction that makes the room, so a crash can separate the two neither way.

use std::{cell::Cell, collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::Client;
use crate::{
    model::{Error, ErrorCode, Timestamp},
    relay::Toll,
    store::{Append, QuotaRow, Store, StoreError},
};

const DAY_MS: u64 = 86_400_000;

/// By the name of the stored row: the day, then the client.
pub struct Quota(Mutex<HashMap<String, u32>>);

impl Quota {
    pub async fn load(store: &Store) -> Result<Self, StoreError> {
        let rows = store.read(|snapshot| snapshot.rows::<QuotaRow>()).await?;
        Ok(Self(Mutex::new(rows.into_iter().map(|(name, QuotaRow(used))| (name, used)).collect())))
    }

    pub fn reserve(self: &Arc<Self>, client: Client, allowed: u32) -> Result<Box<dyn Toll>, Error> {
        let now = Timestamp::now().millis();
        let day = format!("{:07}", now / DAY_MS);
        let name = format!("{day} {client}");
        let mut used = self.0.lock();
        if used.get(&name).copied().unwrap_or(0) >= allowed {
            let message = format!(
                "You can start {allowed} new rooms a day (--room-quota). Stored rooms still open; new ones after midnight UTC."
            );
            return Err(
                Error::new(ErrorCode::QuotaExceeded, message).retry_after(Duration::from_millis(DAY_MS - now % DAY_MS))
            );
        }
        *used.entry(name.clone()).or_default() += 1;
        Ok(Box::new(Reservation { quota: self.clone(), day, name, is_paid: Cell::new(false) }))
    }
}

struct Reservation {
    quota: Arc<Quota>,
    day: String,
    name: String,
    is_paid: Cell<bool>,
}

impl Toll for Reservation {
    fn pay(self: Box<Self>, append: Append) -> Append {
        // Later days stay: a machine that boots without a clock thinks for a while that it is long ago.
        self.quota.0.lock().retain(|name, _| *name > self.day);
        // The append carries the reservation, so one that never reaches the store is refunded too.
        append.with(move |transaction| {
            self.is_paid.set(true);
            transaction.delete_before::<QuotaRow>(&self.day)?;
            let QuotaRow(used) = transaction.row(&self.name)?.unwrap_or_default();
            transaction.put(&self.name, &QuotaRow(used.saturating_add(1)))
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut used = self.quota.0.lock();
        if !self.is_paid.get()
            && let Some(left @ 1..) = used.remove(&self.name).map(|count| count - 1)
        {
            used.insert(self.name.clone(), left);
        }
    }
}
