//! The dashboard, the overlay, the wall and the client library. Debug builds read them from `src/web` on each request.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};

use crate::{
    http::{
        answer::media_answer,
        call::Call,
        extract::FileName,
        reply::{self, Response},
        request::Request,
    },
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

media_answer!(Page: "text/html");
media_answer!(Script: "text/javascript");
media_answer!(Asset: "text/javascript", "text/css", "image/svg+xml");

/// Anyone may frame this page, so its scripts hold nothing that reads the stored token.
pub async fn dashboard(call: Call) -> Result<Page, Error> {
    file(&call.request, "index.html", HTML, dashboard_policy!()).map(Page)
}

pub async fn admin(call: Call) -> Result<Page, Error> {
    file(&call.request, "admin.html", HTML, dashboard_policy!("frame-ancestors 'none'")).map(Page)
}

/// Anyone may frame this page too.
pub async fn wall(call: Call) -> Result<Page, Error> {
    file(&call.request, "wall.html", HTML, dashboard_policy!()).map(Page)
}

/// OBS applies custom CSS as an inline style, and that may bring fonts and images.
pub async fn overlay(call: Call) -> Result<Page, Error> {
    let policy = policy!("style-src 'self' 'unsafe-inline' https:", "font-src https: data:", "img-src https: data:");
    file(&call.request, "overlay.html", HTML, policy).map(Page)
}

pub async fn client(call: Call) -> Result<Script, Error> {
    file(&call.request, "client.js", SCRIPT, policy!()).map(Script)
}

/// Never a page, which would escape its own policy here.
pub async fn asset(Call { request, path: FileName(name), .. }: Call<FileName>) -> Result<Asset, Error> {
    let content_type = match name.split_once('.') {
        Some((stem, _)) if stem.contains('/') => return Err(not_found()),
        Some((_, "js")) => SCRIPT,
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => return Err(not_found()),
    };
    file(&request, &format!("assets/{name}"), content_type, policy!()).map(Asset)
}

fn file(request: &Request, path: &str, content_type: &'static str, policy: &'static str) -> Result<Response, Error> {
    let file = Files::get(path).ok_or_else(not_found)?;
    let tag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&file.metadata.sha256_hash()[..12]));
    // A proxy that compresses puts `W/` before the tag.
    let mut response = if request.header(header::IF_NONE_MATCH).is_some_and(|known| known.contains(&tag)) {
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
