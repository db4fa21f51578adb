//! A test's handle on one video.

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::action::{Action, Said};
use crate::control::Control;
use crate::settings::{State, VideoSettings};
use crate::world::{Broadcast, Shared};

/// A video of the fake. Faults, counts and most waits come from [`Control`].
#[derive(Clone)]
pub struct Video {
    control: Control,
    id: String,
}

impl Deref for Video {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl Video {
    pub(crate) fn new(shared: Arc<Shared>, id: &str) -> Self {
        Self { control: Control { shared, video: Some(id.into()) }, id: id.into() }
    }

    fn with<T>(&self, visit: impl FnOnce(&mut Broadcast) -> T) -> T {
        visit(self.shared.world.lock().videos.get_mut(&self.id).expect("a video is never forgotten"))
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn channel_id(&self) -> String {
        self.with(|video| video.owner.channel_id.clone())
    }

    /// Posts a plain message and returns its id.
    pub fn say(&self, text: &str) -> String {
        self.post(Action::text(text))
    }

    /// Posts an action and returns its id. This works in every state, so a replay can be filled directly.
    pub fn post(&self, action: Action) -> String {
        self.with(|video| video.chat.post(&action, &video.owner, video.settings.keep));
        action.id().into()
    }

    /// Posts the actions with no poll between them, and returns their ids.
    pub fn post_all(&self, actions: impl IntoIterator<Item = Action>) -> Vec<String> {
        let actions: Vec<Action> = actions.into_iter().collect();
        self.with(|video| actions.iter().for_each(|action| video.chat.post(action, &video.owner, video.settings.keep)));
        actions.iter().map(|action| action.id().into()).collect()
    }

    /// Every action that was posted and is still kept, in order.
    pub fn said(&self) -> Vec<Said> {
        self.with(|video| video.chat.said.iter().cloned().collect())
    }

    /// The ids of the lines in the chat, spam included; see [`Said::is_item`].
    pub fn ids(&self) -> Vec<String> {
        self.said().into_iter().filter(|said| said.is_item).map(|said| said.id).collect()
    }

    /// The texts of the same lines.
    pub fn texts(&self) -> Vec<String> {
        self.said().into_iter().filter(|said| said.is_item).map(|said| said.text).collect()
    }

    pub fn set(&self, change: impl FnOnce(&mut VideoSettings)) {
        self.with(|video| change(&mut video.settings));
    }

    pub fn set_state(&self, state: State) {
        self.with(|video| video.set_state(state));
    }

    /// Ends the stream, with its replay ready at once.
    pub fn finish(&self) {
        self.set_state(State::Replay);
    }

    /// The same, for a stream that ended this long ago.
    pub fn finish_ago(&self, ago: Duration) {
        self.finish();
        self.with(|video| video.ended = Some(SystemTime::now() - ago));
    }

    /// Makes every token issued so far give 400.
    pub fn expire_tokens(&self) {
        self.with(|video| video.generation += 1);
    }

    /// Makes every polling token issued so far, and every token that descends from one, give an answer with no actions
    /// and a normal continuation, for ever. A reload or bootstrap token starts a chain that works.
    pub fn deafen_tokens(&self) {
        self.with(|video| video.chain += 1);
    }

    /// Waits until a live answer has reached the last action posted so far. The client may not have read it yet.
    pub async fn wait_fetched(&self) {
        self.wait_for_end("fetched", |video| video.fetched).await;
    }

    /// Waits until a client has polled from beyond the last action posted so far, which shows that it read the answer.
    pub async fn wait_acknowledged(&self) {
        self.wait_for_end("acknowledged", |video| video.acknowledged).await;
    }

    /// Waits until the replay's last page has been served `times` times since the start.
    pub async fn wait_replay_read(&self, times: u64) {
        let what = format!("the replay of {} to be read to its end {times} times", self.id);
        self.shared.wait(what, |world| world.videos[&self.id].replay_ends >= times).await;
    }

    async fn wait_for_end(&self, verb: &str, reached: fn(&Broadcast) -> u64) {
        let end = self.with(|video| video.chat.end);
        let what = format!("everything said in {} to be {verb}", self.id);
        self.shared.wait(what, |world| reached(&world.videos[&self.id]) >= end).await;
    }
}
