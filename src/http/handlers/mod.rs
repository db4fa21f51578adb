//! One function for each route. The guard has already let the caller in.

pub mod assets;
pub mod backup;
pub mod follows;
pub mod health;
pub mod keys;
pub mod messages;
pub mod metrics;
pub mod openapi;
pub mod rooms;
pub mod status;
pub mod stream;

use std::sync::Arc;

use super::{
    Services,
    guard::ShownStanding,
    request::{Body, Request},
};
use crate::{
    access::{Caller, Class},
    model::{Error, ErrorCode},
};

pub struct Call {
    pub services: Arc<Services>,
    pub request: Arc<Request>,
    /// The part of the path that stands for the route's braces.
    pub segment: String,
    pub body: Body,
    pub caller: Caller,
    pub standing: ShownStanding,
}

impl Call {
    /// Pays for asking YouTube about something that the store does not know. It borrows nothing, so that it can wait.
    pub fn start_fee(&self) -> impl Fn() -> Result<(), Error> + Clone + use<> {
        let (services, caller, standing) = (self.services.clone(), self.caller.clone(), self.standing.clone());
        move || {
            let verdict = services.limits.spend(&caller, Class::Start);
            verdict.outcome.inspect_err(|_| *standing.lock() = verdict.standing)
        }
    }
}

/// Runs a change in a task of its own, so that a client that hangs up cannot leave it half made.
async fn to_the_end<T: Send + 'static>(
    change: impl Future<Output = Result<T, Error>> + Send + 'static,
) -> Result<T, Error> {
    tokio::spawn(change)
        .await
        .unwrap_or_else(|_| Err(Error::new(ErrorCode::Internal, "The server failed; its log says how.")))
}
