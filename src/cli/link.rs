//! Finds the server that a command talks to, or starts one inside the command.

use std::{
    fs::{self, File, TryLockError},
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use clap::Args;
use reqwest::{Method, RequestBuilder};
use tempfile::TempDir;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use url::{Host, Url};

use super::{
    exit::Exit,
    location::{AsOwner, Kind, Location},
    output,
};
use crate::{
    app::{self, Server},
    config::{Config, DataDir, Upstream},
    folder::{Folder, is_locked},
    http::HEADER_TIMEOUT,
    store::FileDisk,
};

/// For a server that is starting, recovering or restarting.
pub const SERVER_PATIENCE: Duration = Duration::from_secs(15);
const POLL_EVERY: Duration = Duration::from_millis(25);

#[derive(Clone, Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    #[command(flatten)]
    pub folder: DataDir,

    /// Use this server rather than the data folder's
    #[arg(long, env = "CHATSPOOL_SERVER", value_name = "URL", value_parser = parse_server)]
    pub server: Option<Url>,

    /// Admin token or API key [default: the data folder's admin token, for its own server only]
    #[arg(long, env = "CHATSPOOL_TOKEN", hide_env_values = true, allow_hyphen_values = true)]
    pub token: Option<String>,
}

/// What a command needs when no server holds its data folder.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// Nothing will do but a server that stays.
    Server,
    /// A store that exists.
    Store,
    /// A store, which is made if need be.
    NewStore,
    Follow(&'a Upstream),
    Fetch(&'a Upstream),
    Tail(&'a Upstream),
}

pub struct Link {
    /// With no slash at its end.
    pub base: String,
    pub token: Option<String>,
    pub http: reqwest::Client,
    /// The server lives inside a command, this one or another, and ends with it.
    pub is_one_off: bool,
    /// A shared lock on the folder, for which another command's server waits before it ends.
    folder_lock: Option<File>,
    own: Option<OwnServer>,
}

struct OwnServer {
    server: Server,
    folder: Folder,
    one_off_lock: OneOffLock,
    _scratch: Option<TempDir>,
    _as_owner: Option<AsOwner>,
}

/// Tells other commands that the folder's server is a one-off.
struct OneOffLock {
    path: PathBuf,
    file: File,
}

impl Drop for OneOffLock {
    fn drop(&mut self) {
        let _ = self.file.unlock();
        let _ = fs::remove_file(&self.path);
    }
}

impl Link {
    /// Without `may_start` it waits for a server to come back, as taking the store would keep that one from starting.
    pub async fn open(connection: &Connection, need: Need<'_>, may_start: bool) -> anyhow::Result<Self> {
        if let Some(url) = &connection.server {
            return Self::to_named(url, connection);
        }
        let mut location = Location::find(&connection.folder)?;
        // A store of their own would end the hints about the service's.
        let scratch = (location.is_beside_service() && matches!(need, Need::Tail(_))).then(TempDir::new).transpose()?;
        if let Some(scratch) = &scratch {
            output::hint("Nothing is kept. To go through the chatspool service, use sudo or --server.");
            location = Location { folder: Folder(scratch.path().into()), kind: Kind::Named };
        }
        let started = Instant::now();
        let mut spinner = None;
        loop {
            if let Some(link) = Self::to_running(&location, connection, need)? {
                return Ok(link);
            }
            if may_start && !is_locked(&location.folder.store_file()) && !location.folder.has_node() {
                let as_owner = location.act_as_owner()?;
                let disk = match need {
                    Need::Server if location.is_beside_service() => return Err(location.no_store()),
                    Need::Server => return Err(no_server(&location)),
                    Need::Store => location.lock_store(true)?,
                    _ => location.lock_or_create_store()?,
                };
                if let Some(disk) = disk {
                    return Self::to_own(location.folder, disk, need, scratch, as_owner).await;
                }
            }
            if started.elapsed() > SERVER_PATIENCE {
                let why = match is_locked(&location.folder.store_file()) {
                    true => "is held by a process that does not answer: a server that is recovering, check or compact",
                    false => "has lost its server",
                };
                return Err(Exit::Unavailable.because(format!("the store in {} {why}", location.folder.0.display())));
            }
            spinner.get_or_insert_with(|| output::progress("{spinner:.cyan} {prefix}", "Waiting for the server"));
            sleep(POLL_EVERY).await;
        }
    }

    /// The server that is named or that holds the folder, without waiting for one or starting one.
    pub fn find(location: &Location, connection: &Connection) -> anyhow::Result<Option<Self>> {
        match &connection.server {
            Some(url) => Self::to_named(url, connection).map(Some),
            None => Self::to_running(location, connection, Need::Store),
        }
    }

    fn to_named(url: &Url, connection: &Connection) -> anyhow::Result<Self> {
        let folder = Location::find(&connection.folder).ok().map(|location| location.folder);
        match folder.and_then(|folder| Some((folder.server_address().filter(|at| names(url, *at))?, folder))) {
            // By address, since `localhost` could also be another program on the other IP version.
            Some((address, folder)) => Self::to_address(address, token_for(&folder, connection)?),
            None => Self::new(url, connection.token.clone(), is_loopback(url)),
        }
    }

    fn to_running(location: &Location, connection: &Connection, need: Need) -> anyhow::Result<Option<Self>> {
        let folder = &location.folder;
        let folder_lock = File::open(&folder.0).ok();
        if folder_lock
            .as_ref()
            .is_some_and(|folder_lock| matches!(folder_lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
        {
            return Ok(None);
        }
        let Some(address) = folder.server_address() else { return Ok(None) };
        let is_one_off = is_locked(&folder.one_off_file());
        if is_one_off && matches!(need, Need::Server) {
            return Err(no_server(location));
        }
        if let Need::Follow(upstream) | Need::Fetch(upstream) | Need::Tail(upstream) = need
            && upstream.cookies.is_some()
            && std::env::var_os("CHATSPOOL_COOKIES").is_none()
        {
            output::hint("A server is running, so --cookies counts only if that server was started with it.");
        }
        // These two can take hours, and carry on by themselves.
        let folder_lock = folder_lock.filter(|_| is_one_off && !matches!(need, Need::Tail(_) | Need::Fetch(_)));
        Ok(Some(Self { is_one_off, folder_lock, ..Self::to_address(address, token_for(folder, connection)?)? }))
    }

    async fn to_own(
        folder: Folder,
        disk: Arc<FileDisk>,
        need: Need<'_>,
        scratch: Option<TempDir>,
        as_owner: Option<AsOwner>,
    ) -> anyhow::Result<Self> {
        let mut config = Config::from_environment(&["--listen", "127.0.0.1:0"])?;
        config.folder.data_dir = Some(folder.0.clone());
        config.paused = true;
        config.upstream.cookies = None;
        if let Need::Follow(upstream) | Need::Fetch(upstream) | Need::Tail(upstream) = need {
            config.upstream = upstream.clone();
        }
        let path = folder.one_off_file();
        let file = File::create(&path).and_then(|file| file.lock().map(|()| file));
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        let one_off_lock = OneOffLock { path, file };

        let _spinner = output::progress("{spinner:.cyan} {prefix}", "Opening the store");
        let server = app::start_on(config, disk).await?;
        let link = Self::to_address(server.address(), Some(server.admin_token().into()))?;
        let own = OwnServer { server, folder, one_off_lock, _scratch: scratch, _as_owner: as_owner };
        Ok(Self { is_one_off: true, own: Some(own), ..link })
    }

    fn to_address(address: SocketAddr, token: Option<String>) -> anyhow::Result<Self> {
        Self::new(&format!("http://{address}").parse()?, token, true)
    }

    fn new(url: &Url, token: Option<String>, is_on_this_machine: bool) -> anyhow::Result<Self> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("chatspool/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(10))
            // A request on a connection that the server is just closing would fail.
            .pool_idle_timeout(HEADER_TIMEOUT / 2)
            .redirect(reqwest::redirect::Policy::none());
        if is_on_this_machine {
            http = http.no_proxy().no_gzip();
        }
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let base = url.as_str().trim_end_matches('/').to_owned();
        let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
        Ok(Self { base, token, http: http.build()?, is_one_off: false, folder_lock: None, own: None })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn is_own(&self) -> bool {
        self.own.is_some()
    }

    /// Ends this command's server, if it has one, once the commands that are using it are done.
    pub async fn close(self, stop_waiting: &CancellationToken) {
        drop((self.folder_lock, self.http));
        let Some(own) = self.own else { return };
        let folder = File::open(&own.folder.0);
        let mut spinner = None;
        let is_in_use = |folder: &File| matches!(folder.try_lock(), Err(TryLockError::WouldBlock));
        while folder.as_ref().is_ok_and(is_in_use) && !stop_waiting.is_cancelled() {
            spinner.get_or_insert_with(|| {
                // In `export | import`, the other command is done only when this one's output ends.
                let _ = File::create("/dev/null").map(nix::unistd::dup2_stdout);
                output::progress("{spinner:.cyan} {prefix}", "Waiting for another command that uses the store")
            });
            sleep(POLL_EVERY).await;
        }
        // The next command to hold the store makes its own lock file, which this one must not remove.
        own.folder.remove_address();
        drop(own.one_off_lock);
        own.server.shut_down().await;
    }
}

fn no_server(location: &Location) -> anyhow::Error {
    let folder = location.folder.0.display();
    let command = location.start_command();
    Exit::Unavailable.because(format!("no server is running on {folder}. Start one with `{command}`"))
}

fn token_for(folder: &Folder, connection: &Connection) -> anyhow::Result<Option<String>> {
    connection.token.clone().filter(|token| !token.is_empty()).map_or_else(|| folder.admin_token(), |own| Ok(Some(own)))
}

fn names(url: &Url, address: SocketAddr) -> bool {
    let is_host = match url.host() {
        Some(Host::Domain(name)) => name == "localhost" && address.ip().is_loopback(),
        Some(Host::Ipv4(ip)) => address.ip() == ip,
        Some(Host::Ipv6(ip)) => address.ip() == ip,
        None => false,
    };
    is_host && url.scheme() == "http" && url.path() == "/" && url.port_or_known_default() == Some(address.port())
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        None => false,
    }
}

fn parse_server(text: &str) -> Result<Url, &'static str> {
    let text = text.trim();
    let url = Url::parse(&if text.contains("://") { text.into() } else { format!("http://{text}") });
    let mut url = url
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("it must be a URL such as http://127.0.0.1:3000")?;
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}
