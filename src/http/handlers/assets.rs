//! The dashboard, the overlay and the client library. Debug builds read them from `src/web` on each request.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};

use super::Call;
use crate::{
    http::reply::{self, Response},
    model::{Error, ErrorCode},
};

#[derive(rust_embed::Embed)]
#[folder = "src/web"]
struct Files;

const HTML: &str = "text/html; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! policy {
    ($($more:literal),*) => {
        concat!("default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'self'; connect-src 'self'", $("; ", $more),*)
    };
}
macro_rules! dashboard_policy {
    ($($more:literal),*) => {
        policy!("style-src 'self'", "img-src 'self' https:", "frame-src 'self'", "require-trusted-types-for 'script'" $(, $more)*)
    };
}

/// Anyone may frame this page, so its scripts hold nothing that reads the stored token.
pub async fn dashboard(call: Call) -> Result<Response, Error> {
    file(&call, "index.html", HTML, dashboard_policy!())
}

pub async fn admin(call: Call) -> Result<Response, Error> {
    file(&call, "admin.html", HTML, dashboard_policy!("frame-ancestors 'none'"))
}

/// OBS applies custom CSS as an inline style, and that may bring fonts and images.
pub async fn overlay(call: Call) -> Result<Response, Error> {
    let policy = policy!("style-src 'self' 'unsafe-inline' https:", "font-src https: data:", "img-src https: data:");
    file(&call, "overlay.html", HTML, policy)
}

pub async fn client(call: Call) -> Result<Response, Error> {
    file(&call, "client.js", SCRIPT, policy!())
}

/// Never a page, which would escape its own policy here.
pub async fn asset(call: Call) -> Result<Response, Error> {
    let content_type = match call.segment.split_once('.') {
        Some((name, _)) if name.contains('/') => return Err(not_found()),
        Some((_, "js")) => SCRIPT,
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => return Err(not_found()),
    };
    file(&call, &format!("assets/{}", call.segment), content_type, policy!())
}

fn file(call: &Call, path: &str, content_type: &'static str, policy: &'static str) -> Result<Response, Error> {
    let file = Files::get(path).ok_or_else(not_found)?;
    let tag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&file.metadata.sha256_hash()[..12]));
    // A proxy that compresses puts `W/` before the tag.
    let mut response = if call.request.header(header::IF_NONE_MATCH).is_some_and(|known| known.contains(&tag)) {
        let mut unchanged = Response::default();
        *unchanged.status_mut() = StatusCode::NOT_MODIFIED;
        unchanged
    } else {
        match file.data {
            Cow::Borrowed(embedded) => reply::with_body(content_type, Bytes::from_static(embedded)),
            Cow::Owned(read) => reply::with_body(content_type, read),
        }
    };
    response.headers_mut().extend(HeaderValue::try_from(tag).map(|tag| (header::ETAG, tag)));
    reply::set(&mut response, header::CACHE_CONTROL, "no-cache");
    reply::set(&mut response, header::CONTENT_SECURITY_POLICY, policy);
    reply::set(&mut response, header::REFERRER_POLICY, "no-referrer");
    Ok(response)
}

fn not_found() -> Error {
    Error::new(ErrorCode::NotFound, "There is no such file.")
}
