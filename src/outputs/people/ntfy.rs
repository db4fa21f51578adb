//! ntfy, which pushes to phones. All text goes in the JSON body, which it shows as it is.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use serde_json::json;
use url::Url;

use super::{
    bucket::TokenBucket,
    service::{Posted, Service},
    wording::{Note, Section, Subject},
};
use crate::outputs::{
    failure::Failure,
    http::{Http, Request, post},
};

/// ntfy takes a message of 4,096 bytes, in a body of twice that. JSON's escapes can double the message.
const MOST_BYTES: usize = 3500;

pub struct Ntfy {
    http: Arc<dyn Http>,
    server: Url,
    topic: String,
    buckets: Vec<TokenBucket>,
}

impl Ntfy {
    pub fn new(http: Arc<dyn Http>, server: Url, topic: String) -> Self {
        // A server allows an address 60 at once and then one in 5 s, which its other senders share.
        let mut buckets = vec![TokenBucket::new(10, Duration::from_secs(6))];
        let has_account = server.password().is_some() || server.query_pairs().any(|(name, _)| name == "auth");
        if server.host_str() == Some("ntfy.sh") && !has_account {
            // It allows 250 a day. One busy stream must not use up those that would announce the next.
            buckets.push(TokenBucket::new(100, Duration::from_secs(600)));
        }
        Self { http, server, topic, buckets }
    }
}

#[async_trait]
impl Service for Ntfy {
    fn wait(&self) -> Duration {
        self.buckets.iter().map(TokenBucket::wait).max().unwrap_or_default()
    }

    fn fits(&self, note: &Note) -> bool {
        message(note).len() <= MOST_BYTES
    }

    async fn post(&mut self, note: &Note) -> Result<Posted, Failure> {
        let Section { heading, link, .. } = &note.sections[0];
        let tag = match note.subject {
            Subject::Live => "red_circle",
            Subject::Ended => "checkered_flag",
            Subject::Chat => "speech_balloon",
        };
        let mut body = json!({ "topic": self.topic, "title": heading, "message": message(note), "tags": [tag] });
        if let Some(link) = link {
            body["click"] = link.as_str().into();
        }
        let request = Request { url: self.server.clone(), headers: Vec::new(), body: body.to_string().into() };
        post(&*self.http, request).await?.acknowledgement()?;
        self.buckets.iter_mut().for_each(TokenBucket::spend);
        Ok(Posted::Yes)
    }
}

/// The first section's heading is the title.
fn message(note: &Note) -> String {
    let mut message = note.sections[0].lines.join("\n");
    for Section { heading, lines, .. } in &note.sections[1..] {
        message += &format!("\n\n{heading}\n{}", lines.join("\n"));
    }
    message
}
