//! What the fake has been asked, and the rate that it enforces.

use std::collections::{HashMap, VecDeque};

use http::HeaderMap;
use tokio::time::Instant;

use crate::settings::Rate;

const LOG_LENGTH: usize = 4096;
/// Further video ids are counted in the totals only.
const MAX_COUNTERS: usize = 100_000;

/// A kind of request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Endpoint {
    /// Stands for all of the others, in faults, counts and waits.
    Any,
    /// `POST /youtubei/v1/next`
    Next,
    /// `POST /youtubei/v1/live_chat/get_live_chat`
    LiveChat,
    /// `POST /youtubei/v1/live_chat/get_live_chat_replay`
    Replay,
    /// `POST /youtubei/v1/navigation/resolve_url`
    ResolveUrl,
    /// `POST /youtubei/v1/browse`
    Browse,
    /// `POST /youtubei/v1/player`
    Player,
    /// `GET /watch?v=`
    WatchPage,
    /// `GET /live_chat?is_popout=1&v=`
    PopoutPage,
    /// `GET /live_chat_replay?continuation=`
    ReplayPage,
    /// `GET /@handle/live` and `GET /channel/UC…/live`
    ChannelLivePage,
    /// `GET /sorry/index`
    CaptchaPage,
    /// Everything else, which gets 404.
    Other,
}

/// One request, as it arrived.
#[derive(Clone, Debug)]
pub struct Request {
    pub endpoint: Endpoint,
    /// The video named by the body, the query or the token.
    pub video: Option<String>,
    /// The continuation, which [`Token::decode`](crate::Token::decode) can read.
    pub token: Option<String>,
    /// The request target. It has a host when the fake was used as a proxy.
    pub uri: http::Uri,
    pub headers: HeaderMap,
    /// The JSON body, or null.
    pub body: serde_json::Value,
    /// `None` while there is no answer, and for good after a hang or a reset.
    pub status: Option<u16>,
    pub at: Instant,
}

/// Picks out requests.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub endpoint: Endpoint,
    pub video: Option<String>,
}

impl Scope {
    pub fn covers(&self, request: &Request) -> bool {
        (self.endpoint == Endpoint::Any || self.endpoint == request.endpoint)
            && (self.video.is_none() || self.video == request.video)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Count {
    pub arrived: u64,
    pub answered: u64,
}

#[derive(Default)]
pub(crate) struct Traffic {
    pub log: VecDeque<Request>,
    pub in_flight: usize,
    pub most_in_flight: usize,
    pub rate_limited: u64,
    dropped_from_log: usize,
    counts: HashMap<Scope, Count>,
    /// How full the rate's bucket was, and when.
    bucket: Option<(f64, Instant)>,
}

impl Traffic {
    /// Returns the request's serial number.
    pub fn arrive(&mut self, request: &Request) -> usize {
        self.in_flight += 1;
        self.most_in_flight = self.most_in_flight.max(self.in_flight);
        self.tally(request, |count| count.arrived += 1);
        if self.log.len() == LOG_LENGTH {
            self.log.pop_front();
            self.dropped_from_log += 1;
        }
        self.log.push_back(request.clone());
        self.dropped_from_log + self.log.len() - 1
    }

    pub fn answer(&mut self, serial: usize, request: &Request, status: Option<u16>) {
        self.tally(request, |count| count.answered += 1);
        if let Some(logged) = serial.checked_sub(self.dropped_from_log).and_then(|index| self.log.get_mut(index)) {
            logged.status = status;
        }
    }

    fn tally(&mut self, request: &Request, add: fn(&mut Count)) {
        for endpoint in [Endpoint::Any, request.endpoint] {
            add(self.counts.entry(Scope { endpoint, video: None }).or_default());
            let scope = Scope { endpoint, video: request.video.clone() };
            if scope.video.is_some() && (self.counts.len() < MAX_COUNTERS || self.counts.contains_key(&scope)) {
                add(self.counts.entry(scope).or_default());
            }
        }
    }

    pub fn count(&self, scope: &Scope) -> Count {
        self.counts.get(scope).copied().unwrap_or_default()
    }

    pub fn admit(&mut self, rate: Rate) -> bool {
        let now = Instant::now();
        let refilled = self.bucket.map(|(level, then)| level + (now - then).as_secs_f64() * rate.per_second);
        let level = refilled.unwrap_or(rate.burst).min(rate.burst);
        let admitted = level >= 1.0;
        self.bucket = Some((if admitted { level - 1.0 } else { level }, now));
        self.rate_limited += u64::from(!admitted);
        admitted
    }
}
