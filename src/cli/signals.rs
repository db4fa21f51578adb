//! No ordinary signal may end a process that has the store open before it has closed it.

use std::{future::pending, io};

use rustix::process::Signal;
use tokio::signal::unix::{self, SignalKind, signal};

/// SIGTERM and SIGINT.
pub struct StopSignals {
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl StopSignals {
    pub fn install() -> io::Result<Self> {
        // A handler stays for good. A file-size limit is one more way for a write to fail, and log rotators send the
        // other two.
        for harmless in [Signal::XFSZ, Signal::USR1, Signal::USR2] {
            drop(signal(SignalKind::from_raw(harmless.as_raw()))?);
        }
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// A server goes on recording after SIGHUP. Whoever sent it most likely wanted a reload, and is told what to do.
pub fn log_hangups() -> io::Result<()> {
    let mut hangups = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangups.recv().await.is_some() {
            tracing::warn!("ignored SIGHUP; to apply new settings, restart the server");
        }
    });
    Ok(())
}

/// Ends at the first SIGHUP, and never under `nohup`, whose choice a handler would override.
pub fn hangup_unless_ignored() -> io::Result<impl Future<Output = ()>> {
    let is_heeded = ignored_signals().is_some_and(|mask| mask & (1 << (Signal::HUP.as_raw() - 1)) == 0);
    let hangups = is_heeded.then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        let Some(mut hangups) = hangups else { return pending().await };
        hangups.recv().await;
    })
}

/// A bit for each signal. Only Linux tells this without unsafe code.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}
