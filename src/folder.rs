//! The small files beside the store, through which commands find and sign in to the server that holds it.

use std::{
    fs::{self, File, TryLockError},
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::{Path, PathBuf},
};

use anyhow::Context;

use crate::{
    access::new_token,
    model::Error,
    store::{FILE_NAME, TombstoneFile, durable},
};

pub const ADMIN_TOKEN_VARIABLE: &str = "CHATSPOOL_ADMIN_TOKEN";
const SHORTEST_TOKEN: usize = 24;

#[derive(Clone, Debug)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn store_file(&self) -> PathBuf {
        self.0.join(FILE_NAME)
    }

    pub fn tombstone_file(&self) -> TombstoneFile {
        TombstoneFile::in_folder(&self.0)
    }

    /// Locked by a command for as long as it runs a server of its own.
    pub fn one_off_file(&self) -> PathBuf {
        self.0.join("one-off.lock")
    }

    fn node_file(&self) -> PathBuf {
        self.0.join("node.lock")
    }

    /// Makes a node of a cluster the folder's server for as long as the file is kept, unless it has one. It is no
    /// error if that cannot be done, as a node needs no folder.
    pub fn hold_as_node(&self) -> Option<File> {
        durable::create_folder(&self.0).ok()?;
        let file = File::create(self.node_file()).ok().filter(|_| !is_locked(&self.store_file()))?;
        file.try_lock().ok()?;
        self.remove_address();
        Some(file)
    }

    pub fn has_node(&self) -> bool {
        is_locked(&self.node_file())
    }

    pub fn token_file(&self) -> PathBuf {
        self.0.join("admin-token")
    }

    fn address_file(&self) -> PathBuf {
        self.0.join("server-address")
    }

    /// From the environment, or else from its file.
    pub fn admin_token(&self) -> anyhow::Result<Option<String>> {
        let file = self.token_file();
        let (token, source) = match std::env::var_os(ADMIN_TOKEN_VARIABLE) {
            Some(token) => (token.to_string_lossy().into_owned(), ADMIN_TOKEN_VARIABLE.into()),
            None => match fs::read_to_string(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                read => (read.with_context(|| format!("cannot read {}", file.display()))?, file.display().to_string()),
            },
        };
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ') {
            let rule = format!("{source} must hold one token of at least {SHORTEST_TOKEN} ASCII characters");
            return Err(Error::invalid(rule).into());
        }
        Ok(Some(token.to_owned()))
    }

    pub fn admin_token_or_new(&self) -> anyhow::Result<String> {
        if let Some(token) = self.admin_token()? {
            return Ok(token);
        }
        let token = new_token()?;
        let file = self.token_file();
        durable::replace(&file, format!("{token}\n")).with_context(|| format!("cannot write {}", file.display()))?;
        tracing::info!(file = %file.display(), "made an admin token");
        Ok(token)
    }

    /// Where the server that holds the store can be reached from this machine. A server that was killed leaves its
    /// address behind, so the file counts only while the store is locked, or a node holds the folder.
    pub fn server_address(&self) -> Option<SocketAddr> {
        // The file is read last, as a new holder of the lock removes it. The lock is tried only when there is a file,
        // as trying takes it for an instant.
        if !self.address_file().exists() || !(is_locked(&self.store_file()) || self.has_node()) {
            return None;
        }
        fs::read_to_string(self.address_file()).ok()?.trim().parse().ok()
    }

    pub fn write_address(&self, mut address: SocketAddr) -> io::Result<()> {
        match address.ip() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        durable::replace(&self.address_file(), format!("{address}\n"))
    }

    /// A command must not send the admin token to whatever listens on a past server's port.
    pub fn remove_address(&self) {
        let _ = fs::remove_file(self.address_file());
    }
}

pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
