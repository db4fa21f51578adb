//! Tells systemd how the server is doing: that it recovers, is ready, is alive, and stops.

use std::{io, sync::Arc, time::Duration};

use bytesize::ByteSize;
use sd_notify::NotifyState::{self, ExtendTimeoutUsec, Ready, Status, Stopping, Watchdog};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::task::AbortOnDropHandle;

use super::{exit::Exit, output::count};
use crate::{
    app::{self, ListenError, Server},
    config::Config,
    store::{DatabaseUrl, Disk, Heartbeat, StoreError},
};

const REPORT_EVERY: Duration = Duration::from_secs(5);
const RESTART_EVERY: Duration = Duration::from_secs(1);
const RECOVERY_REPORT_EVERY: Duration = Duration::from_secs(1);
/// How long a recovery may go without reading anything.
const RECOVERY_TIMEOUT_USEC: u32 = 90_000_000;

#[derive(Clone, Copy)]
pub struct Systemd<Notify> {
    pub notify: Notify,
    pub watchdog: Option<Duration>,
}

/// Outside systemd, its notices go nowhere.
pub fn from_environment() -> Systemd<fn(&[NotifyState])> {
    let notify = |states: &[NotifyState]| {
        if let Err(error) = sd_notify::notify(states) {
            tracing::debug!(%error, "cannot notify systemd");
        }
    };
    Systemd { notify, watchdog: sd_notify::watchdog_enabled() }
}

/// How a failed start ends under systemd. The unit tries again after `Unavailable`, and not after `Failed` or `Usage`.
/// Whatever is not known to last is tried again, since a server that stays down loses chat.
pub(super) fn exit_after(error: &anyhow::Error) -> Exit {
    if let Some(ListenError { source, .. }) = error.downcast_ref() {
        // An address may come up late, as a VPN's does.
        return if source.kind() == io::ErrorKind::AddrNotAvailable { Exit::Unavailable } else { Exit::Failed };
    }
    match error.downcast_ref() {
        Some(StoreError::Damaged(_) | StoreError::Foreign | StoreError::Newer(_)) => Exit::Failed,
        _ if Exit::of(error) == Exit::Usage => Exit::Usage,
        _ => Exit::Unavailable,
    }
}

impl<Notify: Fn(&[NotifyState]) + Clone + Send + Sync + 'static> Systemd<Notify> {
    /// Serves the store on `disk` until `stop_requested`.
    pub async fn supervise(
        self,
        listener: TcpListener,
        config: Config,
        disk: Arc<dyn Disk>,
        mut stop_requested: impl AsyncFnMut(),
    ) -> anyhow::Result<()> {
        let heartbeat = Heartbeat::on(disk);
        // A recovery can take minutes, and is safe to abandon.
        let server = tokio::select! {
            server = app::start_with(listener, config, heartbeat.clone()) => Arc::new(server?),
            () = self.extend_start_timeout(&heartbeat) => unreachable!("it never ends"),
            () = stop_requested() => return Ok(()),
        };
        self.report_until(&server, Some(heartbeat), stop_requested()).await;
        self.stop(server).await;
        Ok(())
    }

    /// Serves the store in a database until `stop_requested`. After a restore it starts again, so that nothing of the
    /// lost history stays in memory, and every client learns of the new epoch.
    pub async fn supervise_node(
        self,
        listener: TcpListener,
        config: Config,
        url: &DatabaseUrl,
        mut stop_requested: impl AsyncFnMut(),
    ) -> anyhow::Result<()> {
        // It stays bound, so that clients wait out a restart.
        let listener = listener.into_std()?;
        let start = async || app::start_node(TcpListener::from_std(listener.try_clone()?)?, config.clone(), url).await;
        let mut has_run = false;
        loop {
            let start_or_retry = async {
                loop {
                    match start().await {
                        Err(error) if has_run && matches!(error.downcast_ref(), Some(StoreError::Unreachable(_))) => {
                            tracing::warn!("{error:#}");
                            (self.notify)(&[Watchdog, Status("Waiting for the database")]);
                            sleep(RESTART_EVERY).await;
                        }
                        outcome => return outcome,
                    }
                }
            };
            let server = tokio::select! {
                server = start_or_retry => Arc::new(server?),
                () = stop_requested() => return Ok(()),
            };
            has_run = true;
            let end = async {
                tokio::select! {
                    () = stop_requested() => None,
                    why = server.outdated() => Some(why),
                }
            };
            let Some(why) = self.report_until(&server, None, end).await else {
                self.stop(server).await;
                return Ok(());
            };
            tracing::warn!("{why}; starting again");
            shut_down(server).await;
        }
    }

    async fn report_until<T>(
        &self,
        server: &Arc<Server>,
        heartbeat: Option<Arc<Heartbeat>>,
        end: impl Future<Output = T>,
    ) -> T {
        (self.notify)(&[Ready, Status(&summary(server))]);
        // A task like any request's, so that it runs only while the runtime's workers do.
        let reports = AbortOnDropHandle::new(tokio::spawn(self.clone().report(server.clone(), heartbeat)));
        let outcome = end.await;
        reports.abort();
        let _ = reports.await;
        outcome
    }

    async fn stop(&self, server: Arc<Server>) {
        tracing::info!("shutting down");
        (self.notify)(&[Stopping, Status("Storing what is pending")]);
        shut_down(server).await;
    }

    /// Puts off the start's deadline for as long as the store is being read.
    async fn extend_start_timeout(&self, heartbeat: &Heartbeat) {
        let mut reported = 0;
        loop {
            sleep(RECOVERY_REPORT_EVERY).await;
            let read = heartbeat.bytes_read();
            if std::mem::replace(&mut reported, read) != read {
                let status = format!("Recovering the store, which was not closed cleanly: {} read", ByteSize(read));
                (self.notify)(&[ExtendTimeoutUsec(RECOVERY_TIMEOUT_USEC), Status(&status)]);
            }
        }
    }

    /// A full or failing disk still feeds the watchdog: a restart would not cure it, and reading goes on. So does a
    /// database that is away, and a node has no heartbeat.
    async fn report(self, server: Arc<Server>, heartbeat: Option<Arc<Heartbeat>>) {
        let every = self.watchdog.map_or(REPORT_EVERY, |watchdog| REPORT_EVERY.min(watchdog / 4));
        loop {
            let beats = heartbeat.as_deref().map(Heartbeat::beats);
            sleep(every).await;
            // This takes the locks that every stream needs, so a deadlock there starves the watchdog too.
            let status = summary(&server);
            match heartbeat.as_ref().is_none_or(|heartbeat| Some(heartbeat.beats()) != beats) {
                true => (self.notify)(&[Watchdog, Status(&status)]),
                false => (self.notify)(&[Status("The store's writer is not answering; the disk may be stuck")]),
            }
        }
    }
}

async fn shut_down(server: Arc<Server>) {
    Arc::into_inner(server).expect("the reports have ended").shut_down().await;
}

/// What `systemctl status` shows. Any user can read it, so it names no room.
fn summary(server: &Server) -> String {
    let services = server.services();
    let chats = count(services.recorder.polled_states().len() as u64, "chat");
    let viewers = count(services.limits.open_streams().into(), "viewer");
    let health = match services.problems().join(", ") {
        problems if problems.is_empty() => "Healthy".into(),
        problems => format!("Degraded ({problems})"),
    };
    format!("{health}: {chats}, {viewers}, on {}", server.address())
}
