//! `chatspool serve`.

use tracing_subscriber::filter::LevelFilter;

use crate::{
    app,
    cli::{
        exit::Exit,
        location::Location,
        logging,
        service_settings::is_under_systemd,
        signals::{self, StopSignals},
        systemd,
    },
    config::{Config, LogFormat, variables::Unknown},
    folder::ADMIN_TOKEN_VARIABLE,
    model::Error,
};

pub fn run(config: Config, unknown: &[Unknown]) -> anyhow::Result<()> {
    logging::init_as(config.log_format, LevelFilter::INFO);
    for variable in unknown {
        tracing::warn!("{variable}");
    }
    let is_read_by_a_program = config.log_format == LogFormat::Json || logging::goes_to_journal();
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(serve(config));
    runtime.shutdown_background();

    let Err(error) = outcome else { return Ok(()) };
    let exit = if is_under_systemd() { systemd::exit_after(&error) } else { Exit::of(&error) };
    if is_read_by_a_program {
        tracing::error!("{error:#}");
        return Err(exit.silently());
    }
    Err(exit.because(format!("{error:#}")))
}

async fn serve(mut config: Config) -> anyhow::Result<()> {
    let mut stop = StopSignals::install()?;
    signals::log_hangups()?;
    let location = Location::find(&config.folder)?;
    let as_owner = location.act_as_owner()?;
    if as_owner.is_some() {
        tracing::info!(folder = %location.folder.0.display(), "acting as the folder's owner");
    }
    config.folder.data_dir = Some(location.folder.0);
    let listener = app::listen(&config)?;
    if let Some(url) = config.database_url.clone() {
        // A token that each node made for itself would work on only that one.
        if std::env::var_os(ADMIN_TOKEN_VARIABLE).is_none() {
            let rule = format!("a node of a cluster needs {ADMIN_TOKEN_VARIABLE}, with the same value on every node");
            return Err(Error::invalid(rule).into());
        }
        return systemd::from_environment().supervise_node(listener, config, &url, async || stop.next().await).await;
    }
    let disk = app::open_disk(&config)?;
    systemd::from_environment().supervise(listener, config, disk, async || stop.next().await).await
}
