//! What the agents of a cluster need of a registry, beyond what viewers and tasks do.

use std::sync::Arc;

use tokio::{sync::Notify, time::Instant};

use super::{Inbox, Registry};
use crate::{
    model::VideoId,
    record::places::{FOLLOWED_REPLAYS, Offer, PlaceKind, Rank},
};

impl Registry {
    /// As `send`, with no command.
    pub fn attend(&self, video: VideoId) -> Option<Inbox> {
        self.state.lock().rooms.entry(video).or_default().add_task()
    }

    pub fn observe(&self, video: VideoId, observer: Arc<Notify>) {
        self.state.lock().rooms.entry(video).or_default().observer = Some(observer);
    }

    /// As `retire`, for an agent, which is both the task and the observer.
    pub fn retire_observer(&self, video: VideoId) -> bool {
        let mut state = self.state.lock();
        let Some(entry) = state.rooms.get_mut(&video) else { return true };
        let is_retired = entry.task.take_if(|task| task.commands.is_empty()).is_some();
        entry.observer.take_if(|_| is_retired);
        state.forget_if_unused(video);
        is_retired
    }

    /// Forgets a room whose task has been stopped, and frees its place.
    pub fn evict(&self, video: VideoId) {
        self.release(video);
        let mut state = self.state.lock();
        state.rooms.remove(&video);
        state.problems.remove(&video);
    }

    pub fn has_task(&self, video: VideoId) -> bool {
        self.state.lock().rooms.get(&video).is_some_and(|entry| entry.task.is_some())
    }

    pub fn set_viewers_elsewhere(&self, video: VideoId, viewers: usize) {
        self.state.lock().rooms.entry(video).and_modify(|entry| entry.viewers_elsewhere = viewers);
    }

    /// For a room whose last viewer left while another node had it.
    pub fn begin_grace(&self, video: VideoId, since: Instant) {
        if let Some(entry) = self.state.lock().rooms.get_mut(&video) {
            entry.change_wants(|wants| wants.unwanted_since = Some(since));
        }
    }

    pub fn offer(&self, kind: PlaceKind) -> Offer {
        let state = self.state.lock();
        let holders = state.places.iter().filter(|(_, held)| **held == kind);
        let ranks: Vec<_> =
            holders.filter_map(|(video, _)| Some(state.rooms.get(video)?.wants.claimant(*video).rank)).collect();
        let free = kind.limit(self.max_rooms).saturating_sub(ranks.len());
        let obtainable = Rank::ALL.map(|rank| {
            let lower = ranks.iter().filter(|held| **held < rank).count();
            match (kind, rank) {
                (PlaceKind::Replay, Rank::Followed) => FOLLOWED_REPLAYS.saturating_sub(ranks.len() - lower),
                _ => free + lower,
            }
        });
        Offer { free, obtainable }
    }
}
