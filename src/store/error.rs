//! What can go wrong with a store, in words for its owner.

use std::{io, sync::Arc, time::Duration};

use super::FORMAT;
use crate::model::{Error, ErrorCode};

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another process has it open; stop that one, or choose another --data-dir")]
    Locked,
    #[error("it has format {0}, and this chatspool reads formats up to {FORMAT}; upgrade chatspool")]
    Newer(u64),
    #[error("it is not a chatspool store; move it away, or choose another --data-dir")]
    Foreign,
    #[error("it is damaged or cut short ({0}); restore a backup, or save what is left with `chatspool salvage`")]
    Damaged(String),
    #[error("{0}")]
    Io(Arc<io::Error>),
    #[error("it is not open")]
    Closed,
    #[error("a copy would leave less free space than twice --min-free-space")]
    NoSpaceForCopy,
    /// Trying again may help.
    #[error("the database cannot be reached ({0})")]
    Unreachable(String),
    /// The database refuses, and will again.
    #[error("{0}")]
    Database(String),
    #[error("another node has taken this work over")]
    Fenced,
    /// What the node holds in memory may be wrong, so it must open the store anew.
    #[error("{0}")]
    Outdated(&'static str),
    #[error("an id or a name is longer than {0} bytes")]
    NameTooLong(usize),
}

impl StoreError {
    /// For a node whose renewals the database does not answer.
    pub fn away() -> Self {
        Self::Unreachable("it does not answer".into())
    }

    pub(super) fn damaged(what: impl Into<String>) -> Self {
        Self::Damaged(what.into())
    }

    /// Without the advice.
    pub(super) fn cause(&self) -> String {
        match self {
            Self::Damaged(what) => what.clone(),
            other => other.to_string(),
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => Self::Damaged(error.to_string()),
            _ => Self::Io(Arc::new(error)),
        }
    }
}

impl From<redb::Error> for StoreError {
    fn from(error: redb::Error) -> Self {
        match error {
            redb::Error::Io(error) => error.into(),
            redb::Error::PreviousIo => io::Error::other("an earlier read or write failed").into(),
            redb::Error::DatabaseClosed => Self::Closed,
            other => Self::Damaged(other.to_string()),
        }
    }
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        impl From<redb::$error> for StoreError {
            fn from(error: redb::$error) -> Self {
                redb::Error::from(error).into()
            }
        }
    )*};
}

from_redb!(CommitError, CompactionError, CursorError, DatabaseError, SetDurabilityError);
from_redb!(StorageError, TableError, TransactionError);

impl From<redb::BackendError> for StoreError {
    fn from(error: redb::BackendError) -> Self {
        redb::StorageError::from(error).into()
    }
}

impl From<bincode::error::DecodeError> for StoreError {
    fn from(error: bincode::error::DecodeError) -> Self {
        Self::Damaged(format!("unreadable record: {error}"))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match error {
            StoreError::Io(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                Self::new(ErrorCode::StorageFull, format!("The server's disk is full: {error}. Free some space."))
            }
            StoreError::NoSpaceForCopy => Self::new(
                ErrorCode::StorageFull,
                "A backup is made on the server first, and would leave less free space than twice --min-free-space. \
                 Free some space, or stop the server and run `chatspool backup` there.",
            ),
            // The causes name the database's hosts, and are for the log.
            StoreError::Unreachable(_) | StoreError::Outdated(_) => {
                Self::new(ErrorCode::ServerBusy, "The server cannot reach its database. Try again shortly.")
                    .retry_after(Duration::from_secs(3))
            }
            StoreError::Fenced => Self::new(ErrorCode::ServerBusy, "The work has moved to another node. Try again."),
            StoreError::Database(why) => {
                tracing::warn!("the database refuses: {why}");
                Self::new(ErrorCode::Internal, "The server cannot use its database. Its log says why.")
            }
            other => Self::new(ErrorCode::Internal, format!("The server cannot use its store: {other}.")),
        }
    }
}
