//! How a command ends. `docs/cli.md` promises these codes.

use std::process::ExitCode;

use super::output;
use crate::model::{Error, ErrorCode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Partial = 4,
    Unavailable = 5,
    Denied = 6,
    Interrupted = 130,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Failure {
    exit: Exit,
    message: String,
}

impl Exit {
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Failure { exit: self, message: message.into() }.into()
    }

    /// Ends the command when there is nothing left to say.
    pub fn silently(self) -> anyhow::Error {
        self.because("")
    }

    pub fn of(error: &anyhow::Error) -> Self {
        match (error.downcast_ref::<Failure>(), error.downcast_ref::<Error>()) {
            (Some(failure), _) => failure.exit,
            (None, Some(refusal)) => match refusal.code.status() {
                400 | 413 => Self::Usage,
                401 | 403 | 421 => Self::Denied,
                404 => Self::NotFound,
                _ if refusal.code.is_retryable() && refusal.code != ErrorCode::Internal => Self::Unavailable,
                _ => Self::Failed,
            },
            (None, None) if error.is::<output::ReaderGone>() => Self::Done,
            (None, None) => Self::Failed,
        }
    }
}

pub fn report(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    if !error.root_cause().to_string().is_empty() {
        output::print_error(format_args!("{error:#}"));
    }
    ExitCode::from(Exit::of(&error) as u8)
}

/// Goes on to the next item when one fails, and ends as the first failure did.
pub async fn for_each<T: std::fmt::Display>(
    items: &[T],
    mut work: impl AsyncFnMut(&T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut first = None;
    for item in items {
        let Err(error) = work(item).await else { continue };
        match Exit::of(&error) {
            Exit::Done | Exit::Interrupted => return Err(error),
            exit => first = first.or(Some(exit)),
        }
        output::print_error(format_args!("{item}: {error:#}"));
    }
    first.map_or(Ok(()), |exit| Err(exit.silently()))
}
