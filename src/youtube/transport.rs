//! One request to YouTube: its headers, its limits, and what its failure means.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use prometheus_client::metrics::{counter::Counter, histogram::Histogram};
use reqwest::{
    Response, StatusCode,
    header::{self, HeaderValue},
};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::{
    account::{Account, Signature},
    answer::Unreadable,
    fault::Fault,
    parse::{self, Identity, Wall},
    requester::{Requester, Surface},
};
use crate::model::{header_date, retry_after};

/// The newest that is known to work. Old ones last for years, and a page that names a newer one replaces it.
const CLIENT_VERSION: &str = "2.20260708.00.00";
const USER_AGENT: &str =
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36";
/// Once decompressed. The largest recorded answer, a watch page, is 2 MB.
const LARGEST_ANSWER: usize = 16 << 20;
/// An HTTP/2 connection that is silent with a request open is pinged, and dropped if no answer comes. Together these
/// leave time to poll again on a new one, within a poll's reach.
const PING_AFTER: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const MOST_REDIRECTS: usize = 3;
/// YouTube counts as failing after this many failures in a row, until one succeeds or none has come for this long.
const FAILING_AFTER: u32 = 3;
const FAILING_FOR: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Settings {
    pub url: Url,
    pub proxy: Option<Url>,
    pub client_version: Option<String>,
}

#[derive(Clone)]
pub struct YouTube {
    shared: Arc<Shared>,
    account: Option<Arc<Account>>,
    /// Only what [`Self::with_cookies`] gives sends them.
    is_signed_in: bool,
}

struct Shared {
    http: reqwest::Client,
    settings: Settings,
    learned_version: Mutex<String>,
    stats: Stats,
    /// How many requests have failed in a row, and when the last did.
    failing: Mutex<Option<(u32, Instant)>>,
    /// Kept only during a diagnosis, which sends one request at a time.
    transcript: Mutex<Option<Vec<Exchange>>>,
}

#[derive(Clone, Debug)]
pub struct Stats {
    /// From sending a request to the end of its answer.
    pub request_seconds: Histogram,
    pub failures: Counter,
    pub rate_limited: Counter,
}

pub(super) enum Route {
    /// An InnerTube endpoint, and its fields beside `context`.
    Api(&'static str, Value),
    /// A path, and its query.
    Page(String, Vec<(&'static str, String)>),
}

/// One request, and what came back.
#[derive(Default)]
pub(super) struct Exchange {
    pub path: String,
    pub status: Option<u16>,
    /// Ours and YouTube's, as the answer began.
    pub clocks: Option<(SystemTime, SystemTime)>,
    pub body: Vec<u8>,
    pub fault: Option<Fault>,
}

enum Reply {
    Body(Vec<u8>),
    Moved(Url),
}

impl YouTube {
    pub fn new(settings: Settings) -> reqwest::Result<Self> {
        let mut http = client();
        if let Some(proxy) = &settings.proxy {
            http = http.proxy(reqwest::Proxy::all(proxy.clone())?);
        }
        if settings.url.scheme() == "http" && settings.proxy.as_ref().is_none_or(|proxy| proxy.scheme() != "https") {
            // Reading the system's certificates is most of the start-up time, and fails where there are none.
            http = http.tls_certs_only([]);
        }
        let stats = Stats {
            request_seconds: Histogram::new([0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0]),
            failures: Counter::default(),
            rate_limited: Counter::default(),
        };
        let shared = Arc::new(Shared {
            http: http.build()?,
            settings,
            learned_version: Mutex::new(CLIENT_VERSION.into()),
            stats,
            failing: Mutex::default(),
            transcript: Mutex::default(),
        });
        Ok(Self { shared, account: None, is_signed_in: false })
    }

    pub fn with_account(self, account: Option<Arc<Account>>) -> Self {
        Self { account, ..self }
    }

    pub(super) fn with_cookies(&self) -> Option<Self> {
        self.account.is_some().then(|| Self { is_signed_in: true, ..self.clone() })
    }

    pub(super) fn is_signed_in(&self) -> bool {
        self.is_signed_in
    }

    pub fn is_sign_in_expired(&self) -> bool {
        self.account.as_ref().is_some_and(|account| account.is_expired())
    }

    pub fn stats(&self) -> &Stats {
        &self.shared.stats
    }

    pub fn is_failing(&self) -> bool {
        self.shared.failing.lock().is_some_and(|(count, last)| count >= FAILING_AFTER && last.elapsed() < FAILING_FOR)
    }

    /// Gives the requests since the last call, and keeps those from now on.
    pub(super) fn take_transcript(&self) -> Vec<Exchange> {
        self.shared.transcript.lock().replace(Vec::new()).unwrap_or_default()
    }

    fn note(&self, write: impl FnOnce(&mut Exchange)) {
        self.shared.transcript.lock().as_mut().and_then(|transcript| transcript.last_mut()).map(write);
    }

    /// Sends a request in its turn, and reads the answer with `read`, off the async threads.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        requester: &Requester,
        route: Route,
        visitor: Option<&str>,
        read: impl FnOnce(&[u8]) -> Result<T, Unreadable> + Send + 'static,
    ) -> Result<T, Fault> {
        let outcome = self.fetch_and_read(requester, route, visitor, read).await;
        if let Err(fault) = &outcome {
            self.note(|exchange| _ = exchange.fault.get_or_insert_with(|| fault.clone()));
        }
        let mut failing = self.shared.failing.lock();
        *failing = match outcome {
            // A 404 is the answer for an unknown channel.
            Ok(_) | Err(Fault::Refused(404)) => None,
            // Each of these has a problem of its own.
            Err(Fault::RateLimited(_) | Fault::Busy | Fault::SignedOut) => *failing,
            Err(_) => Some((failing.map_or(1, |(count, _)| count.saturating_add(1)), Instant::now())),
        };
        outcome
    }

    async fn fetch_and_read<T: Send + 'static>(
        &self,
        requester: &Requester,
        route: Route,
        visitor: Option<&str>,
        read: impl FnOnce(&[u8]) -> Result<T, Unreadable> + Send + 'static,
    ) -> Result<T, Fault> {
        let account = self.account.clone().filter(|_| self.is_signed_in);
        let signature = account.map(Account::sign).transpose()?;
        let body = self.fetch(requester, &route, visitor, signature.as_ref()).await;
        let body = match (body, &signature) {
            (Err(fault), Some(signature)) if refuses_cookies(&route, &fault) => return Err(signature.refused()),
            (body, _) => body?,
        };
        let youtube = self.clone();
        let is_page = matches!(route, Route::Page(..));
        let reading = tokio::task::spawn_blocking(move || {
            if let Some(version) = is_page.then(|| parse::client_version(&body)).flatten() {
                let mut learned = youtube.shared.learned_version.lock();
                *learned = version.max(learned.clone());
            }
            match signature.map(|signature| (signature, parse::identity(&body))) {
                Some((signature, Identity::Anonymous)) => return Err(signature.refused()),
                Some((signature, Identity::SignedIn(ids))) => signature.accepted(ids),
                Some((_, Identity::Unknown)) | None => {}
            }
            read(&body).map_err(|unreadable| wall(&body).unwrap_or(unreadable.into()))
        });
        reading.await.unwrap_or(Err(Fault::Changed("its parser failed")))
    }

    async fn fetch(
        &self,
        requester: &Requester,
        route: &Route,
        visitor: Option<&str>,
        signature: Option<&Signature>,
    ) -> Result<Vec<u8>, Fault> {
        let surface = if matches!(route, Route::Page(..)) { Surface::Page } else { Surface::Api };
        let mut url = self.url(route);
        for _ in 0..=MOST_REDIRECTS {
            let mut sent = None;
            let exchange = async {
                sent = Some(Instant::now());
                if let Some(transcript) = &mut *self.shared.transcript.lock() {
                    transcript.push(Exchange { path: url.path().into(), ..Exchange::default() });
                }
                // `url` has the upstream's origin, since no redirect to another is followed.
                let signed = signature.map(|signature| signature.headers.clone()).unwrap_or_default();
                let response = self.request(route, url, visitor).headers(signed).send().await?;
                if let Some(signature) = signature {
                    signature.renew(response.headers())?;
                }
                self.receive(response).await
            };
            let reply = requester.send(surface, exchange).await;
            if let Some(sent) = sent {
                self.shared.stats.request_seconds.observe(sent.elapsed().as_secs_f64());
                self.shared.stats.failures.inc_by(reply.is_err().into());
            }
            match reply? {
                Reply::Body(body) => return Ok(body),
                Reply::Moved(to) => url = to,
            }
        }
        Err(Fault::Failed("it redirects in a circle".into()))
    }

    fn url(&self, route: &Route) -> Url {
        let mut url = self.shared.settings.url.clone();
        let base = url.path().trim_end_matches('/').to_owned();
        match route {
            Route::Api(endpoint, _) => {
                url.set_path(&format!("{base}/youtubei/v1/{endpoint}"));
                url.set_query(Some("prettyPrint=false"));
            }
            Route::Page(path, query) => {
                url.set_path(&format!("{base}/{path}"));
                url.query_pairs_mut().extend_pairs(query).append_pair("hl", "en");
            }
        }
        url
    }

    fn request(&self, route: &Route, url: Url, visitor: Option<&str>) -> reqwest::RequestBuilder {
        let Route::Api(_, fields) = route else { return self.shared.http.get(url) };
        let version =
            self.shared.settings.client_version.clone().unwrap_or_else(|| self.shared.learned_version.lock().clone());
        let mut request = (self.shared.http.post(url))
            .header(header::CONTENT_TYPE, "application/json")
            .header("x-youtube-client-name", "1")
            .header("x-youtube-client-version", &version);
        // The language decides how amounts are spelled, and the zone what a start time means.
        let mut client = json!({
            "clientName": "WEB", "clientVersion": version, "hl": "en", "gl": "US",
            "timeZone": "UTC", "utcOffsetMinutes": 0,
        });
        if let Some(visitor) = visitor
            && let Ok(value) = HeaderValue::from_str(visitor)
        {
            client["visitorData"] = visitor.into();
            request = request.header("x-goog-visitor-id", value);
        }
        let mut body = fields.clone();
        body["context"] = json!({ "client": client });
        request.body(body.to_string())
    }

    async fn receive(&self, response: Response) -> Result<Reply, Fault> {
        self.note(|exchange| {
            exchange.status = Some(response.status().as_u16());
            exchange.clocks = header_date(response.headers(), header::DATE).map(|theirs| (SystemTime::now(), theirs));
        });
        match response.status() {
            status if status.is_success() => self.read_body(response).await.map(Reply::Body),
            status if status.is_redirection() => self.redirect_target(&response).map(Reply::Moved),
            StatusCode::TOO_MANY_REQUESTS => {
                self.shared.stats.rate_limited.inc();
                let wait = retry_after(response.headers()).unwrap_or_default();
                if self.shared.transcript.lock().is_some() {
                    let _kept_for_the_report = self.read_body(response).await;
                }
                Err(Fault::RateLimited(wait))
            }
            status => Err(self.read_body(response).await.ok().and_then(|body| wall(&body)).unwrap_or(match status {
                StatusCode::FORBIDDEN => Fault::Forbidden,
                status if status.is_client_error() => Fault::Refused(status.as_u16()),
                status => Fault::Failed(format!("HTTP {}", status.as_u16())),
            })),
        }
    }

    fn redirect_target(&self, response: &Response) -> Result<Url, Fault> {
        let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
        match location.and_then(|location| response.url().join(location).ok()) {
            Some(to) if to.host_str().is_some_and(|host| host.starts_with("consent.")) => Err(Fault::Consent),
            Some(to) if to.path().starts_with("/sorry") => Err(Fault::Captcha),
            Some(to) if to.origin() == self.shared.settings.url.origin() => Ok(to),
            _ => Err(Fault::Failed("it redirects to another host, which is never followed".into())),
        }
    }

    async fn read_body(&self, mut response: Response) -> Result<Vec<u8>, Fault> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > LARGEST_ANSWER {
                return Err(Fault::Changed("it is over 16 MiB"));
            }
            body.extend_from_slice(&chunk);
        }
        self.note(|exchange| exchange.body.clone_from(&body));
        Ok(body)
    }
}

fn client() -> reqwest::ClientBuilder {
    let headers = [
        (header::ORIGIN, "https://www.youtube.com"),
        (header::REFERER, "https://www.youtube.com/"),
        (header::ACCEPT_LANGUAGE, "en-US,en;q=0.9"),
        // Answers the EU consent wall. Anonymous requests keep no other cookie, as a jar leads to consent loops.
        (header::COOKIE, "SOCS=CAI"),
    ];
    reqwest::Client::builder()
        .user_agent(USER_AGENT)
        .default_headers(headers.map(|(name, value)| (name, HeaderValue::from_static(value))).into_iter().collect())
        .redirect(reqwest::redirect::Policy::none())
        .http2_keep_alive_interval(PING_AFTER)
        .http2_keep_alive_timeout(PING_TIMEOUT)
        .no_proxy()
}

/// A chat answers 403 for a video that has turned private too. A signed lookup follows an anonymous one that was let in.
fn refuses_cookies(route: &Route, fault: &Fault) -> bool {
    *fault == Fault::Refused(401) || (*fault == Fault::Forbidden && matches!(route, Route::Api("next", _)))
}

fn wall(body: &[u8]) -> Option<Fault> {
    parse::wall(body).map(|wall| match wall {
        Wall::Consent => Fault::Consent,
        Wall::Captcha => Fault::Captcha,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_dead_http2_connection_is_dropped_well_within_the_reach_of_a_poll() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = client().tls_certs_only([]).http2_prior_knowledge().build().unwrap();
        let request = tokio::spawn(client.get(format!("http://{}", listener.local_addr().unwrap())).send());
        let (mut silent, _) = listener.accept().await.unwrap();
        tokio::io::AsyncReadExt::read_u8(&mut silent).await.unwrap();
        tokio::time::pause();
        let failed = tokio::time::timeout(Duration::from_secs(4), request).await;
        assert!(failed.expect("the request still waits").unwrap().is_err());
    }
}
