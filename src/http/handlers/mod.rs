//! One function for each route. The guard has already let the caller in.

pub mod health;
pub mod keys;
pub mod stream;

use std::sync::Arc;

use super::{
    Services,
    guard::ShownStanding,
    request::{Body, Request},
};
use crate::{
    limits::{Caller, Class},
    model::Error,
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
    pub fn start_fee(&self) -> impl Fn() -> Result<(), Error> + use<> {
        let (services, caller, standing) = (self.services.clone(), self.caller.clone(), self.standing.clone());
        move || {
            let verdict = services.limits.spend(&caller, Class::Start);
            verdict.outcome.inspect_err(|_| *standing.lock() = verdict.standing)
        }
    }
}
