//! Long work on files that Ctrl-C can end without leaving an unfinished one behind.

use super::{exit::Exit, signals::StopSignals};

/// Runs `work` on a thread of its own. At a signal this returns without it, so that the caller can clean up.
pub fn run<T: Send + 'static>(work: impl FnOnce() -> anyhow::Result<T> + Send + 'static) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let mut stop = StopSignals::install()?;
        tokio::select! {
            outcome = tokio::task::spawn_blocking(work) => outcome?,
            () = stop.next() => Err(Exit::Interrupted.silently()),
        }
    });
    runtime.shutdown_background();
    outcome
}
