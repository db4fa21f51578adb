//! The types that a handler can take from a request's path and body.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    answer::{Json, json_content},
    request::Body,
};
use crate::model::{AuthorId, Catalogue, ChannelRef, Error, ErrorCode, Target, VideoId};

const MAX_JSON_BYTES: usize = 16 << 10;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

pub struct PathDocs {
    pub description: &'static str,
    pub example: &'static str,
}

pub trait FromPath: Sized {
    const DOCS: Option<PathDocs>;

    fn from_path(segment: String) -> Result<Self, Error>;
}

impl FromPath for () {
    const DOCS: Option<PathDocs> = None;

    fn from_path(_: String) -> Result<Self, Error> {
        Ok(())
    }
}

pub struct KeyName(pub String);
pub struct OutputName(pub String);
pub struct FileName(pub String);

macro_rules! path_types {
    ($($type:ty, $description:literal, $example:literal, $parse:expr;)*) => {$(
        impl FromPath for $type {
            const DOCS: Option<PathDocs> = Some(PathDocs { description: $description, example: $example });

            fn from_path(segment: String) -> Result<Self, Error> {
                let parse: fn(String) -> Result<Self, Error> = $parse;
                parse(segment)
            }
        }
    )*};
}

path_types! {
    VideoId, "A video's id, or an escaped link to it", "demoReplay1", |text| text.parse();
    ChannelRef, "An @handle, UC… id or escaped link", "@demo", |text| text.parse();
    Target, "A video or channel: an id, an @handle or an escaped link", "@demo", |text| text.parse();
    Catalogue, "A channel or playlist: an id, an @handle or an escaped link", "@demo", |text| text.parse();
    AuthorId, "The `authorId` of their messages", "UCxxxxxxxxxxxxxxxxxxxxxx", |text| text.parse();
    KeyName, "The key's name", "overlay", |text| Ok(Self(text));
    OutputName, "The output's name", "phone", |text| Ok(Self(text));
    FileName, "The file's name", "base.css", |text| Ok(Self(text));
}

pub trait FromBody: Sized {
    const IS_REQUIRED: bool = true;

    fn from_body(body: Body) -> impl Future<Output = Result<Self, Error>> + Send;

    /// Called in place of `from_body` if the URL is refused.
    fn discard(_: Body) -> impl Future<Output = ()> + Send {
        async {}
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value>;
}

impl FromBody for () {
    async fn from_body(_: Body) -> Result<Self, Error> {
        Ok(())
    }

    fn content(_: &mut SchemaGenerator) -> Option<Value> {
        None
    }
}

/// warp's own `body::json` wants a `Content-Type`, which `curl -d` gets wrong, and bounds neither time nor a chunked body.
impl<T: DeserializeOwned + JsonSchema> FromBody for Json<T> {
    async fn from_body(body: Body) -> Result<Self, Error> {
        parse_json(&read_json(body).await?)
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        Some(json_content::<T>(generator))
    }
}

impl<T: DeserializeOwned + JsonSchema> FromBody for Option<Json<T>> {
    const IS_REQUIRED: bool = false;

    async fn from_body(body: Body) -> Result<Self, Error> {
        let json = read_json(body).await?;
        (!json.trim_ascii().is_empty()).then(|| parse_json(&json)).transpose()
    }

    fn content(generator: &mut SchemaGenerator) -> Option<Value> {
        Json::<T>::content(generator)
    }
}

async fn read_json(mut body: Body) -> Result<Vec<u8>, Error> {
    let mut json = Vec::new();
    while let Some(chunk) = body.next().await? {
        if json.len() + chunk.len() > MAX_JSON_BYTES {
            return Err(Error::new(ErrorCode::TooLarge, "This request's body can be at most 16 KiB."));
        }
        json.extend_from_slice(&chunk);
    }
    Ok(json)
}

fn parse_json<T: DeserializeOwned>(json: &[u8]) -> Result<Json<T>, Error> {
    let value = serde_json::from_slice(json);
    value.map(Json).map_err(|error| Error::invalid(format!("The body is not the JSON expected: {error}.")))
}

/// A file of any size, read as it arrives.
pub struct Upload(Body);

impl Upload {
    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, Error>> + Send {
        futures_util::stream::try_unfold(self.0, async |mut body| Ok(body.next().await?.map(|chunk| (chunk, body))))
    }

    /// Reads on after a refusal: a client that is cut off while it sends sees a broken pipe, and never the reason.
    pub async fn drain(rest: impl Stream) {
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, rest.count()).await;
    }
}

impl FromBody for Upload {
    async fn from_body(body: Body) -> Result<Self, Error> {
        Ok(Self(body))
    }

    async fn discard(body: Body) {
        Self::drain(Self(body).into_stream()).await;
    }

    fn content(_: &mut SchemaGenerator) -> Option<Value> {
        Some(json!({ "application/octet-stream": { "schema": { "type": "string", "format": "binary" } } }))
    }
}
