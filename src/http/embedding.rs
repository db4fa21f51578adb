//! Tells whether another site has loaded the API as an image, a script or a frame. Such a request has no `Origin`, yet
//! could start a room.
//!
//! Browsers say so in `Sec-Fetch-*`, but only to HTTPS and localhost. On plain HTTP they send `Accept`, and a `Referer`
//! that the page may withhold. What that leaves open is settled by a cookie: a browser returns a `SameSite` one for a
//! followed link, a typed address and the server's own site, and never for what another site embeds.

use http::{HeaderValue, StatusCode, header};
use url::Url;

use super::{
    reply::{self, Response},
    request::Request,
};

macro_rules! cookie {
    () => {
        "chatspool-same-site=1"
    };
}

pub enum Embedded {
    No,
    Yes,
    /// Answer with [`cookie_redirect`].
    Unknown,
}

/// `allows` says whether pages of an origin may call without a token.
pub fn detect(request: &Request, allows: impl Fn(&str) -> bool) -> Embedded {
    if !request.path.as_str().starts_with("/v1") || request.headers.contains_key(header::ORIGIN) {
        return Embedded::No;
    }
    if let Some(site) = request.header("sec-fetch-site") {
        let is_embedded = site == "cross-site"
            && request.header("sec-fetch-mode") != Some("cors")
            && request.header("sec-fetch-dest") != Some("document");
        return if is_embedded { Embedded::Yes } else { Embedded::No };
    }

    let accepts_first = |kind| request.header(header::ACCEPT).is_some_and(|accept| accept.starts_with(kind));
    let is_allowed = |referer| Url::parse(referer).is_ok_and(|url| allows(&url.origin().ascii_serialization()));
    match request.header(header::REFERER).map(is_allowed) {
        Some(true) => Embedded::No,
        // A frame and a followed link look the same.
        Some(false) if !accepts_first("text/html") => Embedded::Yes,
        None if ["image/", "text/css"].into_iter().any(accepts_first) => Embedded::Yes,
        _ if is_browser(request) && !has_cookie(request) => Embedded::Unknown,
        _ => Embedded::No,
    }
}

/// A page can remove neither header. Programs that only borrow a browser's name, as PowerShell does, lack the second.
fn is_browser(request: &Request) -> bool {
    request.header(header::USER_AGENT).is_some_and(|agent| agent.starts_with("Mozilla/"))
        && request.headers.contains_key(header::ACCEPT_LANGUAGE)
}

/// As bytes, since the cookies of other services on this host need not be ASCII.
fn has_cookie(request: &Request) -> bool {
    let mut cookies = request.headers.get_all(header::COOKIE).iter();
    cookies.any(|line| line.as_bytes().split(|byte| *byte == b';').any(|it| it.trim_ascii() == cookie!().as_bytes()))
}

/// Sends a browser to the same address again. If the request is embedded, the browser gives up after a few rounds.
pub fn cookie_redirect(request: &Request) -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    // Without the path, which a proxy may have changed.
    let location = HeaderValue::try_from(format!("?{}", request.query));
    response.headers_mut().extend(location.map(|location| (header::LOCATION, location)));
    reply::set(&mut response, header::SET_COOKIE, concat!(cookie!(), "; SameSite=Lax; HttpOnly; Max-Age=60"));
    reply::forbid_storing(&mut response);
    response
}
