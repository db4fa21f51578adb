//! A request as handlers see it.

use std::{borrow::Cow, io, net::IpAddr, pin::Pin, str::FromStr, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::{HeaderMap, Method, header::AsHeaderName};
use serde::de::DeserializeOwned;

use crate::model::{Error, ErrorCode};

/// Of any body but an import's.
const LARGEST_JSON: usize = 16 << 10;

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

impl Request {
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        // One that is not text is there all the same, and must match nothing.
        self.headers.get(name).map(|value| value.to_str().map_or("\u{fffd}", str::trim))
    }

    pub fn params(&self) -> form_urlencoded::Parse<'_> {
        form_urlencoded::parse(self.query.as_bytes())
    }

    /// An empty parameter counts as absent, as forms and templates send those.
    pub fn param(&self, name: &str) -> Option<Cow<'_, str>> {
        self.params().find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value)
    }

    /// This request's relative URL with one parameter set anew. It keeps a `token`, so that it can be followed as it is.
    pub fn url_with(&self, name: &str, value: &str) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.params().filter(|(key, _)| key != name)).append_pair(name, value);
        format!("{}?{}", self.path.as_str(), query.finish())
    }

    /// A parameter whose type explains what is wrong with it.
    pub fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>, Error> {
        self.param(name).map(|value| value.parse()).transpose()
    }
}

pub struct Body {
    pub chunks: Pin<Box<dyn Stream<Item = io::Result<Bytes>> + Send>>,
    pub stall_timeout: Duration,
}

impl Body {
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match tokio::time::timeout(self.stall_timeout, self.chunks.next()).await {
            Ok(chunk) => {
                chunk.transpose().map_err(|_| Error::invalid("The request's body was cut short. Send it again."))
            }
            Err(_) => Err(Error::invalid("The request's body stalled for longer than --stall-timeout. Send it again.")),
        }
    }

    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, Error>> + Send {
        futures_util::stream::try_unfold(self, async |mut body| Ok(body.next().await?.map(|chunk| (chunk, body))))
    }

    pub async fn json<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.next().await? {
            if body.len() + chunk.len() > LARGEST_JSON {
                return Err(Error::new(ErrorCode::TooLarge, "This request's body can be at most 16 KiB."));
            }
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body)
            .map_err(|error| Error::invalid(format!("The body is not the JSON expected: {error}.")))
    }
}
