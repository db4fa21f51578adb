//! The fake's state, behind one lock.

pub(crate) mod chat;
pub(crate) mod traffic;

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use crate::action::Author;
use crate::fault::{Fault, Rule};
use crate::settings::{Access, SiteSettings, State, StreamsTab, VideoSettings};
use crate::token::{Purpose, Token, View};
use chat::Chat;
use traffic::{Request, Scope, Traffic};

const PATIENCE: Duration = Duration::from_secs(30);

/// A video and its chat.
pub(crate) struct Broadcast {
    pub id: String,
    pub owner: Author,
    pub state: State,
    pub ended: Option<SystemTime>,
    pub settings: VideoSettings,
    pub chat: Chat,
    pub generation: u64,
    /// Polling tokens of an earlier chain than this deliver nothing.
    pub chain: u64,
    /// The furthest position that a whole live answer has reached.
    pub fetched: u64,
    /// The furthest position that a client has polled from.
    pub acknowledged: u64,
    /// How many times the replay's last page has been served.
    pub replay_ends: u64,
}

impl Broadcast {
    pub fn new(id: &str, owner: Author, state: State) -> Self {
        let chat = Chat::new();
        Self {
            id: id.into(),
            owner,
            state,
            ended: state.is_finished().then(SystemTime::now),
            settings: VideoSettings::new(id),
            generation: 0,
            chain: 0,
            fetched: chat.end,
            acknowledged: chat.end,
            replay_ends: 0,
            chat,
        }
    }

    pub fn set_state(&mut self, state: State) {
        if self.state.scheduled().is_some() && state.scheduled().is_none() {
            self.settings.started = SystemTime::now();
        }
        self.ended = state.is_finished().then(|| self.ended.unwrap_or_else(SystemTime::now));
        self.state = state;
    }

    pub fn is_members_only(&self) -> bool {
        self.state == State::MembersOnly || self.settings.members_only
    }

    pub fn is_on_videos_tab(&self) -> bool {
        self.settings.premiere || self.state == State::Upload
    }

    pub fn bootstrap_token(&self) -> Token {
        Token {
            channel: self.owner.channel_id.clone(),
            video: self.id.clone(),
            replay: self.state == State::Replay,
            view: View::Top,
            purpose: Purpose::Bootstrap,
            generation: self.generation,
            chain: self.chain,
        }
    }
}

pub(crate) struct ChannelState {
    pub owner: Author,
    pub tab: StreamsTab,
    pub access: Access,
    /// Oldest first.
    pub videos: Vec<String>,
}

pub(crate) struct Playlist {
    pub layout: StreamsTab,
    pub videos: Vec<String>,
}

#[derive(Default)]
pub(crate) struct World {
    pub settings: SiteSettings,
    pub videos: HashMap<String, Broadcast>,
    /// By channel id.
    pub channels: HashMap<String, ChannelState>,
    pub playlists: HashMap<String, Playlist>,
    pub rules: Vec<Rule>,
    pub gates: Vec<(Scope, watch::Sender<()>)>,
    pub traffic: Traffic,
    pub pages_served: usize,
}

impl World {
    /// Uses up one turn of the oldest rule that covers the request.
    pub fn take_fault(&mut self, request: &Request) -> Option<Fault> {
        self.rules.retain(|rule| rule.times > 0);
        let rule = self.rules.iter_mut().find(|rule| rule.scope.covers(request))?;
        rule.times -= 1;
        Some(rule.fault.clone())
    }
}

/// What the server and the handles share.
#[derive(Default)]
pub(crate) struct Shared {
    pub world: Mutex<World>,
    /// Signalled when a request arrives, is answered or ends.
    pub changed: watch::Sender<()>,
}

impl Shared {
    /// Waits until `done`, and panics if that takes too long.
    pub async fn wait(&self, what: String, done: impl Fn(&World) -> bool) {
        let mut changed = self.changed.subscribe();
        if done(&self.world.lock()) {
            return;
        }
        // Tests jump tokio's clock, so a thread keeps the real time. It ends when `_waiting` is dropped.
        let (_waiting, finished) = mpsc::channel::<()>();
        let (alarm, mut rang) = oneshot::channel::<()>();
        std::thread::spawn(move || {
            let _ = finished.recv_timeout(PATIENCE);
            drop(alarm);
        });
        while !done(&self.world.lock()) {
            tokio::select! {
                _ = changed.changed() => {}
                _ = &mut rang => panic!("the fake YouTube waited {PATIENCE:?} for {what}; {}", self.last_requests()),
            }
        }
    }

    fn last_requests(&self) -> String {
        let world = self.world.lock();
        let last = world.traffic.log.iter().rev().take(8).rev();
        format!("its last requests were {:?}", last.map(|r| (r.endpoint, &r.video, r.status)).collect::<Vec<_>>())
    }
}
