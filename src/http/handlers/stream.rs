//! `/v1/stream`, up to the moment it opens.

use http::header;

use super::Call;
use crate::{
    archive::{ChannelStream, Position, Target},
    http::{
        reply::{self, Response},
        request::Request,
        stream::{Source, Stream, Takeover},
    },
    model::{Error, ErrorCode},
    relay::{self, Viewer},
};

const MOST_BACKFILL: f64 = 1000.0;

pub async fn open(call: Call) -> Result<Response, Error> {
    let pay_for_start = call.start_fee();
    let Call { services, request, caller, .. } = call;
    let (hub, limits) = (&services.hub, &services.limits);
    let target = match (request.parsed("videoId")?, request.parsed("channel")?) {
        (Some(video), None) => Target::Video(video),
        (None, Some(channel)) => Target::Channel(channel),
        (Some(_), Some(_)) => return Err(Error::invalid("Give `videoId` or `channel`, not both.")),
        (None, None) => {
            let message =
                "Say which chat you want: add ?videoId= and a video's id or link, or ?channel= and an @handle.";
            return Err(Error::new(ErrorCode::InvalidVideoId, message));
        }
    };
    let (resume, reset) = resume_point(&request, hub.store().epoch(), matches!(target, Target::Channel(_)));
    let types = request.parsed("types")?.unwrap_or_default();
    let wanted = relay::Request { after: None, reset, backfill: backfill(&request), types, crosses_rooms: false };

    let slot = limits.open_stream(&caller)?;
    // The quota first: it is given back if the rate refuses, while a token of the rate never is.
    let admit = {
        let (services, caller, pay_for_start) = (services.clone(), caller.clone(), pay_for_start.clone());
        move || services.limits.reserve_room(&caller).and_then(|toll| pay_for_start().map(|()| toll))
    };
    let source = match target {
        Target::Video(video) => {
            let wanted = relay::Request { after: resume.map(|resume| resume.cursor), ..wanted };
            Source::Room(Viewer::open(hub.join(video, admit).await?, wanted).await?)
        }
        Target::Channel(channel) => {
            let open = ChannelStream::open(
                services.channels.clone(),
                &channel,
                resume,
                wanted,
                pay_for_start,
                Box::new(admit),
            );
            Source::Channel(Box::pin(open).await?)
        }
    };

    let mut response = reply::event_stream("");
    reply::set(&mut response, header::VARY, "Accept-Encoding");
    if accepts_gzip(&request) {
        reply::set(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    response.extensions_mut().insert(Takeover::new(Stream {
        source,
        dismissal: limits.dismissal(&caller),
        _slot: slot,
    }));
    Ok(response)
}

/// Where to resume, and whether a position was ignored because it belongs to another store.
fn resume_point(request: &Request, epoch: &str, is_channel: bool) -> (Option<Position>, bool) {
    let parse = |text: &str| text.parse().ok().filter(|position: &Position| position.suits(is_channel));
    let after = request.param("after").and_then(|after| parse(&after));
    match request.header("last-event-id").and_then(parse) {
        Some(header) => (Some(header), false),
        None if request.param("epoch").is_some_and(|given| given != epoch) => (None, after.is_some()),
        None => (after, false),
    }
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
