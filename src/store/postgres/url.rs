//! `--database-url`, read as libpq reads it.

use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode},
};

use super::{
    errors::with_causes,
    tls::{Roots, Tls},
};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_SOCKET_FOLDER: &str = "/var/run/postgresql";
/// For each host, up to the end of signing in. A node must get past a dead host before its leases run out.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A peer that has acknowledged nothing for this long is dead.
const SILENCE: Duration = Duration::from_secs(10);

/// Its `Display` and `Debug` name only the database and its hosts.
#[derive(Clone)]
pub struct DatabaseUrl {
    pub(super) hosts: Vec<HostConfig>,
    pub(super) tls: Tls,
    pub(super) connect_timeout: Duration,
    database: String,
}

#[derive(Clone)]
pub struct HostConfig {
    pub name: String,
    pub config: Config,
}

impl FromStr for DatabaseUrl {
    type Err = String;

    /// No error repeats a value, since a misplaced password could be in any.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            return Err("it must be a URL such as postgres://USER:PASSWORD@HOST/DATABASE".into());
        }
        if text.matches('@').count() > 1 {
            return Err("it has more than one @; write %40 for one in the user or the password".into());
        }
        // All before the @ would be taken for the user and the password, and all after it shown as the host.
        let query_before_at = text.split_once('@').and_then(|(before, _)| before.split_once('?'));
        if query_before_at.is_some_and(|(_, query)| query.contains('=')) {
            return Err(
                "it has an @ after a ?; write %40 for an @ in a setting, and %3F for a ? in the password".into()
            );
        }
        let (text, tls) = take_tls_settings(text)?;
        let parsed: Config = text.parse().map_err(|error| with_causes(&error))?;
        Ok(Self {
            hosts: host_configs(&parsed, tls.mode)?,
            tls,
            connect_timeout: parsed.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT),
            database: parsed.get_dbname().or(parsed.get_user()).unwrap_or_default().into(),
        })
    }
}

/// Gives the URL without them, since tokio-postgres knows only some.
fn take_tls_settings(url: &str) -> Result<(String, Tls), String> {
    let hosts_start = url.find('@').unwrap_or(0);
    let query_start = url[hosts_start..].find('?').map_or(url.len(), |at| hosts_start + at);
    let (before_query, query) = url.split_at(query_start);
    let mut mode = None;
    let mut tls = Tls { mode: SslMode::Prefer, roots: None, checks_name: false, certificate: None, key: None };
    let mut others = Vec::new();
    for setting in query.trim_start_matches('?').split('&').filter(|setting| !setting.is_empty()) {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
        match name {
            "sslmode" => mode = Some(value),
            "sslrootcert" if value == "system" => tls.roots = Some(Roots::System),
            "sslrootcert" => tls.roots = Some(Roots::File(value.into())),
            "sslcert" => tls.certificate = Some(value.into()),
            "sslkey" => tls.key = Some(value.into()),
            // A node writes, so only the primary will do.
            "target_session_attrs" => {}
            _ => others.push(setting),
        }
    }
    if tls.certificate.is_some() != tls.key.is_some() {
        return Err("sslcert and sslkey go together".into());
    }
    // A public authority vouches for anyone, so with the system's it is the name that counts.
    tls.mode = match (mode.as_deref(), &tls.roots) {
        (Some("verify-full"), _) | (None, Some(Roots::System)) => {
            tls.checks_name = true;
            tls.roots.get_or_insert(Roots::System);
            SslMode::Require
        }
        (_, Some(Roots::System)) => return Err("sslrootcert=system needs sslmode=verify-full".into()),
        (Some("verify-ca"), None) => return Err("sslmode=verify-ca needs sslrootcert=FILE".into()),
        (Some("require" | "verify-ca"), _) => SslMode::Require,
        (None | Some("allow" | "prefer"), _) => SslMode::Prefer,
        (Some("disable"), _) => SslMode::Disable,
        _ => return Err("sslmode must be disable, allow, prefer, require, verify-ca or verify-full".into()),
    };
    Ok((format!("{before_query}?{}", others.join("&")), tls))
}

/// One for each host, so that each has a deadline and an error of its own.
fn host_configs(parsed: &Config, ssl_mode: SslMode) -> Result<Vec<HostConfig>, String> {
    let addresses = parsed.get_hostaddrs();
    let mut hosts = Vec::new();
    for host in parsed.get_hosts() {
        match host {
            Host::Tcp(list) => hosts.extend(list.split(',').map(|name| Host::Tcp(name.into()))),
            Host::Unix(_) => hosts.push(host.clone()),
        }
    }
    if hosts.is_empty() {
        hosts.extend(addresses.iter().map(|address| Host::Tcp(address.to_string())));
    }
    if hosts.is_empty() {
        hosts.push(Host::Unix(PathBuf::from(DEFAULT_SOCKET_FOLDER)));
    }
    let ports = parsed.get_ports();
    if (ports.len() > 1 && ports.len() != hosts.len()) || (!addresses.is_empty() && addresses.len() != hosts.len()) {
        return Err("it must give one port, or a port for each host, and likewise any hostaddr".into());
    }
    let configure = |(index, host): (usize, Host)| {
        let port = ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        let mut config = without_hosts(parsed);
        config.port(port);
        if let Some(address) = addresses.get(index) {
            config.hostaddr(*address);
        }
        let name = match host {
            Host::Tcp(name) => {
                config.host(&name).ssl_mode(ssl_mode);
                if name.contains(':') { format!("[{name}]") } else { name }
            }
            Host::Unix(folder) => {
                config.host_path(&folder).ssl_mode(SslMode::Disable);
                folder.display().to_string()
            }
        };
        HostConfig { name: format!("{name}:{port}"), config }
    };
    Ok(hosts.into_iter().enumerate().map(configure).collect())
}

fn without_hosts(parsed: &Config) -> Config {
    let mut config = Config::new();
    if let Some(user) = parsed.get_user() {
        config.user(user);
    }
    if let Some(password) = parsed.get_password() {
        config.password(password);
    }
    if let Some(database) = parsed.get_dbname() {
        config.dbname(database);
    }
    if let Some(options) = parsed.get_options() {
        config.options(options);
    }
    config
        .application_name(parsed.get_application_name().unwrap_or("chatspool"))
        .ssl_negotiation(parsed.get_ssl_negotiation())
        .channel_binding(parsed.get_channel_binding())
        .tcp_user_timeout(SILENCE)
        .keepalives_idle(SILENCE / 2)
        .keepalives_interval(Duration::from_secs(1));
    config
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        write!(f, "postgres://{}/{}", hosts.join(","), self.database)
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_listed_as_libpq_lists_them_and_the_password_is_not_shown() {
        for (url, shown) in [
            ("postgres://ann:s3cret@a,b:5433,[::1]/chat", "postgres://a:5432,b:5433,[::1]:5432/chat"),
            ("postgresql://ann:s3?c/r#et@a/chat?sslmode=require", "postgres://a:5432/chat"),
            ("postgres:///chat?host=a,b&port=1,2&password=s3cret", "postgres://a:1,b:2/chat"),
            (" postgres:///chat\n", "postgres:///var/run/postgresql:5432/chat"),
        ] {
            assert_eq!(url.parse::<DatabaseUrl>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn a_bad_url_is_refused_by_its_cause_and_without_its_password() {
        for (url, cause) in [
            ("mysql://ann:s3cret@a/chat", "postgres://USER"),
            ("postgres://ann:p@s3cret@a/chat", "%40"),
            ("postgres://a/chat?user=ann@example.com&password=s3cret", "%40"),
            ("postgres://a:5432/chat?password=p@s3cret", "%40"),
            ("postgres://ann:s3cret/chat", "port"),
            ("postgres://ann:s3cret@a/chat?sslmode=verify", "verify-full"),
            ("postgres://ann:s3cret@a/chat?sslmode=verify-ca", "sslrootcert"),
            ("postgres://ann:s3cret@a/chat?sslmode=require&sslrootcert=system", "verify-full"),
            ("postgres://ann:s3cret@a/chat?sslmod=require", "unknown option `sslmod`"),
        ] {
            let error = url.parse::<DatabaseUrl>().unwrap_err();
            assert!(error.contains(cause) && !error.contains("s3cret"), "{url}: {error}");
        }
    }
}
