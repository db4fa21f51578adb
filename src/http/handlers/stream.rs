//! `/v1/stream`, up to the moment it opens.

use http::header;

use super::Call;
use crate::{
    http::{
        reply::{self, Response},
        request::Request,
        stream::{Stream, Takeover},
    },
    model::{Cursor, Error, ErrorCode},
    relay::{self, Viewer},
};

const MOST_BACKFILL: f64 = 1000.0;

pub async fn open(call: Call) -> Result<Response, Error> {
    let pay_for_start = call.start_fee();
    let Call { services, request, caller, .. } = call;
    let (hub, limits) = (&services.hub, &services.limits);
    let missing =
        || Error::new(ErrorCode::InvalidVideoId, "Say which chat you want: add ?videoId= and a video's id or link.");
    let video = request.parsed("videoId")?.ok_or_else(missing)?;
    let (after, reset) = resume_point(&request, hub.store().epoch(), parse_cursor);
    let types = request.parsed("types")?.unwrap_or_default();
    let wanted = relay::Request { after, reset, backfill: backfill(&request), types, crosses_rooms: false };

    let slot = limits.open_stream(&caller)?;
    // The quota first: it is given back if the rate refuses, while a token of the rate never is.
    let admit = || limits.reserve_room(&caller).and_then(|toll| pay_for_start().map(|()| toll));
    let viewer = Viewer::open(hub.join(video, admit).await?, wanted).await?;

    let mut response = reply::event_stream("");
    reply::set(&mut response, header::VARY, "Accept-Encoding");
    if accepts_gzip(&request) {
        reply::set(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    response.extensions_mut().insert(Takeover::new(Stream {
        viewer,
        dismissal: limits.dismissal(&caller),
        _slot: slot,
    }));
    Ok(response)
}

/// Where to resume, and whether a position was ignored because it belongs to another store.
fn resume_point<T>(request: &Request, epoch: &str, parse: fn(&str) -> Option<T>) -> (Option<T>, bool) {
    let after = request.param("after").and_then(|after| parse(&after));
    match request.header("last-event-id").and_then(parse) {
        Some(header) => (Some(header), false),
        None if request.param("epoch").is_some_and(|given| given != epoch) => (None, after.is_some()),
        None => (after, false),
    }
}

/// A number too large to hold is beyond any head.
fn parse_cursor(text: &str) -> Option<Cursor> {
    let text = text.trim();
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().unwrap_or(Cursor::MAX))
}

fn backfill(request: &Request) -> Option<u64> {
    let text = request.param("backfill")?;
    let number = text.trim().parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
    Some(number.map_or(relay::DEFAULT_BACKFILL, |number| number.clamp(0.0, MOST_BACKFILL) as u64))
}

fn accepts_gzip(request: &Request) -> bool {
    request.header(header::ACCEPT_ENCODING).unwrap_or_default().split(',').any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}
