//! Why YouTube gave no usable answer, and how each reason is told to a client.

use std::time::Duration;

use super::answer::{Closed, Unreadable};
use crate::model::{Error, ErrorCode};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error(
        "YouTube says that this server asks too often. All requests are paused; lower --upstream-rate if it recurs."
    )]
    RateLimited(Duration),
    #[error("YouTube blocks this server (HTTP 403). Try later, or from another address with --upstream-proxy.")]
    Forbidden,
    #[error("YouTube blocks this server with a captcha. Try later, or from another address with --upstream-proxy.")]
    Captcha,
    #[error("YouTube shows this server a cookie consent wall. Try from another region with --upstream-proxy.")]
    Consent,
    #[error("YouTube's answer cannot be read ({0}). Its format may have changed; look for a newer chatspool.")]
    Changed(&'static str),
    #[error("No answer came from YouTube in time. Try again shortly.")]
    Timeout,
    #[error("This server has more to ask of YouTube than its --upstream-rate allows. Try again shortly.")]
    Busy,
    #[error("This channel is age-restricted, so YouTube does not list its streams. Give a video's link instead.")]
    AgeRestrictedChannel,
    #[error("This chat is for channel members, and the server's sign-in has expired. Replace its --cookies file.")]
    SignedOut,
    #[error("YouTube refused the request (HTTP {0}). Try again shortly.")]
    Refused(u16),
    #[error("The request to YouTube failed: {0}. Try again shortly.")]
    Failed(String),
}

impl Fault {
    /// The same request must not be sent again.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Forbidden)
    }

    pub fn is_block(&self) -> bool {
        matches!(self, Self::Forbidden | Self::Captcha | Self::Consent)
    }

    /// Another route to the same thing may do better.
    pub fn has_fallback(&self) -> bool {
        !matches!(self, Self::RateLimited(_) | Self::Busy | Self::AgeRestrictedChannel | Self::SignedOut)
    }

    /// Worth repeating the same request for, straight away.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::RateLimited(_))
    }
}

impl From<Unreadable> for Fault {
    fn from(Unreadable(what): Unreadable) -> Self {
        Self::Changed(what)
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // Only the root cause: the layers above it repeat the URL, and clients read this.
        let error = error.without_url();
        let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source()).last();
        Self::Failed(cause.map(ToString::to_string).unwrap_or_default())
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let told = |code| Self::new(code, fault.to_string());
        match fault {
            Fault::RateLimited(wait) => told(ErrorCode::UpstreamRateLimited).retry_after(wait),
            Fault::Forbidden | Fault::Captcha | Fault::Consent => told(ErrorCode::UpstreamBlocked),
            Fault::Changed(_) => told(ErrorCode::UpstreamChanged),
            Fault::Busy => told(ErrorCode::ServerBusy),
            Fault::AgeRestrictedChannel => told(ErrorCode::ChatUnavailable),
            Fault::SignedOut => told(ErrorCode::UpstreamSignedOut),
            Fault::Timeout => told(ErrorCode::UpstreamTimeout),
            Fault::Refused(_) | Fault::Failed(_) => told(ErrorCode::UpstreamError),
        }
    }
}

impl From<Closed> for Error {
    fn from(closed: Closed) -> Self {
        use ErrorCode::{ChatUnavailable, VideoNotFound};
        let (code, message) = match closed {
            Closed::MembersOnly => return Self::members_only(),
            Closed::Disabled => (ChatUnavailable, "Chat is switched off for this stream."),
            Closed::NoReplay => (ChatUnavailable, "This stream is over, and its chat replay is switched off or gone."),
            Closed::Processing => {
                (ChatUnavailable, "This stream is over, and has no chat replay yet. Try again later.")
            }
            Closed::AgeRestricted => (ChatUnavailable, "This video is age-restricted, so its chat cannot be read."),
            Closed::OrdinaryUpload => (ChatUnavailable, "This video is an ordinary upload, which has no live chat."),
            Closed::NotFound => {
                (VideoNotFound, "YouTube has no such video, or it is removed or private. Check the id.")
            }
        };
        Self::new(code, message)
    }
}
