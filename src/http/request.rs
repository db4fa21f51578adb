//! A request's head and body, as warp gives them.

use std::{borrow::Cow, net::IpAddr, time::Duration};

use bytes::{Buf, Bytes};
use futures_util::{Stream, StreamExt, TryStreamExt, stream::BoxStream};
use http::{
    HeaderMap, Method,
    header::{self, AsHeaderName},
};
use warp::{Filter, Rejection};

use crate::model::Error;

/// The address that the connection came from, in a request's extensions.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub struct Request {
    pub method: Method,
    pub path: warp::path::FullPath,
    pub query: String,
    pub headers: HeaderMap,
    pub peer: IpAddr,
}

pub fn head() -> impl Filter<Extract = (Request,), Error = Rejection> + Clone {
    let query = warp::query::raw().or(warp::any().map(String::new)).unify();
    warp::method()
        .and(warp::path::full())
        .and(query)
        .and(warp::header::headers_cloned())
        .and(warp::ext::get())
        .map(|method, path, query, headers, Peer(peer)| Request { method, path, query, headers, peer })
}

impl Request {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        // One that is not text is there all the same, and must match nothing.
        self.headers.get(name).map(|value| value.to_str().map_or("\u{fffd}", str::trim))
    }

    /// Other schemes are a reverse proxy's own business.
    pub fn bearer(&self) -> Option<&str> {
        let (scheme, token) = self.header(header::AUTHORIZATION)?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
    }

    /// An empty parameter counts as absent, as forms and templates send those.
    pub fn given_params(&self) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
        self.params().filter(|(_, value)| !value.is_empty())
    }

    /// For what must be known before the guard has decided. Handlers have their typed query.
    pub fn param(&self, name: &str) -> Option<Cow<'_, str>> {
        self.given_params().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// This request's relative URL with one parameter set anew. It keeps a `token`, so that it can be followed as it is.
    pub fn url_with(&self, name: &str, value: &str) -> String {
        url_with(self.path.as_str(), &self.query, name, value)
    }

    fn params(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.query.as_bytes())
    }
}

/// A relative URL with one parameter set anew, and the others escaped in one way however they were.
pub fn url_with(path: &str, query: &str, name: &str, value: &str) -> String {
    let others = form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != name);
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(others).append_pair(name, value);
    format!("{path}?{}", query.finish())
}

pub struct Body {
    chunks: BoxStream<'static, Result<Bytes, warp::Error>>,
    stall_timeout: Duration,
}

pub fn body(stall_timeout: Duration) -> impl Filter<Extract = (Body,), Error = Rejection> + Clone {
    warp::body::stream().map(move |chunks| Body::new(chunks, stall_timeout))
}

impl Body {
    fn new(
        chunks: impl Stream<Item = Result<impl Buf, warp::Error>> + Send + 'static,
        stall_timeout: Duration,
    ) -> Self {
        Self { chunks: chunks.map_ok(|mut chunk| chunk.copy_to_bytes(chunk.remaining())).boxed(), stall_timeout }
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match tokio::time::timeout(self.stall_timeout, self.chunks.next()).await {
            Ok(chunk) => {
                chunk.transpose().map_err(|_| Error::invalid("The request's body was cut short. Send it again."))
            }
            Err(_) => Err(Error::invalid("The request's body stalled for longer than --stall-timeout. Send it again.")),
        }
    }
}
