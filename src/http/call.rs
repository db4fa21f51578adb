//! What a handler is given.

use std::sync::Arc;

use super::{guard::SharedStanding, query::NoQuery, reply, request::Request, services::Services};
use crate::{
    access::{Caller, Class},
    model::Error,
};

/// A request that the guard has let in, read into the types that its handler names.
pub struct Call<Path = (), Query = NoQuery, Body = ()> {
    pub services: Arc<Services>,
    pub request: Arc<Request>,
    pub caller: Caller,
    pub standing: SharedStanding,
    /// The segment that stands for the route's braces.
    pub path: Path,
    pub query: Query,
    pub body: Body,
}

impl<Path, Query, Body> Call<Path, Query, Body> {
    /// Spends a rate other than the route's own.
    pub fn spend(&self, class: Class) -> Result<(), Error> {
        spend(&self.services, &self.caller, &self.standing, class)
    }

    /// A function that spends the `start` rate, for asking YouTube about something that the store does not know.
    /// It borrows nothing, so that it can be called later.
    pub fn start_rate_check(&self) -> impl Fn() -> Result<(), Error> + Clone + use<Path, Query, Body> {
        let services = self.services.clone();
        let caller = self.caller.clone();
        let standing = self.standing.clone();
        move || spend(&services, &caller, &standing, Class::Start)
    }
}

/// The answer's headers show this rate only if it refuses.
fn spend(services: &Services, caller: &Caller, standing: &SharedStanding, class: Class) -> Result<(), Error> {
    let verdict = services.limits.spend(caller, class);
    verdict.outcome.inspect_err(|_| *standing.lock() = verdict.standing)
}

/// Runs a change in a task of its own, so that a client that hangs up cannot leave it half made.
pub async fn uncancellable<T: Send + 'static>(
    change: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(change).await.unwrap_or_else(|_| Err(reply::internal_error()))
}
