//! Why a delivery failed.

use std::time::Duration;

use crate::model::Error;

pub struct Failure {
    /// For the admin. It quotes neither the URL nor the receiver, whose answer might.
    pub message: String,
    /// The receiver has asked for this much rest.
    pub retry_after: Option<Duration>,
    /// The receiver has said that it is gone for good.
    pub is_final: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), retry_after: None, is_final: false }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(error.message)
    }
}
