//! What YouTube's answers mean, free of how it spells them.

use std::time::Duration;

use crate::model::{Airtime, ChannelId, Listing, Message, Timestamp, VideoId};

/// One answer of a chat endpoint, or the first answer that a chat page embeds.
#[derive(Debug, Default)]
pub struct ChatAnswer {
    /// In the order of arrival.
    pub events: Vec<Event>,
    pub next: Next,
    /// The Top chat / Live chat selector, which only the answer to a reload token has.
    pub view: Option<View>,
    pub visitor_data: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Next {
    /// The next poll or replay page.
    Continue(String),
    /// YouTube restarts the chat: this token's answer is a backlog, and may be back on Top chat.
    Reload(String),
    /// Only a replay's seek token: its last page, or a first answer that wants the seek followed once.
    SeekOnly(String),
    /// No continuation. The chat is over, or this is a hiccup.
    #[default]
    Nothing,
}

impl Next {
    /// The token of the next poll or page, if there is one.
    pub fn token(&self) -> Option<String> {
        if let Self::Continue(token) = self { Some(token.clone()) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum View {
    AllChat,
    /// `all_chat` is the selector's token for the other view, unless that is a stub.
    TopChat {
        all_chat: Option<String>,
    },
}

/// A message, and how it arrived. One that YouTube gives no id (`ban`, `unpin`, `poll`) has an empty one here.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub message: Message,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An item of the chat list. Only these keep their place, so only these show that two answers overlap.
    Item,
    /// An item that takes the place of a placeholder or of an earlier item.
    Replacement,
    /// Anything else: a ticker, banner, overlay, panel or removal.
    Aside,
}

/// What `next` or a watch page says of a video. Only `chat` is required for a room to start.
#[derive(Clone, Debug, PartialEq)]
pub struct Video {
    pub chat: Chat,
    /// `None` for a video that shows no sign of a broadcast.
    pub phase: Option<Phase>,
    pub id: Option<VideoId>,
    pub title: Option<String>,
    pub channel: Option<String>,
    pub channel_id: Option<ChannelId>,
    /// As announced. Of a stream that is over, it may be only the day.
    pub starts_at: Option<Timestamp>,
    /// Only a page tells it.
    pub airtime: Airtime,
    pub visitor_data: Option<String>,
}

impl Video {
    pub fn is_on_air(&self) -> bool {
        matches!(self.chat, Chat::Live(_)) || (self.phase == Some(Phase::Live) && !self.is_over())
    }

    /// A video that is gone counts as over.
    pub fn is_over(&self) -> bool {
        match self.chat {
            Chat::Live(_) | Chat::Upcoming(_) => false,
            Chat::Closed(Closed::MembersOnly | Closed::Disabled | Closed::AgeRestricted) => {
                self.phase == Some(Phase::Over)
            }
            Chat::Replay(_) | Chat::Closed(_) => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Upcoming,
    Live,
    Over,
}

/// The tokens are reload tokens for Top chat.
#[derive(Clone, Debug, PartialEq)]
pub enum Chat {
    Live(String),
    Upcoming(String),
    Replay(String),
    Closed(Closed),
}

/// Why a video has no chat to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closed {
    MembersOnly,
    /// Switched off on a stream that is running or still to come, or on one whose state is not shown.
    Disabled,
    /// The stream is over, and its replay is switched off or was never recorded.
    NoReplay,
    /// The stream is over, and its replay has not appeared yet.
    Processing,
    AgeRestricted,
    OrdinaryUpload,
    /// Unknown, removed or private.
    NotFound,
}

/// Where a channel's name leads.
#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    Channel(ChannelId),
    /// Another link to a channel, to be resolved in turn.
    Link(String),
    /// Some other page.
    NoChannel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Streams,
    /// The only one that lists premieres.
    Videos,
}

/// What a request for a channel's tab, or for a playlist, comes to.
#[derive(Clone, Debug, PartialEq)]
pub enum Browsed<T = Listing> {
    Listed(T),
    MovedTo(ChannelId),
    /// It never existed, or is deleted or terminated.
    Missing,
    AgeRestricted,
    /// YouTube shows an error of its own, which passes.
    Failed,
}

/// One page of a channel's streams or of a playlist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CataloguePage {
    /// Only the first page has it.
    pub title: Option<String>,
    pub videos: Vec<CatalogueVideo>,
    /// The token of the next page.
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CatalogueVideo {
    pub video: VideoId,
    pub is_over: bool,
    /// As in [`Listed::over_for`](crate::model::Listed::over_for).
    pub age: Option<Duration>,
}

/// An answer that is not in any shape we know. The text says what was missing, and holds none of the answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub &'static str);
