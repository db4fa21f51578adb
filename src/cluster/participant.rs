//! A task's part in one piece of work: it bids for the lease, reads the other nodes' notes, and writes its own.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::watch;

use super::{Bid, Load, Node, NoteUrgency, View, Work, notes::Json, state::State};
use crate::store::NodeId;

/// A node's participants in the same work share one lease and one note, which go with the last of them.
pub struct Participant {
    node: Arc<Node>,
    work: Work,
    number: u64,
    changes: watch::Receiver<()>,
}

impl Node {
    pub fn participant(self: &Arc<Self>, work: Work) -> Participant {
        let mut inner = self.inner.lock();
        inner.participants_made += 1;
        let number = inner.participants_made;
        inner.state.bid(&work, number, Some(Bid::No));
        let changes = inner.watchers.entry(work.clone()).or_default().subscribe();
        Participant { node: self.clone(), work, number, changes }
    }

    /// Waits for the lease, and holds it for as long as the participant lives. Gives `None` while the database is away.
    pub async fn lock(self: &Arc<Self>, work: Work) -> Option<Participant> {
        let mut participant = self.participant(work);
        participant.bid(Bid::AtOnce);
        self.unless_away(participant.wait_for(|view| view.lease.is_some())).await?;
        Some(participant)
    }
}

impl Participant {
    pub fn view(&mut self) -> View {
        let inner = self.node.inner.lock();
        self.changes.mark_unchanged();
        inner.state.view(&self.work)
    }

    /// Waits until the view may differ from the last one.
    pub async fn changed(&mut self) {
        // The sender lives as long as any participant.
        let _ = self.changes.changed().await;
    }

    pub async fn wait_for(&mut self, is_awaited: impl Fn(&View) -> bool) -> View {
        loop {
            let view = self.view();
            if is_awaited(&view) {
                return view;
            }
            self.changed().await;
        }
    }

    /// A lease that is held stays so, whatever the bid.
    pub fn bid(&self, bid: Bid) {
        self.change(|state, work| state.bid(work, self.number, Some(bid)));
    }

    pub fn say(&self, body: Option<&impl Serialize>, urgency: NoteUrgency) {
        let body = body.map(Json::of);
        self.change(|state, work| state.say(work, body, urgency));
    }

    pub fn set_load(&self, load: Load) {
        self.change(|state, work| state.set_load(work, load));
    }

    /// `successor` then has the first turn to claim it.
    pub fn release(&self, successor: Option<NodeId>) {
        self.change(|state, work| state.release(work, successor));
    }

    fn change(&self, change: impl FnOnce(&mut State, &Work)) {
        let state = &mut self.node.inner.lock().state;
        change(state, &self.work);
        if state.may_be_due_sooner() {
            self.node.wake.notify_one();
        }
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        let mut inner = self.node.inner.lock();
        inner.state.bid(&self.work, self.number, None);
        let has_news = self.changes.has_changed().unwrap_or(false);
        // Under the lock, so that of two participants that go together, the second knows that it is the last.
        self.changes = watch::channel(()).1;
        if inner.watchers.get(&self.work).is_some_and(watch::Sender::is_closed) {
            inner.watchers.remove(&self.work);
            inner.notify(has_news.then(|| self.work.clone()).into_iter().collect());
        }
        if inner.state.may_be_due_sooner() {
            self.node.wake.notify_one();
        }
    }
}
