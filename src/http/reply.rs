//! Builds responses and sets their headers.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode, header};
use serde::Serialize;
pub use warp::reply::Response;

use crate::{
    access::RateStatus,
    model::{Error, ErrorCode, write_json},
    stream::Piece,
};

/// For an error that waiting may cure and that knows no better. A failed lookup is remembered this long.
const DEFAULT_RETRY_AFTER: Duration = Duration::from_secs(10);

pub fn set(response: &mut Response, name: HeaderName, value: &'static str) {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
}

pub fn with_body(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into().into());
    // Room for those that the router adds.
    response.headers_mut().reserve(12);
    set(&mut response, header::CONTENT_TYPE, content_type);
    response
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    encoded_json(status, json_line(value))
}

pub fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = Vec::with_capacity(256);
    write_json(&mut line, value);
    line.push(b'\n');
    line
}

pub fn encoded_json(status: StatusCode, body: impl Into<Bytes>) -> Response {
    let mut response = with_body("application/json", body);
    *response.status_mut() = status;
    set(&mut response, header::CACHE_CONTROL, "no-store");
    response
}

pub fn no_content() -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::NO_CONTENT;
    response
}

pub fn event_stream(body: impl Into<Bytes>) -> Response {
    let mut response = with_body("text/event-stream", body);
    set(&mut response, header::CACHE_CONTROL, "no-cache");
    set(&mut response, HeaderName::from_static("x-accel-buffering"), "no");
    response
}

/// Adds `no-store`. A `no-cache` stays, since some proxies go by that word not to buffer a stream.
pub fn forbid_storing(response: &mut Response) {
    let has_no_cache = response.headers().get(header::CACHE_CONTROL).is_some_and(|value| value == "no-cache");
    set(response, header::CACHE_CONTROL, if has_no_cache { "no-cache, no-store" } else { "no-store" });
}

/// For a panic, which has been logged.
pub fn internal_error() -> Error {
    Error::new(ErrorCode::Internal, "The server failed; its log says how.")
}

/// `inband` sends an error that waiting can cure as a stream, since EventSource gives up on any status but 200.
pub fn error(mut error: Error, inband: bool) -> Response {
    if error.code.is_retryable() && error.retry_after.is_none() {
        error = error.retry_after(DEFAULT_RETRY_AFTER);
    }
    let mut response = match error.retry_after {
        Some(seconds) if inband => {
            let retry = format!("retry: {}\n\n", seconds.saturating_mul(1000));
            event_stream([retry.as_bytes(), Piece::error(&error).plain()].concat())
        }
        _ => json(StatusCode::from_u16(error.code.status()).unwrap_or_default(), &error),
    };
    if let Some(seconds) = error.retry_after {
        response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
    }
    if error.code == ErrorCode::Unauthorized {
        set(&mut response, header::WWW_AUTHENTICATE, "Bearer");
    }
    response
}

pub fn set_rate_limit_headers(response: &mut Response, RateStatus { limit, remaining, reset }: RateStatus) {
    let reset = reset.as_secs_f64().ceil() as u64;
    let headers = response.headers_mut();
    headers.insert(HeaderName::from_static("x-ratelimit-limit"), limit.into());
    headers.insert(HeaderName::from_static("x-ratelimit-remaining"), remaining.into());
    headers.insert(HeaderName::from_static("x-ratelimit-reset"), reset.into());
}
