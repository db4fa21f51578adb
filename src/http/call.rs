//! What a handler is given.

use std::sync::{Arc, Weak};

use async_trait::async_trait;

use super::{guard::SharedRateStatus, query::NoQuery, reply, request::Request, services::Services};
use crate::{
    access::{Caller, Class},
    demand::{Client, ClientId, Reservation},
    model::Error,
    store::RowChange,
};

/// A request that the guard has let in, read into the types that its handler names.
pub struct Call<Path = (), Query = NoQuery, Body = ()> {
    pub services: Arc<Services>,
    pub request: Arc<Request>,
    pub caller: Caller,
    pub rate_status: SharedRateStatus,
    /// The segment that stands for the route's braces.
    pub path: Path,
    pub query: Query,
    pub body: Body,
}

impl<Path, Query, Body> Call<Path, Query, Body> {
    /// Spends a rate other than the route's own.
    pub async fn spend(&self, class: Class) -> Result<(), Error> {
        spend(&self.services, &self.caller, &self.rate_status, class).await
    }

    /// The caller as recording sees it. It borrows nothing, so that a room can keep it.
    pub fn client(&self) -> Arc<dyn Client> {
        let services = Arc::downgrade(&self.services);
        Arc::new(LimitedClient { services, caller: self.caller.clone(), rate_status: self.rate_status.clone() })
    }
}

struct LimitedClient {
    /// Weak, since the recorder that keeps this is one of them.
    services: Weak<Services>,
    caller: Caller,
    rate_status: SharedRateStatus,
}

impl LimitedClient {
    fn services(&self) -> Result<Arc<Services>, Error> {
        self.services.upgrade().ok_or_else(reply::internal_error)
    }
}

#[async_trait]
impl Client for LimitedClient {
    fn id(&self) -> ClientId {
        self.caller.id()
    }

    fn is_owner(&self) -> bool {
        self.caller.is_owner()
    }

    fn has_token(&self) -> bool {
        self.caller.has_token()
    }

    async fn pay_for_lookup(&self) -> Result<(), Error> {
        spend(&*self.services()?, &self.caller, &self.rate_status, Class::Start).await
    }

    /// The quota first: it is given back if the rate refuses, while a token of the rate never is.
    async fn reserve_room(&self) -> Result<Option<Box<dyn Reservation>>, Error> {
        let reservation = self.services()?.limits.reserve_room(&self.caller).await?;
        self.pay_for_lookup().await.map(|()| reservation)
    }

    async fn pay_for_replay(&self, messages: usize) -> Result<Vec<RowChange>, Error> {
        match self.account() {
            Some(account) => self.services()?.limits.accounts().pay_for_replay(&account, messages).await,
            None => Ok(Vec::new()),
        }
    }

    fn account(&self) -> Option<String> {
        self.caller.account()
    }
}

/// The answer's headers show this rate only if it refuses.
async fn spend(
    services: &Services,
    caller: &Caller,
    rate_status: &SharedRateStatus,
    class: Class,
) -> Result<(), Error> {
    let verdict = services.limits.spend(caller, class).await;
    verdict.outcome.inspect_err(|_| *rate_status.lock() = verdict.rate_status)
}

/// Runs a change in a task of its own, so that a client that hangs up cannot leave it half made.
pub async fn uncancellable<T: Send + 'static>(
    change: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(change).await.unwrap_or_else(|_| Err(reply::internal_error()))
}
