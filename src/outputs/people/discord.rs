//! A Discord channel's webhook.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::StatusCode;
use serde::Deserialize;
use serde_json::json;
use tokio::time::Instant;
use url::Url;

use super::{
    bucket::TokenBucket,
    service::{Posted, Service},
    wording::{Note, Section, Subject},
};
use crate::{
    model::retry_after,
    outputs::{
        failure::Failure,
        http::{Answer, Http, Request, post},
    },
};

const MOST_CHARACTERS: usize = 2000;
const SUPPRESS_EMBEDS: u32 = 1 << 2;
/// The codes of a message that a server's AutoMod or the filter of harmful links has blocked.
const BLOCKED: [u32; 2] = [200_000, 240_000];
/// A limit that lasts longer, or comes more often in a row, is no ordinary one, and counts as a failure.
const LONGEST_LIMIT: Duration = Duration::from_secs(60);
const MOST_LIMITS: u32 = 3;

pub struct Discord {
    http: Arc<dyn Http>,
    url: Url,
    bucket: TokenBucket,
    limited_until: Instant,
    limits_in_a_row: u32,
}

#[derive(Default, Deserialize)]
struct Refusal {
    code: Option<u32>,
    /// Seconds.
    retry_after: Option<f64>,
}

impl Discord {
    pub fn new(http: Arc<dyn Http>, url: Url) -> Self {
        // A channel takes about 30 a minute from webhooks, and no header tells of that limit.
        let bucket = TokenBucket::new(4, Duration::from_millis(2500));
        Self { http, url, bucket, limited_until: Instant::now(), limits_in_a_row: 0 }
    }

    async fn post_content(&mut self, content: String, flags: u32) -> Result<(Answer, Refusal), Failure> {
        let body = json!({ "content": content, "allowed_mentions": { "parse": [] }, "flags": flags });
        let request = Request { url: self.url.clone(), headers: Vec::new(), body: body.to_string().into() };
        self.bucket.spend();
        let answer = post(&*self.http, request).await?;
        let number = |name| answer.headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
        if number("x-ratelimit-remaining") == Some(0.0)
            && let Some(reset) = number("x-ratelimit-reset-after").and_then(seconds)
        {
            self.limited_until = Instant::now() + reset.min(LONGEST_LIMIT);
        }
        let refusal = serde_json::from_slice(&answer.body).unwrap_or_default();
        Ok((answer, refusal))
    }
}

#[async_trait]
impl Service for Discord {
    fn wait(&self) -> Duration {
        self.bucket.wait().max(self.limited_until.saturating_duration_since(Instant::now()))
    }

    fn fits(&self, note: &Note) -> bool {
        content(note).encode_utf16().count() <= MOST_CHARACTERS
    }

    async fn post(&mut self, note: &Note) -> Result<Posted, Failure> {
        let flags = if note.subject == Subject::Live { 0 } else { SUPPRESS_EMBEDS };
        let (mut answer, mut refusal) = self.post_content(content(note), flags).await?;
        if answer.status == StatusCode::BAD_REQUEST && refusal.code.is_some_and(|code| BLOCKED.contains(&code)) {
            // It would be blocked for ever, and all that follows it too.
            let lines: usize = note.sections.iter().map(|section| section.lines.len()).sum();
            let notice = format!("Discord's filters blocked a post of {lines} line(s) from chatspool.");
            (answer, refusal) = self.post_content(notice, flags).await?;
        }
        let Err(mut failure) = answer.acknowledgement() else {
            self.limits_in_a_row = 0;
            return Ok(Posted::Yes);
        };
        // Discord bans addresses that keep calling a deleted webhook, or one with a wrong token.
        failure.is_final |= matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::UNAUTHORIZED);
        if answer.status == StatusCode::TOO_MANY_REQUESTS {
            failure.retry_after = refusal.retry_after.and_then(seconds).or(retry_after(&answer.headers));
            self.limits_in_a_row += 1;
            let is_ordinary = |wait: &Duration| *wait <= LONGEST_LIMIT && self.limits_in_a_row <= MOST_LIMITS;
            if let Some(wait) = failure.retry_after.filter(is_ordinary) {
                self.limited_until = self.limited_until.max(Instant::now() + wait);
                return Ok(Posted::NotYet);
            }
        }
        Err(failure)
    }
}

fn seconds(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok()
}

fn content(note: &Note) -> String {
    let mut content = Vec::new();
    for Section { heading, link, lines } in &note.sections {
        let link = link.as_ref().map(|link| format!(" {link}")).unwrap_or_default();
        content.push(format!("**{}**{link}", escape(heading)));
        content.extend(lines.iter().map(|line| escape(line)));
    }
    content.join("\n")
}

/// So that no chat text becomes Markdown, a mention, a custom emoji or a link.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if r"\*_~`|<>[]#-/".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
