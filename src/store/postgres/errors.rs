//! Tells a database that is away from one that refuses.

use std::{error::Error, io, iter::successors};

use tokio_postgres::error::SqlState;

use crate::store::StoreError;

/// Of SQLSTATE: trouble with the connection, and a server that is starting or stopping.
const TRANSIENT_CLASSES: [&str; 2] = ["08", "57"];
const TRANSIENT_STATES: [SqlState; 4] = [
    SqlState::TOO_MANY_CONNECTIONS,
    SqlState::READ_ONLY_SQL_TRANSACTION,
    SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
    SqlState::LOCK_NOT_AVAILABLE,
];

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let io = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
            // That is how rustls refuses a certificate.
            let is_transient = error.is_closed() || io.is_some_and(|io| io.kind() != io::ErrorKind::InvalidData);
            let why = with_causes(&error);
            return if is_transient { Self::Unreachable(why) } else { Self::Database(why) };
        };
        let state = refusal.code();
        let why = refusal.message().to_owned();
        if TRANSIENT_STATES.contains(state) || TRANSIENT_CLASSES.iter().any(|class| state.code().starts_with(class)) {
            Self::Unreachable(why)
        } else if *state == SqlState::INSUFFICIENT_PRIVILEGE {
            Self::Database(format!("{why}; make the user the owner of the database"))
        } else {
            Self::Database(why)
        }
    }
}

pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let causes: Vec<_> = successors(Some(error), |error| (*error).source()).map(ToString::to_string).collect();
    causes.join(": ")
}
