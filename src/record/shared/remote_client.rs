//! A viewer on any node, as the task of a room sees it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use async_trait::async_trait;

use super::note::Viewer;
use crate::{
    demand::{Accounts, Client, ClientId, Reservation},
    model::{Error, ErrorCode},
    store::RowChange,
};

pub struct RemoteClient {
    pub viewer: Viewer,
    pub accounts: Arc<dyn Accounts>,
    pub payment: Arc<Payment>,
}

/// For a new room. The viewer's own node takes it, and keeps the reservation.
#[derive(Default)]
pub struct Payment {
    pub is_made: bool,
    pub was_missed: AtomicBool,
    pub was_spent: AtomicBool,
}

#[async_trait]
impl Client for RemoteClient {
    fn id(&self) -> ClientId {
        self.viewer.id
    }

    fn is_owner(&self) -> bool {
        self.viewer.is_owner
    }

    fn has_token(&self) -> bool {
        self.viewer.has_token
    }

    async fn pay_for_lookup(&self) -> Result<(), Error> {
        self.payment.was_missed.store(!self.payment.is_made, Relaxed);
        self.payment.is_made.then_some(()).ok_or_else(|| Error::new(ErrorCode::QuotaExceeded, "Nobody has paid yet."))
    }

    async fn reserve_room(&self) -> Result<Option<Box<dyn Reservation>>, Error> {
        self.pay_for_lookup().await?;
        Ok(Some(Box::new(self.payment.clone())))
    }

    async fn pay_for_replay(&self, messages: usize) -> Result<Vec<RowChange>, Error> {
        match &self.viewer.account {
            Some(account) => self.accounts.pay_for_replay(account, messages).await,
            None => Ok(Vec::new()),
        }
    }
}

impl Reservation for Arc<Payment> {
    fn confirm(self: Box<Self>) -> Vec<RowChange> {
        self.was_spent.store(true, Relaxed);
        Vec::new()
    }
}
