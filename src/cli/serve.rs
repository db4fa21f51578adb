//! `chatspool serve`.

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::LevelFilter;

use super::logging;
use crate::Config;

pub fn run(config: Config) -> anyhow::Result<()> {
    logging::init(LevelFilter::INFO);
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        // A file-size limit is one more way for a write to fail, not a reason to die.
        let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let mut told_to_stop = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        // A recovery can take minutes, and is safe to abandon.
        let server = tokio::select! {
            server = crate::start(config) => server?,
            () = told_to_stop() => return Ok(()),
        };
        told_to_stop().await;
        tracing::info!("shutting down");
        server.shut_down().await;
        Ok(())
    });
    runtime.shutdown_background();
    outcome
}
