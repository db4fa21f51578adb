//! `/v1/stream`, up to the moment it opens.

use std::str::FromStr;

use http::header;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    events::EventStream,
    params::{ContentFilter, Targets},
};
use crate::{
    demand::Repair,
    http::{
        call::Call,
        query::{not_a_filter, parsed},
        reply,
        request::Request,
        stream::{Source, Stream, StreamHandoff},
    },
    merged::ResumePoint,
    model::{Error, ErrorCode, Position, Target},
    store::Log,
    stream::{self, MergedRequest, MergedViewer, Selection, Viewer},
};

const MAX_BACKFILL: f64 = 1000.0;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamQuery {
    #[serde(flatten)]
    targets: Targets,
    /// Every chat that the server records live. It needs a Bearer token, and starts none.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<bool>")]
    all: Option<Flag>,
    /// Sends `delete` and `ban` whatever the filters, so that a page can take away what it shows. A merged stream
    /// then also applies stored bans to a channel's other rooms.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<bool>", transform = not_a_filter)]
    removals: Option<Flag>,
    /// How many recent messages to send first of each room, at most 1000. It is never refused.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "i64", extend("default" = stream::DEFAULT_BACKFILL), transform = not_a_filter)]
    backfill: Option<Backfill>,
    /// Resume after this event id; 0 sends everything. A malformed one counts as absent.
    after: Option<String>,
    /// The `epoch` of an earlier `init`. If this is another store, `after` is ignored.
    #[schemars(transform = not_a_filter)]
    epoch: Option<String>,
    /// `inband` sends a 429 or 5xx as 200 with an `error` event, for a browser's EventSource.
    #[schemars(extend("example" = "inband"), transform = not_a_filter)]
    #[expect(dead_code, reason = "the router reads it, since it holds for the guard's refusals too")]
    errors: Option<String>,
    #[serde(flatten)]
    filter: ContentFilter,
}

#[derive(Clone, Copy)]
struct Backfill(u64);

impl FromStr for Backfill {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let number = text.trim().parse::<f64>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
        Ok(Self(number.map_or(stream::DEFAULT_BACKFILL, |number| number.clamp(0.0, MAX_BACKFILL) as u64)))
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Flag(bool);

impl FromStr for Flag {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(|_| Error::invalid("`all` and `removals` take true or false."))
    }
}

pub async fn open(call: Call<(), StreamQuery>) -> Result<EventStream, Error> {
    let client = call.client();
    let Call { services, request, caller, query, .. } = call;
    let hub = &services.hub;
    let targets = query.targets(&request)?;
    let all = query.all == Some(Flag(true));
    let epoch = Log::epoch(&services.store);
    let backfill = query.backfill.map(|Backfill(count)| count);
    let selection = Selection::from(query.filter.to_filter()?);
    let selection = if query.removals == Some(Flag(true)) { selection.keeping_removals() } else { selection };

    let permit = services.limits.open_stream(&caller).await?;
    let source = match targets[..] {
        [Target::Video(video)] if !all => {
            let parse = |text: &str| text.parse().ok().filter(|it: &Position| it.video.is_none()).map(|it| it.cursor);
            let (after, reset) = query.resume_point(&request, epoch, parse);
            let wanted = stream::Request { after, reset, backfill, selection };
            Source::Room(Viewer::open(hub.subscribe(video, client, Repair::Wanted).await?, wanted).await?)
        }
        _ => {
            let (resume, reset) = query.resume_point(&request, epoch, |text| text.parse::<ResumePoint>().ok());
            let wanted = MergedRequest { targets, all, resume, reset, backfill, selection };
            Source::Merged(Box::new(Box::pin(MergedViewer::open(hub.clone(), client, wanted)).await?))
        }
    };

    let mut response = reply::event_stream("");
    reply::set(&mut response, header::VARY, "Accept-Encoding");
    if accepts_gzip(&request) {
        reply::set(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    let stream = Stream { source, cancel: services.limits.cancellation(&caller), _permit: permit };
    response.extensions_mut().insert(StreamHandoff::new(stream));
    Ok(EventStream(response))
}

impl StreamQuery {
    fn targets(&self, request: &Request) -> Result<Vec<Target>, Error> {
        let mut targets = self.targets.to_list()?;
        if targets.is_empty() && self.all != Some(Flag(true)) {
            let message =
                "Say which chat you want: add ?videoId= and a video's id or link, or ?channel= and an @handle.";
            return Err(Error::new(ErrorCode::InvalidVideoId, message));
        }
        // Of targets that all fail, the first gives the answer.
        let mut names = request.given_params().map(|(name, _)| name);
        if names.find(|name| name == "videoId" || name == "channel").is_some_and(|name| name == "channel") {
            targets.sort_by_key(|target| matches!(target, Target::Video(_)));
        }
        Ok(targets)
    }

    /// Where to resume, and whether a position was ignored because it belongs to another store.
    fn resume_point<T>(&self, request: &Request, epoch: &str, parse: fn(&str) -> Option<T>) -> (Option<T>, bool) {
        let after = self.after.as_deref().and_then(parse);
        match request.header("last-event-id").and_then(parse) {
            Some(header) => (Some(header), false),
            None if self.epoch.as_ref().is_some_and(|given| given != epoch) => (None, after.is_some()),
            None => (after, false),
        }
    }
}

fn accepts_gzip(request: &Request) -> bool {
    request.header(header::ACCEPT_ENCODING).unwrap_or_default().split(',').any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        let is_refused = weight.split_once('=').is_some_and(|(_, weight)| weight.trim().parse() == Ok(0.0));
        name.trim().eq_ignore_ascii_case("gzip") && !is_refused
    })
}
