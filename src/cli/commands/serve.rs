//! `chatspool serve`.

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::LevelFilter;

use crate::cli::{exit::Exit, logging, place::Place, systemd};
use crate::{Config, app::open_disk, config::LogFormat};

pub fn run(mut config: Config) -> anyhow::Result<()> {
    logging::init_as(config.log_format, LevelFilter::INFO);
    let is_read_by_a_program = config.log_format == LogFormat::Json || logging::goes_to_journal();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        // A file-size limit is one more way for a write to fail, not a reason to die.
        let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let told_to_stop = async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        let place = Place::find(&config.folder)?;
        let as_owner = place.act_as_owner()?;
        if as_owner.is_some() {
            tracing::info!(folder = %place.folder.0.display(), "acting as the folder's owner");
        }
        config.folder.data_dir = Some(place.folder.0);
        let disk = open_disk(&config)?;
        systemd::from_environment().supervise(config, disk, told_to_stop).await
    });
    runtime.shutdown_background();
    match outcome {
        Err(error) if is_read_by_a_program => {
            tracing::error!("{error:#}");
            Err(Exit::of(&error).silently())
        }
        outcome => outcome,
    }
}
