//! The settings of `chatspool serve`. Each flag is also an environment variable.

mod values;
pub mod variables;

use std::{ffi::OsString, net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::Context;
use bytesize::ByteSize;
use clap::{Args, CommandFactory, Parser, ValueEnum};
use ipnet::IpNet;
use url::Url;

pub use self::values::DatabaseUrlParser;
use self::{values::*, variables::Variables};
use crate::{
    access::{Class, Limit, parse_range},
    http::{parse_host, parse_origin},
    model::{Error, Rate, Target, parse_duration},
    store::DatabaseUrl,
    youtube,
};

#[derive(Clone, Debug, Args)]
pub struct DataDir {
    /// Folder of the store [default: systemd's state folder, else the user's data folder]
    #[arg(long, env = "CHATSPOOL_DATA_DIR", value_name = "FOLDER")]
    pub data_dir: Option<PathBuf>,
}

impl DataDir {
    pub fn path(&self) -> anyhow::Result<PathBuf> {
        let state = std::env::var_os("STATE_DIRECTORY").and_then(|folders| std::env::split_paths(&folders).next());
        let path = self.data_dir.clone().or(state).or_else(|| Some(dirs::data_dir()?.join("chatspool")));
        path.ok_or_else(|| anyhow::anyhow!("this user has no data folder; name one with --data-dir"))
    }
}

#[derive(Clone, Parser)]
pub struct Config {
    /// Address and port to listen on
    #[arg(long, env = "CHATSPOOL_LISTEN", value_name = "ADDRESS", default_value = "127.0.0.1:3000", value_parser = parse_listen)]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub folder: DataDir,

    /// PostgreSQL database that makes this server one node of a cluster [default: the store in the data folder]
    #[arg(long, env = "CHATSPOOL_DATABASE_URL", value_name = "URL", hide_env_values = true, value_parser = DatabaseUrlParser)]
    pub database_url: Option<DatabaseUrl>,

    /// Pause recording below this much free space; unfollowed rooms pause at twice as much
    #[arg(long, env = "CHATSPOOL_MIN_FREE_SPACE", value_name = "SIZE", default_value = "256MiB")]
    pub min_free_space: ByteSize,

    /// How to write the log; RUST_LOG says how much
    #[arg(long, env = "CHATSPOOL_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub log_format: LogFormat,

    #[command(flatten)]
    pub archive: Archive,

    #[command(flatten)]
    pub upstream: Upstream,

    #[command(flatten)]
    pub streams: Streams,

    #[command(flatten)]
    pub limits: Limits,

    #[command(flatten)]
    pub access: Access,

    /// For a server that lives only as long as one command: follows do not record, and nothing is removed.
    #[arg(skip)]
    pub paused: bool,
}

impl Config {
    /// What `serve` would be given by the environment and these flags.
    pub fn from_environment(flags: &[&str]) -> Result<Self, Error> {
        let words: Vec<_> = ["chatspool"].iter().chain(flags).map(OsString::from).collect();
        Self::try_parse_from(&words).map_err(|error| {
            let error = Variables::of(&Self::command()).name_in(error, &words).to_string();
            Error::invalid(error.lines().next().unwrap_or_default().trim_start_matches("error: "))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Archive")]
pub struct Archive {
    /// Videos and channels to record with no viewer, beside those added by `chatspool follow`
    #[arg(long, env = "CHATSPOOL_FOLLOW", value_name = "TARGET", value_delimiter = ',', allow_hyphen_values = true)]
    pub follow: Vec<Target>,

    /// Time between checks of a channel
    #[arg(long, env = "CHATSPOOL_FOLLOW_INTERVAL", value_name = "DURATION", default_value = "60s", value_parser = parse_interval)]
    pub follow_interval: Duration,

    /// Remove messages that are older than this, such as 30d or 6months [default: keep all]
    #[arg(long, env = "CHATSPOOL_RETAIN", value_name = "DURATION", value_parser = parse_retain)]
    pub retain: Option<Duration>,

    /// Remove the oldest messages beyond this size, from rooms that were never followed first [default: keep all]
    #[arg(long, env = "CHATSPOOL_MAX_STORE_SIZE", value_name = "SIZE", value_parser = parse_store_size)]
    pub max_store_size: Option<ByteSize>,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "YouTube")]
pub struct Upstream {
    /// Where every request for YouTube goes
    #[arg(long, env = "CHATSPOOL_UPSTREAM_URL", value_name = "URL", default_value = "https://www.youtube.com", value_parser = UrlWith(&["http", "https"]))]
    pub upstream_url: Url,

    /// HTTP or SOCKS proxy for those requests
    #[arg(long, env = "CHATSPOOL_UPSTREAM_PROXY", value_name = "URL", hide_env_values = true, value_parser = UrlWith(&["http", "https", "socks5", "socks5h"]))]
    pub upstream_proxy: Option<Url>,

    /// Cookies of a YouTube account, for members-only chat. YouTube can ban that account
    #[arg(long, env = "CHATSPOOL_COOKIES", value_name = "FILE")]
    pub cookies: Option<PathBuf>,

    /// Most requests to YouTube, for all rooms together
    #[arg(long, env = "CHATSPOOL_UPSTREAM_RATE", value_name = "COUNT/PERIOD", default_value = "10/1s")]
    pub upstream_rate: Rate,

    /// How long faults are retried behind an open stream; followed rooms never give up
    #[arg(long, env = "CHATSPOOL_UPSTREAM_PATIENCE", value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub upstream_patience: Duration,

    /// Web client version to claim, such as 2.20260708.00.00 [default: the newest known]
    #[arg(long, env = "CHATSPOOL_UPSTREAM_CLIENT_VERSION", value_name = "VERSION", value_parser = parse_version)]
    pub upstream_client_version: Option<String>,

    /// Time between polls of a busy chat; a very fast one takes down to a quarter of it, and a quiet one five times
    #[arg(long, env = "CHATSPOOL_POLL_INTERVAL", value_name = "DURATION", default_value = "1s", value_parser = parse_interval)]
    pub poll_interval: Duration,
}

impl Upstream {
    pub fn account(&self) -> anyhow::Result<Option<youtube::Account>> {
        let Some(file) = &self.cookies else { return Ok(None) };
        let account = youtube::Account::open(file, &self.upstream_url, self.upstream_proxy.as_ref());
        account.map(Some).with_context(|| format!("cannot use the cookies in {}", file.display()))
    }

    pub fn settings(&self) -> youtube::Settings {
        youtube::Settings {
            url: self.upstream_url.clone(),
            proxy: self.upstream_proxy.clone(),
            client_version: self.upstream_client_version.clone(),
        }
    }
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Streams")]
pub struct Streams {
    /// How long a poller outlives its last viewer
    #[arg(long, env = "CHATSPOOL_GRACE", value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    pub grace: Duration,

    /// Silence after which a stream gets a keepalive comment
    #[arg(long, env = "CHATSPOOL_KEEPALIVE", value_name = "DURATION", default_value = "15s", value_parser = parse_interval)]
    pub keepalive: Duration,

    /// Time without progress after which a connection is dropped
    #[arg(long, env = "CHATSPOOL_STALL_TIMEOUT", value_name = "DURATION", default_value = "60s", value_parser = parse_interval)]
    pub stall_timeout: Duration,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// A client's rate: stream, start, read, heavy or auth, as in read=600/1m, heavy=30/1m+1000/1d or start=off
    #[arg(long, env = "CHATSPOOL_LIMIT", value_name = "NAME=RATE", value_delimiter = ',', value_parser = parse_limit)]
    pub limit: Vec<(Class, Limit)>,

    /// Most live chats that are read at once
    #[arg(long, env = "CHATSPOOL_MAX_ROOMS", value_name = "COUNT", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_rooms: u32,

    /// Most open streams [default: what the open-file limit allows]
    #[arg(long, env = "CHATSPOOL_MAX_STREAMS", value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_streams: Option<u32>,

    /// Most open streams of one client
    #[arg(long, env = "CHATSPOOL_MAX_CLIENT_STREAMS", value_name = "COUNT", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_client_streams: u32,

    /// New rooms that one client may start in a UTC day
    #[arg(long, env = "CHATSPOOL_ROOM_QUOTA", value_name = "COUNT", default_value_t = 100)]
    pub room_quota: u32,

    /// Replay messages that one client without a token may cause to be stored in a UTC day
    #[arg(long, env = "CHATSPOOL_REPLAY_QUOTA", value_name = "COUNT", default_value_t = 1_000_000)]
    pub replay_quota: u32,

    /// Addresses of reverse proxies whose X-Forwarded-For is believed
    #[arg(long, env = "CHATSPOOL_TRUSTED_PROXY", value_name = "RANGE", value_delimiter = ',', value_parser = parse_range)]
    pub trusted_proxy: Vec<IpNet>,

    /// Addresses that have no per-client limits
    #[arg(long, env = "CHATSPOOL_EXEMPT", value_name = "RANGE", value_delimiter = ',', value_parser = parse_range)]
    pub exempt: Vec<IpNet>,
}

#[derive(Clone, Args)]
#[command(next_help_heading = "Access")]
pub struct Access {
    /// Require a token to read any room
    #[arg(long, env = "CHATSPOOL_PRIVATE", value_parser = parse_switch)]
    pub private: bool,

    /// Origins whose pages may call without a token, beside local ones; * for all
    #[arg(long, env = "CHATSPOOL_ALLOW_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = parse_origin)]
    pub allow_origin: Vec<String>,

    /// Public names of this server
    #[arg(long, env = "CHATSPOOL_ALLOW_HOST", value_name = "HOST", value_delimiter = ',', value_parser = parse_host)]
    pub allow_host: Vec<String>,
}
