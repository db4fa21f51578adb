//! The states and switches that a test can change at any time.

use std::time::{Duration, SystemTime};

use crate::account::{Account, Stale};

/// What a video is at the moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Live,
    /// A waiting room with this start time, and an open chat.
    Upcoming(SystemTime),
    /// A waiting room whose chat is switched off.
    UpcomingChatDisabled(SystemTime),
    /// Finished, with a replay of everything that was posted.
    Replay,
    /// Live, for members only.
    MembersOnly,
    /// Live, with chat switched off.
    ChatDisabled,
    /// Finished, with the chat replay turned off.
    ReplayOff,
    /// Finished, with no recording.
    NoRecording,
    /// Just finished; there is no replay yet.
    Processing,
    /// Also the state of every id that was never added.
    Removed,
    Private,
    /// An ordinary upload, which never had a chat.
    Upload,
}

impl State {
    /// A waiting room that starts this long from now.
    pub fn upcoming_in(wait: Duration) -> Self {
        Self::Upcoming(SystemTime::now() + wait)
    }

    pub(crate) fn has_live_chat(self) -> bool {
        matches!(self, Self::Live | Self::Upcoming(_))
    }

    pub(crate) fn is_on_air(self) -> bool {
        matches!(self, Self::Live | Self::MembersOnly | Self::ChatDisabled)
    }

    pub(crate) fn is_finished(self) -> bool {
        matches!(self, Self::Replay | Self::ReplayOff | Self::NoRecording | Self::Processing)
    }

    pub(crate) fn scheduled(self) -> Option<SystemTime> {
        let (Self::Upcoming(start) | Self::UpcomingChatDisabled(start)) = self else { return None };
        Some(start)
    }
}

/// What a finished stream's live token gets, once everything has been delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// `responseContext` and nothing else.
    #[default]
    Empty,
    /// "Chat is disabled for this live stream."
    Disabled,
    /// "Sorry, live chat is currently unavailable"
    Unavailable,
    /// A `liveChatContinuation` that has no `continuations`.
    NoContinuations,
    /// Status 400.
    BadRequest,
    /// Quiet polls, for ever.
    Never,
}

/// What happens to a bootstrap token that a client has changed from Top chat to all chat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rewrite {
    #[default]
    Honoured,
    /// Status 400.
    Refused,
    /// The answer is Top chat all the same.
    Ignored,
}

/// The kind of continuation in a live answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Continuation {
    /// `invalidationContinuationData`, with a `timeoutMs` of 10000.
    #[default]
    Invalidation,
    /// `timedContinuationData`, with this `timeoutMs`.
    Timed(u32),
}

/// One video's switches; see [`Video::set`](crate::Video::set). Every `bool` is off at first.
#[derive(Clone, Debug)]
pub struct VideoSettings {
    pub title: String,
    /// When the broadcast began, which replay offsets count from. Set when the video is added or leaves its waiting room.
    pub started: SystemTime,
    pub premiere: bool,
    /// Only a member's [`Account`] sees its state. To everyone else it is [`State::MembersOnly`].
    pub members_only: bool,
    /// The player data asks to "confirm you’re not a bot", which leaves the chat untouched.
    pub bot_check: bool,
    /// `next` has no `results`, so only its description panel tells of the video.
    pub without_results: bool,
    pub rewrite: Rewrite,
    /// A poll returns at most this many of the newest actions, and does not say what it left out. Default: no limit.
    pub reach: usize,
    /// A poll returns only the actions that arrived within this long, on tokio's clock. Default: no limit.
    pub reach_time: Duration,
    /// How many actions a reload repeats. Default: 75.
    pub backlog: usize,
    /// How many actions the fake remembers, which bounds its memory in a long run. Default: all.
    pub keep: usize,
    pub continuation: Continuation,
    pub ending: Ending,
    /// Actions on a replay page. Default: 50.
    pub replay_page: usize,
    /// Items have other ids in the replay than they had live; see [`replay_id`](crate::replay_id).
    pub replay_changes_ids: bool,
    /// The first replay answer has no actions, and only a seek token.
    pub replay_starts_with_seek: bool,
    /// `get_live_chat_replay` gives 400 for the bootstrap token, which the `/live_chat_replay` page accepts.
    pub replay_needs_page: bool,
    /// The replay page with this number, counted from 0, leads back to itself.
    pub replay_repeats_page: Option<usize>,
}

impl VideoSettings {
    pub(crate) fn new(video: &str) -> Self {
        Self {
            title: format!("Stream {video}"),
            started: SystemTime::now(),
            premiere: false,
            members_only: false,
            bot_check: false,
            without_results: false,
            rewrite: Rewrite::default(),
            reach: usize::MAX,
            reach_time: Duration::MAX,
            backlog: 75,
            keep: usize::MAX,
            continuation: Continuation::default(),
            ending: Ending::default(),
            replay_page: 50,
            replay_changes_ids: false,
            replay_starts_with_seek: false,
            replay_needs_page: false,
            replay_repeats_page: None,
        }
    }
}

/// How a page holds `ytInitialData`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// `var ytInitialData = {…};`
    Var,
    /// `window["ytInitialData"] = {…};`
    Window,
    /// `<script id="yt-initial-data" type="application/json">`
    JsonScript,
}

/// How a channel lists its streams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StreamsTab {
    #[default]
    Lockup,
    VideoRenderer,
    /// The channel has no such tab, and `browse` shows its home tab.
    Missing,
}

/// What a visitor finds at a channel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Open,
    /// `browse` answers 200 with an alert, as it does for an id that was never added.
    Terminated,
    /// One tab, which asks to sign in.
    AgeGated,
    /// `browse` leads on to the channel with this id.
    MovedTo(String),
}

/// A token bucket over all requests. Those beyond it get 429.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rate {
    pub per_second: f64,
    pub burst: f64,
    pub retry_after_seconds: u64,
}

impl Rate {
    /// Allows a burst of one second's requests, and asks for a pause of one second.
    pub fn per_second(per_second: f64) -> Self {
        Self { per_second, burst: per_second.max(1.0), retry_after_seconds: 1 }
    }
}

/// The whole site's switches; see [`FakeYoutube::set`](crate::FakeYoutube::set). All are off at first.
#[derive(Clone, Debug, Default)]
pub struct SiteSettings {
    /// Compress answers for clients that accept gzip.
    pub gzip: bool,
    /// Use one spelling on every page, rather than each in turn.
    pub spelling: Option<Spelling>,
    pub rate: Option<Rate>,
    /// How long every request waits for its answer, on tokio's clock.
    pub latency: Duration,
    /// Those that are signed in.
    pub accounts: Vec<Account>,
    pub stale: Stale,
}
