//! An answer that is a file, sent as it is made.

use std::pin::pin;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderValue, header};
use warp::Reply;

use super::reply::{self, Response};

/// The parameter of a download link that holds its code.
pub const CODE: &str = "download";

/// Whether a download link can lead there.
pub fn is_path(path: &str) -> bool {
    let segments: Vec<_> = path.split('/').collect();
    matches!(segments[..], ["", "v1", "backup"] | ["", "v1", "rooms", _, "export"])
}

/// An error among the chunks cuts the connection, so that no client takes a part for the whole.
pub fn response<Chunk, Failure>(
    name: &str,
    content_type: &'static str,
    chunks: impl Stream<Item = Result<Chunk, Failure>> + Send + 'static,
) -> Response
where
    Chunk: Into<Bytes> + Send + 'static,
    Failure: std::error::Error + Send + Sync + 'static,
{
    // In a task of its own, the next chunk is made while this one is sent, and a stalled socket holds no read.
    let (sender, mut receiver) = tokio::sync::mpsc::channel(1);
    tokio::spawn(async move {
        let mut chunks = pin!(chunks);
        let send_all = async {
            while let Some(chunk) = chunks.next().await {
                let _ =
                    sender.send(chunk.inspect_err(|error| tracing::warn!("a download was cut short: {error}"))).await;
            }
        };
        tokio::select! { () = send_all => {}, () = sender.closed() => {} }
    });
    let mut response = warp::reply::stream(stream::poll_fn(move |context| receiver.poll_recv(context))).into_response();
    reply::set(&mut response, header::CONTENT_TYPE, content_type);
    reply::set(&mut response, header::CACHE_CONTROL, "no-store");
    let disposition = HeaderValue::try_from(format!("attachment; filename=\"{name}\""));
    response.headers_mut().extend(disposition.map(|value| (header::CONTENT_DISPOSITION, value)));
    response
}
