//! The wait that another server has asked for.

use std::time::{Duration, SystemTime};

use http::{HeaderMap, HeaderName, header};

pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    if let Ok(seconds) = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    // Against that server's own clock: a Raspberry Pi may not know what year it is.
    let now = header_date(headers, header::DATE).unwrap_or_else(SystemTime::now);
    header_date(headers, header::RETRY_AFTER)?.duration_since(now).ok()
}

pub fn header_date(headers: &HeaderMap, name: HeaderName) -> Option<SystemTime> {
    httpdate::parse_http_date(headers.get(name)?.to_str().ok()?.trim()).ok()
}
