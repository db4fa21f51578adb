//! The one table of errors that clients see.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ErrorCode {
    InvalidVideoId,
    InvalidRequest,
    Unauthorized,
    Forbidden,
    OriginNotAllowed,
    MembersOnly,
    HostNotAllowed,
    VideoNotFound,
    ChatUnavailable,
    ChannelNotFound,
    NotFound,
    MethodNotAllowed,
    TooLarge,
    RateLimited,
    TooManyStreams,
    QuotaExceeded,
    UpstreamError,
    UpstreamBlocked,
    UpstreamChanged,
    UpstreamSignedOut,
    OutputFailed,
    UpstreamRateLimited,
    ServerBusy,
    UpstreamTimeout,
    Internal,
    StorageFull,
}

impl ErrorCode {
    pub fn status(self) -> u16 {
        use ErrorCode::*;
        match self {
            InvalidVideoId | InvalidRequest => 400,
            Unauthorized => 401,
            Forbidden | OriginNotAllowed | MembersOnly => 403,
            VideoNotFound | ChatUnavailable | ChannelNotFound | NotFound => 404,
            MethodNotAllowed => 405,
            TooLarge => 413,
            HostNotAllowed => 421,
            RateLimited | TooManyStreams | QuotaExceeded => 429,
            Internal => 500,
            UpstreamError | UpstreamBlocked | UpstreamChanged | UpstreamSignedOut | OutputFailed => 502,
            UpstreamRateLimited | ServerBusy => 503,
            UpstreamTimeout => 504,
            StorageFull => 507,
        }
    }

    pub fn is_retryable(self) -> bool {
        matches!(self.status(), 429 | 500..)
    }
}

/// A refusal or failure. The message tells a person what happened and what to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[error("{message}")]
pub struct Error {
    pub code: ErrorCode,
    pub message: String,
    /// Whole seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl Error {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry_after: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::InvalidRequest, message)
    }

    pub fn no_such_room(video: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::NotFound, format!("Nothing is stored for {video}. Stream, follow or fetch it first."))
    }

    pub fn no_such_channel(channel: impl std::fmt::Display) -> Self {
        Self::new(ErrorCode::ChannelNotFound, format!("YouTube has no channel {channel}. Check the spelling."))
    }

    pub fn members_only() -> Self {
        Self::new(ErrorCode::MembersOnly, "This stream is for channel members only, so its chat cannot be read.")
    }

    /// Rounds up, so that waiting the stated time is enough.
    pub fn retry_after(self, wait: Duration) -> Self {
        let seconds = wait.as_secs().saturating_add(u64::from(wait.subsec_nanos() > 0));
        Self { retry_after: Some(seconds.max(1)), ..self }
    }
}
