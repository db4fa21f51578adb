//! Reads a request.

use http::Method;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde_json::Value;
use tokio::time::Instant;

use crate::token::Token;
use crate::world::traffic::{Endpoint, Request};

const MAX_BODY: usize = 64 * 1024;

impl Request {
    /// A body that is too long, or is not JSON, reads as null.
    pub(super) async fn read(incoming: http::Request<Incoming>) -> Self {
        let (head, body) = incoming.into_parts();
        let body = Limited::new(body, MAX_BODY).collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let mut request = Self {
            endpoint: route(&head.method, head.uri.path()),
            video: None,
            token: None,
            uri: head.uri,
            headers: head.headers,
            body: serde_json::from_slice(&body).unwrap_or(Value::Null),
            status: None,
            at: Instant::now(),
        };
        request.token = request.field("continuation").or_else(|| request.query("continuation"));
        let in_token = request.token.as_deref().and_then(Token::decode).map(|token| token.video);
        request.video = in_token.or_else(|| request.field("videoId")).or_else(|| request.query("v"));
        request
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn query(&self, name: &str) -> Option<String> {
        form_urlencoded::parse(self.uri.query()?.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        self.header("cookie")?.split(';').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
    }

    fn field(&self, name: &str) -> Option<String> {
        self.body[name].as_str().map(String::from)
    }
}

fn route(method: &Method, path: &str) -> Endpoint {
    match (method.as_str(), path) {
        ("POST", "/youtubei/v1/next") => Endpoint::Next,
        ("POST", "/youtubei/v1/live_chat/get_live_chat") => Endpoint::LiveChat,
        ("POST", "/youtubei/v1/live_chat/get_live_chat_replay") => Endpoint::Replay,
        ("POST", "/youtubei/v1/navigation/resolve_url") => Endpoint::ResolveUrl,
        ("POST", "/youtubei/v1/browse") => Endpoint::Browse,
        ("POST", "/youtubei/v1/player") => Endpoint::Player,
        ("GET", "/watch") => Endpoint::WatchPage,
        ("GET", "/live_chat") => Endpoint::PopoutPage,
        ("GET", "/live_chat_replay") => Endpoint::ReplayPage,
        ("GET", "/sorry/index") => Endpoint::CaptchaPage,
        ("GET", _) if path.ends_with("/live") => Endpoint::ChannelLivePage,
        _ => Endpoint::Other,
    }
}
