//! The owner's YouTube account: the cookies of `--cookies`, and whether YouTube still takes them.

mod file;
mod headers;
mod jar;
#[cfg(test)]
mod tests;

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, SET_COOKIE};
use tokio::time::{Instant, sleep};
use url::{Host, Url};

use self::{file::BadFile, jar::Jar};
use super::{fault::Fault, parse::SessionIds};
use crate::model::Timestamp;

/// The export of a whole browser has a megabyte or two.
const LARGEST_FILE: u64 = 16 << 20;
const WATCH_EVERY: Duration = Duration::from_secs(1);
/// Cookies that were refused this often in a row are tried only now and then, as more would draw attention to the
/// account.
const REFUSALS_TO_BELIEVE: u32 = 3;
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("they are sent only over HTTPS or to this machine, and --upstream-url leads to neither")]
    Unencrypted,
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("it is over 16 MiB, so it is no cookie file")]
    TooLarge,
    #[error("{0}")]
    Bad(#[from] BadFile),
}

pub struct Account {
    path: PathBuf,
    /// The file when it was last read, or `None` if there was none.
    stamp: Mutex<Option<Stamp>>,
    session: Mutex<Session>,
}

/// Its inode and size, and the time of the last change to it or to its permissions.
type Stamp = (u64, u64, i64, i64);

#[derive(Default)]
struct Session {
    /// Counts the files, so that an answer to old cookies says nothing of new ones.
    generation: u64,
    /// With YouTube's renewals, which the file does not get.
    jar: Jar,
    ids: Option<SessionIds>,
    refusals: u32,
    last_tried: Option<Instant>,
}

/// What one request is signed with.
pub(super) struct Signature {
    pub headers: HeaderMap,
    account: Arc<Account>,
    generation: u64,
}

impl Account {
    /// Cookies that have expired are no error, or a server could not start again once they had.
    pub fn open(path: &Path, upstream: &Url, proxy: Option<&Url>) -> Result<Self, AccountError> {
        // A proxy reads what is not encrypted.
        if upstream.scheme() != "https" && !(is_loopback(upstream) && proxy.is_none_or(is_loopback)) {
            return Err(AccountError::Unencrypted);
        }
        let stamp = Mutex::new(stamp(path));
        let session = Mutex::new(Session { jar: read(path)?, ..Session::default() });
        Ok(Self { path: path.into(), stamp, session })
    }

    pub fn is_expired(&self) -> bool {
        let session = self.session.lock();
        session.refusals > 0 || session.headers().is_none()
    }

    /// Whether others than the file's owner and group can read it.
    pub fn is_exposed(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.mode() & 0o004 != 0)
    }

    /// Takes up the file whenever it is replaced, and logs whenever the sign-in stops or starts working.
    pub async fn watch(self: Arc<Self>) {
        let file = self.path.display();
        if self.is_exposed() {
            tracing::warn!(%file, "every user of this machine can read the cookie file; run `chmod 600` on it");
        }
        let mut was_expired = false;
        loop {
            let is_expired = self.is_expired();
            match (was_expired, is_expired) {
                (false, true) => tracing::warn!(
                    %file,
                    "the sign-in has expired, so members-only chats wait; export the cookies again and replace the file"
                ),
                (true, false) => tracing::info!("the sign-in is no longer expired"),
                _ => {}
            }
            was_expired = is_expired;
            sleep(WATCH_EVERY).await;
            let account = self.clone();
            let _ = tokio::task::spawn_blocking(move || account.reload()).await;
        }
    }

    fn reload(&self) {
        let stamp = stamp(&self.path);
        if std::mem::replace(&mut *self.stamp.lock(), stamp) == stamp {
            return;
        }
        let file = self.path.display();
        let jar = match read(&self.path) {
            Ok(jar) => {
                tracing::info!(%file, "took up the new cookie file");
                jar
            }
            Err(AccountError::Unreadable(error)) if error.kind() == io::ErrorKind::NotFound => {
                tracing::warn!(%file, "the cookie file is gone, so its cookies are no longer used");
                Jar::default()
            }
            // It may be half written.
            Err(error) => return tracing::warn!(%file, "keeping the old cookies, as the new file is no use: {error}"),
        };
        let mut session = self.session.lock();
        *session = Session { generation: session.generation + 1, jar, ..Session::default() };
    }

    /// Fails without a request to YouTube while the cookies are known to be no use.
    pub(super) fn sign(self: Arc<Self>) -> Result<Signature, Fault> {
        let mut session = self.session.lock();
        let was_just_tried = session.last_tried.is_some_and(|last| last.elapsed() < TRY_AGAIN_AFTER);
        if session.refusals >= REFUSALS_TO_BELIEVE && was_just_tried {
            return Err(Fault::SignedOut);
        }
        session.last_tried = Some(Instant::now());
        let headers = session.headers().ok_or(Fault::SignedOut)?;
        Ok(Signature { headers, account: self.clone(), generation: session.generation })
    }
}

impl Signature {
    /// Takes the cookies that an answer sets. It fails if they end the sign-in.
    pub(super) fn renew(&self, answer: &HeaderMap) -> Result<(), Fault> {
        let was_signed_out = self.change_session(|session| {
            let now = unix_now();
            let mut jar = session.jar.clone();
            for set_cookie in answer.get_all(SET_COOKIE).iter().filter_map(|value| value.to_str().ok()) {
                jar.update(set_cookie, now);
            }
            let is_signed_out = session.jar.get("LOGIN_INFO", now).is_some() && jar.get("LOGIN_INFO", now).is_none();
            session.jar = if is_signed_out { Jar::default() } else { jar };
            is_signed_out
        });
        if was_signed_out == Some(true) { Err(Fault::SignedOut) } else { Ok(()) }
    }

    pub(super) fn accepted(&self, ids: Option<SessionIds>) {
        self.change_session(|session| {
            session.refusals = 0;
            session.ids = ids.or(session.ids.take());
        });
    }

    pub(super) fn refused(&self) -> Fault {
        self.change_session(|session| {
            session.refusals = session.refusals.saturating_add(1);
            session.ids = None;
        });
        Fault::SignedOut
    }

    fn change_session<T>(&self, change: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let mut session = self.account.session.lock();
        (session.generation == self.generation).then(|| change(&mut session))
    }
}

impl Session {
    fn headers(&self) -> Option<HeaderMap> {
        headers::signed(&self.jar, self.ids.as_ref(), unix_now())
    }
}

fn read(path: &Path) -> Result<Jar, AccountError> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(AccountError::TooLarge);
    }
    Ok(file::parse(&bytes)?)
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}

fn unix_now() -> u64 {
    Timestamp::now().millis() / 1000
}
