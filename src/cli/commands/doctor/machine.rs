//! What `doctor` checks on this machine. It only opens the store, and leaves what is inside to `check`.
//!
//! A server may start at any moment, so nothing here writes, keeps the store locked or listens on the port.

use std::{
    fs, io,
    net::SocketAddr,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use bytesize::ByteSize;
use reqwest::Method;
use rustix::fs::{Access, AtFlags, CWD, accessat, statvfs};
use serde_json::Value;

use crate::{
    app::{cannot_open, open_files::connection_limits},
    cli::{
        client,
        link::{Connection, Link},
        location::{AsOwner, Location},
        output,
    },
    config::{
        Config, Upstream,
        variables::{Unknown, setting_name},
    },
    folder::is_locked,
    http,
    model::Timestamp,
    store::{self, FileDisk, StoreError},
    youtube::{
        Account,
        diagnose::{
            Finding,
            Verdict::{self, Failed, Warning},
        },
    },
};

/// July 2026. A clock before this was never set, as on a Raspberry Pi that has not reached a time server.
const EARLIEST_PLAUSIBLE_MILLIS: u64 = 1_782_864_000_000;
const TOLERATED_SKEW: Duration = Duration::from_secs(60);
const FEW_STREAMS: u32 = 500;

/// A finding without its step. `Err` is one that needs attention.
type Outcome = Result<String, (Verdict, String)>;

fn finding(step: &'static str, outcome: Outcome) -> Finding {
    let (verdict, detail) = outcome.map_or_else(|trouble| trouble, |detail| (Verdict::Ok, detail));
    Finding { step, verdict, cause: None, detail }
}

fn failure(error: anyhow::Error) -> (Verdict, String) {
    (Failed, format!("{error:#}"))
}

pub async fn examine(
    connection: &Connection,
    upstream: &Upstream,
    is_node: bool,
    unknown: &[Unknown],
) -> anyhow::Result<Vec<Finding>> {
    let location = &Location::find(&connection.folder)?;
    let mut server = match Link::find(location, connection) {
        Ok(Some(link)) if !link.is_one_off => Some(health(&link).await),
        Ok(_) => None,
        Err(error) => Some(Err(failure(error))),
    };
    let mut findings = match prepare(location) {
        Err(obstacle) => vec![obstacle],
        Ok((config, _as_owner)) => {
            let nearest = location.folder.0.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
            server.get_or_insert_with(|| Err(no_server(location, config.listen)));
            let mut findings = Vec::new();
            if !is_node && !location.is_of_a_cluster() {
                findings.push(finding("data folder", data_folder(location, nearest)));
                findings.push(finding("free space", free_space(nearest, config.min_free_space)));
            }
            findings.push(finding("limits", limits(&config)));
            findings.extend(upstream.account().transpose().map(|account| finding("cookies", cookies(account))));
            findings
        }
    };
    findings.extend(server.map(|outcome| finding("server", outcome)));
    findings.extend(unknown.iter().map(|variable| finding("settings", Err((Warning, variable.to_string())))));
    Ok(findings)
}

/// Takes on the server's settings and user, or says why that cannot be done.
fn prepare(location: &Location) -> Result<(Config, Option<AsOwner>), Finding> {
    if location.is_beside_service() {
        let advice = "The system service's data folder and settings can be checked only with sudo.";
        return Err(finding("data folder", Err((Warning, advice.into()))));
    }
    let config = Config::from_environment(&[]).map_err(|error| finding("settings", Err((Failed, error.message))))?;
    let as_owner = location.act_as_owner().map_err(|error| finding("data folder", Err(failure(error))))?;
    Ok((config, as_owner))
}

/// It reads only the file. `doctor` never sends the cookies, so that no report can hold anything of the account.
fn cookies(account: anyhow::Result<Account>) -> Outcome {
    match account.map_err(failure)? {
        account if account.is_expired() => Err((Failed, "The file has no sign-in, or it has expired.".into())),
        account if account.is_exposed() => Err((Warning, "Others can read the file. Give it mode 600.".into())),
        _ => Ok("the file has a sign-in; the server's health says if YouTube refuses it".into()),
    }
}

/// `nearest` is the folder, or else the one that it would be made in.
fn data_folder(location: &Location, nearest: &Path) -> Outcome {
    let folder = &location.folder;
    let failed = |path: &Path, error: io::Error| {
        (
            Failed,
            format!("Cannot use {}: {error}. The server's user must own the folder and its files.", path.display()),
        )
    };
    fs::read_dir(nearest).map_err(|error| failed(nearest, error))?;
    accessat(CWD, nearest, Access::WRITE_OK, AtFlags::EACCESS).map_err(|error| failed(nearest, error.into()))?;
    folder.admin_token().map_err(failure)?;
    if fs::metadata(folder.token_file()).is_ok_and(|file| file.mode() & 0o077 != 0) {
        return Err((
            Warning,
            format!("Others may be able to read {}. Give it mode 600.", folder.token_file().display()),
        ));
    }
    let store = folder.store_file();
    if store.symlink_metadata().is_err() {
        return Ok(format!("{} has no store yet", folder.0.display()));
    }
    accessat(CWD, &store, Access::WRITE_OK, AtFlags::EACCESS).map_err(|error| failed(&store, error.into()))?;
    let size = ByteSize(FileDisk::space_taken(&store.metadata().map_err(|error| failed(&store, error))?));
    try_store(&store).with_context(|| cannot_open(folder)).map_err(failure)?;
    Ok(format!("{}, with a store of {size}", folder.0.display()))
}

/// A store that another process has open, or opens meanwhile, is not judged: it changes under the reader.
fn try_store(path: &Path) -> Result<(), StoreError> {
    let modified = path.metadata()?.modified()?;
    let disk = match FileDisk::open(path, false) {
        Err(StoreError::Locked) => return Ok(()),
        disk => disk?,
    };
    // Reading a store that needs recovery can take minutes.
    disk.unlock()?;
    let _spinner = output::progress("{spinner:.cyan} {prefix} {elapsed:.dim}", "Trying the store");
    match store::try_opening(disk) {
        Err(_) if is_locked(path) || path.metadata()?.modified()? != modified => Ok(()),
        outcome => outcome,
    }
}

fn free_space(folder: &Path, least: ByteSize) -> Outcome {
    let volume = statvfs(folder).map_err(|error| (Warning, format!("Cannot measure it: {error}")))?;
    let setting = setting_name("min-free-space");
    match ByteSize(volume.f_bavail.saturating_mul(volume.f_frsize)) {
        free if free < least => Err((Failed, format!("{free} is under {setting}, so nothing is recorded."))),
        free if free.0 / 2 < least.0 => {
            Err((Warning, format!("{free} is under twice {setting}, so only follows are recorded.")))
        }
        free => Ok(free.to_string()),
    }
}

fn limits(config: &Config) -> Outcome {
    let (_, streams) = connection_limits(None);
    let detail = format!("the open-file limit here allows {streams} streams");
    match streams < config.limits.max_streams.unwrap_or(FEW_STREAMS) {
        true => Err((Warning, format!("{detail}. Raise it with `ulimit -n`; the systemd unit has its own."))),
        false => Ok(detail),
    }
}

async fn health(link: &Link) -> Outcome {
    let ask = async {
        let request = link.request(Method::GET, "/healthz").timeout(Duration::from_secs(5));
        client::json::<Value>(client::accepted(request.send().await.map_err(client::unreachable)?).await?).await
    };
    match ask.await {
        Ok(health) if health["status"] == "ok" => Ok(format!("healthy, on {}", link.base)),
        Ok(health) => Err((Warning, format!("It is degraded: {}. Its log says more.", health["problems"]))),
        Err(error) => Err(failure(error)),
    }
}

/// Commands need no server, but the system service is meant to run.
fn no_server(location: &Location, address: SocketAddr) -> (Verdict, String) {
    let next = match http::bind(address) {
        _ if is_locked(&location.folder.store_file()) => {
            "A command or a server that is starting holds the store.".into()
        }
        Err(error) => format!("None can listen on {address}: {error}. Set CHATSPOOL_LISTEN to another port."),
        Ok(_) if location.belongs_to_service() => {
            format!("See `journalctl -u chatspool`, and run `{}`.", location.start_command())
        }
        Ok(_) => format!("Start one with `{}`.", location.start_command()),
    };
    let verdict = if location.belongs_to_service() { Failed } else { Warning };
    (verdict, format!("None is serving this folder, so nothing is being recorded. {next}"))
}

/// `clocks` are ours and YouTube's.
pub fn clock(clocks: Option<(SystemTime, SystemTime)>) -> Finding {
    let skew = clocks.map(|(ours, theirs)| ours.duration_since(theirs).unwrap_or_else(|behind| behind.duration()));
    let now = Timestamp::now();
    let advice = "Set it with `timedatectl set-ntp true`.";
    let outcome = match skew {
        Some(skew) if skew > TOLERATED_SKEW => {
            let skew = humantime::format_duration(Duration::from_secs(skew.as_secs()));
            Err((Warning, format!("It is {skew} off YouTube's, which misleads --retain and follows. {advice}")))
        }
        Some(_) => Ok("agrees with YouTube's".into()),
        None if now.millis() < EARLIEST_PLAUSIBLE_MILLIS => {
            Err((Failed, format!("It says {now}, when no certificate of YouTube's is valid yet. {advice}")))
        }
        None => Ok(format!("{now}; YouTube gave no time to compare it with")),
    };
    finding("clock", outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_off_either_way_draws_a_warning() {
        let at = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let verdicts = [400, 998, 1002, 5000].map(|ours| clock(Some((at(ours), at(1000)))).verdict);
        assert_eq!(verdicts, [Warning, Verdict::Ok, Verdict::Ok, Warning]);
    }
}
