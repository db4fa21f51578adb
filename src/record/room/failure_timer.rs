//! For how long YouTube has been failing a job.

use tokio::time::Instant;

use super::context::Context;
use crate::{model::Error, youtube::Fault};

#[derive(Default)]
pub struct FailureTimer(Option<Instant>);

impl FailureTimer {
    /// Gives the error to show while the job goes on, or fails with it after `--upstream-patience`.
    pub fn fail(&mut self, room: &Context, fault: Fault) -> Result<Error, Error> {
        let since = *self.0.get_or_insert_with(|| {
            tracing::warn!(video = %room.video, "retrying: {fault}");
            Instant::now()
        });
        let has_run_out = !room.intent().is_followed && since.elapsed() >= room.services.settings.patience;
        if has_run_out { Err(fault.into()) } else { Ok(fault.into()) }
    }

    pub fn reset(&mut self, room: &Context) {
        if let Some(since) = self.0.take() {
            tracing::info!(video = %room.video, after = ?since.elapsed(), "YouTube answers again");
        }
    }
}
