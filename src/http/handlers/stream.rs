//! `/v1/stream`, up to the moment it opens.

use std::str::FromStr;

use http::header;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{events::EventStream, params::TypeFilter};
use crate::{
    demand::Repair,
    http::{
        call::Call,
        query::{not_a_filter, parsed},
        reply,
        request::Request,
        stream::{Source, Stream, StreamHandoff},
    },
    model::{ChannelRef, Error, ErrorCode, Position, Target, VideoId},
    store::Log,
    stream::{self, ChannelStream, Viewer},
};

const MAX_BACKFILL: f64 = 1000.0;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StreamQuery {
    /// A video's id, or any usual link to it.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>", extend("example" = "demoReplay1"))]
    video_id: Option<VideoId>,
    /// In place of `videoId`: every stream of this @handle, UC… id or link. Event ids are then `videoId:cursor`.
    #[serde(default, deserialize_with = "parsed")]
    #[schemars(with = "Option<String>")]
    channel: Option<ChannelRef>,
    /// How many recent messages to send first, at most 1000. It is never refused.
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
    types: TypeFilter,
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

pub async fn open(call: Call<(), StreamQuery>) -> Result<EventStream, Error> {
    let client = call.client();
    let Call { services, request, caller, query, .. } = call;
    let hub = &services.hub;
    let target = query.target()?;
    let (resume, reset) = query.resume_point(&request, Log::epoch(&services.store));
    let backfill = query.backfill.map(|Backfill(count)| count);
    let wanted = stream::Request { after: None, reset, backfill, types: query.types.to_set(), crosses_rooms: false };

    let slot = services.limits.open_stream(&caller)?;
    let source = match target {
        Target::Video(video) => {
            let wanted = stream::Request { after: resume.map(|resume| resume.cursor), ..wanted };
            Source::Room(Viewer::open(hub.subscribe(video, client, Repair::Wanted).await?, wanted).await?)
        }
        Target::Channel(channel) => {
            let open = ChannelStream::open(hub.clone(), &channel, resume, wanted, client);
            Source::Channel(Box::pin(open).await?)
        }
    };

    let mut response = reply::event_stream("");
    reply::set(&mut response, header::VARY, "Accept-Encoding");
    if accepts_gzip(&request) {
        reply::set(&mut response, header::CONTENT_ENCODING, "gzip");
    }
    let stream = Stream { source, cancel: services.limits.cancellation(&caller), _slot: slot };
    response.extensions_mut().insert(StreamHandoff::new(stream));
    Ok(EventStream(response))
}

impl StreamQuery {
    fn target(&self) -> Result<Target, Error> {
        match (self.video_id, &self.channel) {
            (Some(video), None) => Ok(Target::Video(video)),
            (None, Some(channel)) => Ok(Target::Channel(channel.clone())),
            (Some(_), Some(_)) => Err(Error::invalid("Give `videoId` or `channel`, not both.")),
            (None, None) => {
                let message =
                    "Say which chat you want: add ?videoId= and a video's id or link, or ?channel= and an @handle.";
                Err(Error::new(ErrorCode::InvalidVideoId, message))
            }
        }
    }

    /// Where to resume, and whether a position was ignored because it belongs to another store.
    fn resume_point(&self, request: &Request, epoch: &str) -> (Option<Position>, bool) {
        let parse = |text: &str| text.parse().ok().filter(|position: &Position| position.suits(self.channel.is_some()));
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
