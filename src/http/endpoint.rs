//! A handler with its types erased, so that one table can hold them all. Both the call and the description come from
//! the handler's signature, and so cannot disagree.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::StatusCode;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{
    answer::Answer,
    call::Call,
    extract::{FromBody, FromPath, PathDocs},
    guard::{Admitted, SharedRateStatus},
    private_rooms,
    query::{self, FromQuery},
    reply::Response,
    request::{Body, Request},
    services::Services,
};
use crate::model::{Error, VideoId};

pub struct Endpoint {
    pub call: fn(Input) -> BoxFuture<'static, Result<Response, Error>>,
    pub query_schema: fn(&mut SchemaGenerator) -> Schema,
    pub signature: fn(&mut Generators) -> Signature,
}

macro_rules! endpoint {
    ($handler:path) => {
        $crate::http::endpoint::Endpoint {
            call: |input| Box::pin($crate::http::endpoint::call($handler, input)),
            query_schema: |generator| $crate::http::endpoint::query_schema($handler, generator),
            signature: |generators| $crate::http::endpoint::signature($handler, generators),
        }
    };
}
pub(super) use endpoint;

/// A request before it is read into a handler's types.
pub struct Input {
    pub admitted: Admitted,
    pub services: Arc<Services>,
    pub request: Arc<Request>,
    pub segment: String,
    /// The parameters to refuse.
    pub unsupported: &'static [String],
    /// The rooms that it names, if private ones are to be hidden from the caller.
    pub guarded_rooms: Vec<VideoId>,
    pub body: Body,
    pub rate_status: SharedRateStatus,
}

/// One type can have two schemas: a field with a default may be left out of a request, yet is in every answer.
pub struct Generators {
    pub requests: SchemaGenerator,
    pub answers: SchemaGenerator,
}

/// `body` is OpenAPI's request body, and `content` its map from a media type to its schema.
pub struct Signature {
    pub path: Option<PathDocs>,
    pub body: Option<Value>,
    pub status: StatusCode,
    pub content: Option<Value>,
}

pub async fn call<P: FromPath, Q: FromQuery, B: FromBody, A: Answer, F: Future<Output = Result<A, Error>>>(
    handler: impl FnOnce(Call<P, Q, B>) -> F,
    Input { admitted, services, request, segment, unsupported, guarded_rooms, body, rate_status }: Input,
) -> Result<Response, Error> {
    let (caller, heavy_permit) = admitted.into_parts();
    let from_url = P::from_path(segment).and_then(|path| Ok((path, query::parse(&request, unsupported)?)));
    let (path, query) = match from_url {
        Ok(parsed) => parsed,
        Err(error) => {
            B::discard(body).await;
            return Err(error);
        }
    };
    let body = B::from_body(body).await?;
    private_rooms::refuse(&services, &guarded_rooms).await?;
    let answer = handler(Call { services: services.clone(), request, caller, rate_status, path, query, body }).await;
    let response = answer.map(Answer::into_response);
    // A room may have turned private meanwhile. A download goes no further than the head at which it began.
    private_rooms::refuse(&services, &guarded_rooms).await?;
    let mut response = response?;
    // The accept loop keeps an answer's extensions until its body is sent.
    if let Some(permit) = heavy_permit {
        response.extensions_mut().insert(Arc::new(permit));
    }
    Ok(response)
}

pub fn query_schema<P, Q: FromQuery, B, F>(
    _: impl FnOnce(Call<P, Q, B>) -> F,
    generator: &mut SchemaGenerator,
) -> Schema {
    Q::json_schema(generator)
}

pub fn signature<P: FromPath, Q, B: FromBody, A: Answer, F: Future<Output = Result<A, Error>>>(
    _: impl FnOnce(Call<P, Q, B>) -> F,
    generators: &mut Generators,
) -> Signature {
    Signature {
        path: P::DOCS,
        body: B::content(&mut generators.requests)
            .map(|content| json!({ "required": B::IS_REQUIRED, "content": content })),
        status: A::STATUS,
        content: A::content(&mut generators.answers),
    }
}
