//! Whether one video is read with the owner's cookies. All visits to the video share this.

use parking_lot::Mutex;

pub struct SignIn {
    is_allowed: Box<dyn Fn() -> bool + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By the last lookup, if there has been one.
    is_members_only: Option<bool>,
    was_withheld: bool,
    has_read_chat: bool,
}

impl SignIn {
    /// `is_allowed` says whether anybody who wants the video just now may have the cookies used for them.
    pub fn new(is_allowed: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { is_allowed: Box::new(is_allowed), state: Mutex::default() }
    }

    pub fn never() -> Self {
        Self::new(|| false)
    }

    /// For a room that was read with cookies before, whose saved token is sent before any lookup.
    pub fn assume_members_only(&self) {
        self.state.lock().is_members_only.get_or_insert(true);
    }

    /// Whether any of its chat has been read with cookies. All that is stored from then on is private.
    pub fn has_read_chat(&self) -> bool {
        self.state.lock().has_read_chat
    }

    /// Whether the last lookup went without cookies for want of someone who may use them, and there now is one.
    pub fn would_help_now(&self) -> bool {
        let was_withheld = self.state.lock().was_withheld;
        was_withheld && (self.is_allowed)()
    }

    /// For a room that has been deleted.
    pub fn reset(&self) {
        *self.state.lock() = State::default();
    }

    /// Takes what an anonymous lookup has found, and says whether to ask again with cookies.
    pub(super) fn looked_up(&self, is_members_only: bool) -> bool {
        self.state.lock().is_members_only = Some(is_members_only);
        let is_on = self.is_on();
        self.state.lock().was_withheld = is_members_only && !is_on;
        is_on
    }

    /// A room that has been read with cookies is private, so what keeps it open then is the owner's grace period.
    pub(super) fn is_on(&self) -> bool {
        let is_allowed = (self.is_allowed)();
        let state = self.state.lock();
        state.is_members_only == Some(true) && (is_allowed || state.has_read_chat)
    }

    pub(super) fn note_chat_read(&self) {
        self.state.lock().has_read_chat = true;
    }
}
