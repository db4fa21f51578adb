//! Keeps other people's web pages from using a server that only its owner's browser can reach.

use std::{collections::HashSet, time::Duration};

use http::{HeaderName, HeaderValue, Method, header, uri::Authority};
use parking_lot::Mutex;
use tokio::time::Instant;
use url::{Host, Url};

use super::{
    embedding::{self, Embedded},
    reply::{self, Response, set},
    request::Request,
};
use crate::model::{Error, ErrorCode};

/// Refusals are logged once for each origin or host, and this many an hour.
const LOGGED_PER_HOUR: usize = 20;

pub struct Browsers {
    origins: Vec<String>,
    hosts: Vec<String>,
    logged: Mutex<(Instant, HashSet<String>)>,
}

/// Reads a value of `--allow-origin` into the form that browsers send.
pub fn parse_origin(text: &str) -> Result<String, String> {
    match (text.trim(), Url::parse(text.trim())) {
        (any @ ("*" | "null"), _) => Ok(any.into()),
        (_, Ok(url)) if url.host_str().is_some_and(|host| !host.contains('*')) => {
            Ok(format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]))
        }
        _ => Err(format!("{text:?} is not an origin such as https://example.com, null or *")),
    }
}

/// Reads a value of `--allow-host`. A scheme or port is let pass, and ignored.
pub fn parse_host(text: &str) -> Result<String, String> {
    let text = text.trim();
    let url = Url::parse(&format!("http://{}", text.split_once("://").map_or(text, |(_, rest)| rest)));
    let host = url.ok().and_then(|url| Some(url.host_str()?.trim_end_matches('.').to_owned()));
    host.filter(|host| !host.contains('*'))
        .ok_or_else(|| format!("{text:?} is not a host name such as chat.example.com"))
}

impl Browsers {
    pub fn new(origins: Vec<String>, hosts: Vec<String>) -> Self {
        Self { origins, hosts, logged: Mutex::new((Instant::now(), HashSet::new())) }
    }

    /// Against DNS rebinding: a public name that its owner points at this server.
    pub fn check_host(&self, request: &Request) -> Result<(), Error> {
        let Some(header) = request.header(header::HOST) else { return Ok(()) };
        let authority = header.parse::<Authority>().ok();
        let host = authority.as_ref().map_or(header, Authority::host);
        let is_address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok();
        if is_address || (authority.is_some() && self.is_own_name(host)) {
            return Ok(());
        }
        let host = truncate(host);
        Err(self.refuse(
            ErrorCode::HostNotAllowed,
            format!("This server does not answer to {host:?}. If that is its name, start it with --allow-host {host}."),
        ))
    }

    /// Whether a page may call without a token. Gives a redirect if only the browser's next request can tell.
    pub fn check_page(&self, request: &Request) -> Result<Option<Response>, Error> {
        self.check_origin(request)?;
        match embedding::detect(request, |origin| self.allows(origin, request)) {
            Embedded::No => Ok(None),
            Embedded::Unknown => Ok(Some(embedding::cookie_redirect(request))),
            Embedded::Yes => {
                let message =
                    "Other sites may not embed the API. Call it with fetch or EventSource, and see --allow-origin.";
                Err(self.refuse(ErrorCode::OriginNotAllowed, message.into()))
            }
        }
    }

    pub fn check_origin(&self, request: &Request) -> Result<(), Error> {
        let Some(origin) = request.header(header::ORIGIN).filter(|origin| !self.allows(origin, request)) else {
            return Ok(());
        };
        let origin = truncate(origin);
        let message = format!(
            "Pages from {origin:?} need a token. To let them in without, start the server with --allow-origin {origin}."
        );
        Err(self.refuse(ErrorCode::OriginNotAllowed, message))
    }

    fn allows(&self, origin: &str, request: &Request) -> bool {
        let is_listed = self.origins.iter().any(|listed| listed == "*" || listed.eq_ignore_ascii_case(origin));
        let is_same = origin
            .split_once("://")
            .zip(request.header(header::HOST))
            .is_some_and(|((_, own), host)| own.eq_ignore_ascii_case(host));
        let web_page = Url::parse(origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        is_listed
            || is_same
            || match web_page.as_ref().and_then(Url::host) {
                Some(Host::Domain(name)) => self.is_own_name(name),
                Some(Host::Ipv4(address)) => address.is_loopback() || address.is_private() || address.is_link_local(),
                Some(Host::Ipv6(address)) => {
                    address.is_loopback() || address.is_unique_local() || address.is_unicast_link_local()
                }
                None => false,
            }
    }

    fn is_own_name(&self, name: &str) -> bool {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        let local = [".localhost", ".local", ".lan", ".internal", ".home.arpa"];
        !name.contains('.') || local.iter().any(|suffix| name.ends_with(suffix)) || self.hosts.contains(&name)
    }

    /// EventSource cannot show why it was refused, so the log must.
    fn refuse(&self, code: ErrorCode, message: String) -> Error {
        let (since, logged) = &mut *self.logged.lock();
        if since.elapsed() > Duration::from_secs(3600) {
            *since = Instant::now();
            logged.clear();
        }
        if logged.len() < LOGGED_PER_HOUR && logged.insert(message.clone()) {
            tracing::warn!("refused a request: {message}");
        }
        Error::new(code, message)
    }
}

/// Header text is printable ASCII or a tab, so only its length needs care.
fn truncate(text: &str) -> &str {
    &text[..text.floor_char_boundary(100)]
}

pub fn is_preflight(request: &Request) -> bool {
    request.method == Method::OPTIONS && request.headers.contains_key(header::ORIGIN)
}

/// A preflight carries no token, so one that announces a token is let through, and the request itself is judged.
pub fn announces_token(request: &Request) -> bool {
    let headers = request.header(header::ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
    headers.split(',').any(|name| name.trim().eq_ignore_ascii_case("authorization")) || request.param("token").is_some()
}

pub fn preflight() -> Response {
    let mut response = reply::no_content();
    set(&mut response, header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT, DELETE");
    set(
        &mut response,
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        "Last-Event-ID, Authorization, Cache-Control, Content-Type",
    );
    set(&mut response, header::ACCESS_CONTROL_MAX_AGE, "7200");
    set(&mut response, HeaderName::from_static("access-control-allow-private-network"), "true");
    response
}

pub fn allow_reading(response: &mut Response, origin: HeaderValue) {
    response.headers_mut().insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    let exposed = "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, Content-Disposition";
    set(response, header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
}
