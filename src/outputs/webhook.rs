//! The format `json`: signed requests, as Standard Webhooks has them.
//!
//! A repeat has the id and body that it had before, even after a crash, so deliveries must be cut at the same places
//! each time. One that holds a single commit of one room is, by the log alone. Any other is noted in the store before
//! it is sent, which costs a commit, and so is done only for a receiver that has fallen behind.

use std::sync::Arc;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use serde_json::json;
use sha2::Sha256;
use url::Url;

use super::{
    context::Context,
    event::{Event, Kind, SentMessage},
    failure::Failure,
    http::{Request, post},
    progress::Progress,
    reader::BatchLimit,
    settings::Output,
    sink::{Sent, Sink},
};
use crate::{
    model::{StableHash, Timestamp, to_json},
    store::UnansweredRow,
};

/// Commits are joined only after this many were sent one by one. No more than this are ever sent but not saved as
/// sent, and a start sends this many one by one, so it cuts them as they were cut before.
const MOST_SINGLES: usize = 64;
/// Web frameworks refuse a body from 100 KB on.
const MOST_BYTES: usize = 64 << 10;

pub struct Webhook {
    context: Context,
    output: Arc<Output>,
    url: Url,
    /// Deliveries since the output last had nothing to send and nothing unsaved.
    singles: usize,
    was_caught_up: bool,
}

#[derive(Serialize)]
struct Body<Data> {
    r#type: &'static str,
    timestamp: Timestamp,
    data: Data,
}

#[derive(Serialize)]
struct Messages<'a> {
    messages: Vec<SentMessage<'a>>,
}

pub fn secret(key: &[u8]) -> String {
    format!("whsec_{}", BASE64_STANDARD.encode(key))
}

impl Webhook {
    pub fn new(context: Context, output: Arc<Output>, url: Url) -> Self {
        Self { context, output, url, singles: 0, was_caught_up: false }
    }

    /// It depends on what is delivered, and not on when.
    fn id(&self, events: &[Event]) -> String {
        let add = |hash: StableHash, event: &Event| {
            hash.text(event.video.as_str()).text(event.name()).number(event.message().map_or(0, |sent| sent.cursor))
        };
        format!("msg_{:016x}{:016x}", self.output.row.id, events.iter().fold(StableHash::default(), add).finish())
    }

    async fn announcement(&self, event: &Event) -> Result<Vec<u8>, Failure> {
        let (r#type, time) = match event.kind {
            Kind::Live => ("stream.live", event.room.started_at),
            _ => ("stream.ended", event.room.ended_at),
        };
        let timestamp = time.unwrap_or_else(self.context.wall_clock);
        Ok(to_json(&Body { r#type, timestamp, data: event.room_json(&self.context).await? }))
    }

    async fn post(&self, id: &str, body: Vec<u8>) -> Result<(), Failure> {
        let seconds = (self.context.wall_clock)().millis() / 1000;
        let headers = vec![
            ("webhook-id", id.into()),
            ("webhook-timestamp", seconds.to_string()),
            ("webhook-signature", signature(&self.output.row.key, id, seconds, &body)),
        ];
        post(&*self.context.http, Request { url: self.url.clone(), headers, body }).await?.acknowledgement()
    }
}

#[async_trait]
impl Sink for Webhook {
    async fn batch_limit(&mut self, progress: &mut Progress) -> BatchLimit {
        if std::mem::take(&mut self.was_caught_up) && self.singles > 0 && progress.is_saved().await {
            self.singles = 0;
        }
        match &progress.unanswered {
            Some(unanswered) => BatchLimit::Until(unanswered.end.into()),
            None if self.singles < MOST_SINGLES => BatchLimit::OneChange,
            None => BatchLimit::AllThatWaits,
        }
    }

    async fn send(&mut self, events: &[Event], progress: &mut Progress) -> Result<Sent, Failure> {
        let events = first_that_fit(events);
        let last = &events[events.len() - 1];
        // Other settings may have put other events before it.
        let is_same_kind = |unanswered: &UnansweredRow| unanswered.body.is_some() == last.message().is_none();
        let unanswered = match progress.unanswered.clone().filter(is_same_kind) {
            Some(unanswered) => unanswered,
            None => {
                // A room's figures change, so its body is kept. Messages are read again, as one may be erased.
                let body = if last.message().is_none() { Some(self.announcement(last).await?) } else { None };
                let unanswered = UnansweredRow { id: self.id(events), end: last.end.into(), body };
                progress.unanswered = Some(unanswered.clone());
                if unanswered.body.is_some() || self.singles >= MOST_SINGLES {
                    progress.save().await;
                }
                unanswered
            }
        };
        self.post(&unanswered.id, unanswered.body.unwrap_or_else(|| messages(events))).await?;
        self.singles += 1;
        Ok(Sent::Events(events.len()))
    }

    async fn caught_up(&mut self) -> Result<(), Failure> {
        self.was_caught_up = true;
        Ok(())
    }

    async fn test(&mut self) -> Result<(), Failure> {
        let data = json!({ "name": self.output.name });
        let body = Body { r#type: "output.test", timestamp: (self.context.wall_clock)(), data };
        self.post(&format!("msg_{:032x}", fastrand::u128(..)), to_json(&body)).await
    }
}

fn first_that_fit(events: &[Event]) -> &[Event] {
    let mut bytes = 0;
    let fits = |event: &&Event| {
        bytes += to_json(&event.message()).len();
        bytes <= MOST_BYTES
    };
    &events[..events.iter().take_while(fits).count().max(1)]
}

fn messages(events: &[Event]) -> Vec<u8> {
    let messages: Vec<_> = events.iter().filter_map(Event::message).collect();
    let timestamp = messages.iter().map(|sent| sent.message.timestamp).max().unwrap_or_default();
    to_json(&Body { r#type: "chat.messages", timestamp, data: Messages { messages } })
}

fn signature(key: &[u8], id: &str, seconds: u64, body: &[u8]) -> String {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.update(format!("{id}.{seconds}.").as_bytes());
    mac.update(body);
    format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_of_the_reference_libraries_has_their_signature() {
        let key = BASE64_STANDARD.decode("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw").unwrap();
        let signed = signature(&key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1_614_265_330, br#"{"test": 2432232314}"#);
        assert_eq!(signed, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
}
