//! Scripted answers.

use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;

use crate::world::traffic::Scope;

/// As the number of times for a fault: until it is cleared.
pub const ALWAYS: u64 = u64::MAX;

/// What to do with a request in place of answering it normally.
#[derive(Clone, Debug)]
pub enum Fault {
    /// This status, with YouTube's JSON error body.
    Status(u16),
    /// 429, with `Retry-After` as this number of seconds.
    RetryAfter(u64),
    /// 429, with `Retry-After` as the date this many seconds from now on the system's clock.
    RetryAfterDate(u64),
    /// 403, with an HTML block page.
    Blocked,
    /// A redirect to the fake's own `/sorry/index`, which answers 429 with a captcha.
    Captcha,
    /// A redirect to `consent.youtube.com`, which a client must not follow.
    Consent,
    /// A redirect to this URL.
    Redirect(String),
    /// 200, with exactly this body; see [`Fault::json`] and [`Fault::html`].
    Body { content_type: &'static str, body: Bytes },
    /// A valid live or replay answer of exactly these actions, whose continuation keeps the position.
    /// On a replay, actions that lack the `replayChatItemAction` wrapper get one.
    Actions(Vec<Value>),
    /// A live answer that holds only a reload continuation.
    ReloadOnly,
    /// 200, with `responseContext` alone: the same as one form of the end of chat.
    Hiccup,
    /// 200, with an HTML page in place of JSON.
    NotJson,
    /// The connection is reset with no answer.
    Reset,
    /// No answer, for as long as the client stays.
    Hang,
    /// The normal answer, after this delay.
    Delay(Duration),
    /// The normal answer, a few bytes at a time.
    Trickle { bytes: usize, every: Duration },
    /// Half of the normal answer, and then the connection closes.
    CutShort,
    /// A gzip body that inflates to this many MiB, from about a thousandth of that.
    GzipBomb(usize),
    /// A chat answer whose one action nests arrays this deep.
    Nested(usize),
}

impl Fault {
    pub fn json(body: impl Into<Bytes>) -> Self {
        Self::Body { content_type: crate::answer::JSON, body: body.into() }
    }

    pub fn html(body: impl Into<Bytes>) -> Self {
        Self::Body { content_type: crate::answer::HTML, body: body.into() }
    }
}

pub(crate) struct Rule {
    pub scope: Scope,
    pub times: u64,
    pub fault: Fault,
}
