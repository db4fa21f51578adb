//! Stands in for a room's task on every node, for as long as any node wants the room.

mod holding;

use std::{collections::BTreeMap, future::pending, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

use super::{
    asks::Asks,
    held_room::HeldRoom,
    host::Host,
    note::{Answer, Ask, AskId, Held, NodeIntent, RoomNote},
};
use crate::{
    cluster::{Bid, NoteUrgency, Participant, View, Work},
    demand::RoomStatus,
    model::{Error, RoomState, VideoId},
    record::{
        places::PlaceKind,
        registry::{Inbox, Registry},
        report::Report,
        wants::Want,
    },
    store::{NodeId, StoreError},
};

/// For what raises no event: viewers who come and go, the end of a grace period, places on other nodes, and a store
/// that can be read again.
const LOOK_EVERY: Duration = Duration::from_secs(1);

struct Agent {
    host: Arc<Host>,
    /// That of this node's viewers and follows.
    registry: Arc<Registry>,
    video: VideoId,
    participant: Participant,
    changed: Arc<Notify>,
    asks: Asks,
    /// Every node's. This one's may be ahead of `written`.
    notes: BTreeMap<NodeId, RoomNote>,
    written: RoomNote,
    role: Role,
    /// The last word of a holder, which may be gone by now.
    held: Option<Held>,
    shown: Option<Report>,
    was_watched: bool,
    /// When the last viewer of any node left, if nobody has wanted the room since.
    unwanted_since: Option<Instant>,
    /// When this node last gave the room to another for want of a place.
    passed_on_at: Option<Instant>,
    /// Another node could carry on with the room, if one has a place for it.
    could_move: bool,
}

enum Role {
    Standby,
    Holder(Box<HeldRoom>),
    /// The lease goes to this successor once all is stored.
    Ending(BoxFuture<'static, ()>, Option<NodeId>),
}

pub async fn run(host: Arc<Host>, registry: Arc<Registry>, video: VideoId, Inbox { has_commands, .. }: Inbox) {
    registry.observe(video, has_commands.clone());
    let mut agent = Agent {
        participant: host.node.participant(Work::room(video)),
        host,
        registry,
        video,
        changed: has_commands,
        asks: Asks::default(),
        notes: BTreeMap::new(),
        written: RoomNote::default(),
        role: Role::Standby,
        held: None,
        shown: None,
        was_watched: false,
        unwanted_since: None,
        passed_on_at: None,
        could_move: false,
    };
    loop {
        let view = agent.participant.view();
        agent.read(&view);
        agent.hold(&view).await;
        let has_answered = agent.show(&view).await;
        agent.write();
        if has_answered {
            continue;
        }
        if agent.is_done() && agent.registry.retire_observer(video) {
            return;
        }
        agent.wait(&view).await;
    }
}

impl Agent {
    fn own(&mut self) -> &mut RoomNote {
        self.notes.entry(self.host.node.id()).or_default()
    }

    /// Takes in the other nodes' notes, and this node's commands and intent.
    fn read(&mut self, view: &View) {
        let mut own = std::mem::take(self.own());
        self.notes = view.others.iter().filter_map(|heard| Some((heard.node, heard.read()?))).collect();
        self.registry.set_viewers_elsewhere(self.video, self.notes.values().map(|note| note.viewers).sum());

        while let Some(command) = self.registry.next_command(self.video, |_| true) {
            self.asks.add(command);
        }
        own.asks = self.asks.list(self.notes.values().any(|note| note.intent.follows.contains(&Want::Video)));
        // After the commands, since a wish is registered before its command is sent.
        self.registry.with_wants(self.video, |wants| {
            own.intent = NodeIntent::of(wants);
            own.viewers = wants.viewers;
        });
        let mut answers = std::mem::take(&mut own.answers);
        *self.own() = own;
        answers.retain(|(id, _)| self.all_asks().any(|(asked, _)| asked == *id));
        self.own().answers = answers;

        if self.is_wanted() {
            self.unwanted_since = None;
        } else if self.was_watched {
            self.unwanted_since = Some(Instant::now());
        }
        self.unwanted_since.take_if(|since| since.elapsed() >= self.host.services.settings.grace);
        self.was_watched = self.notes.values().any(|note| note.intent.is_watched());
        self.find_holder();
    }

    fn find_holder(&mut self) {
        let all = self.notes.values().filter_map(|note| note.held.as_ref());
        if let Some(newest) = all.max_by_key(|held| (held.has_lease, held.fence)) {
            self.held = Some(newest.clone());
        }
    }

    fn all_asks(&self) -> impl Iterator<Item = (AskId, Ask)> {
        self.notes.iter().flat_map(|(node, note)| note.asks.iter().map(|(number, ask)| ((*node, *number), *ask)))
    }

    fn all_answers(&self) -> impl Iterator<Item = &(AskId, Result<Answer, Error>)> {
        self.notes.values().flat_map(|note| &note.answers)
    }

    fn open_asks(&self) -> Vec<(AskId, Ask)> {
        self.all_asks().filter(|(id, _)| self.all_answers().all(|(answered, _)| answered != id)).collect()
    }

    fn is_wanted(&self) -> bool {
        self.notes.values().any(|note| note.intent.is_any())
    }

    /// Whether the last holder's task had more to do.
    fn is_unfinished(&self) -> bool {
        self.held.as_ref().is_some_and(|held| held.is_running) && (self.is_wanted() || self.unwanted_since.is_some())
    }

    /// Tells this node's viewers and follows how the room is, and then answers their commands. Says whether it did.
    async fn show(&mut self, view: &View) -> bool {
        let node = self.host.node.id();
        let is_own = |(id, _): &&(AskId, _)| id.0 == node && self.asks.has(id.1);
        let answers: Vec<_> = self.all_answers().filter(is_own).cloned().collect();
        let report = self.held.as_ref().and_then(|held| held.report.clone());
        let is_news = report != self.shown || !answers.is_empty();
        let is_awaited = self.own().viewers > 0 || !answers.is_empty();

        // A status must not overtake the commits that it speaks of.
        let must_catch_up = is_news && is_awaited && !matches!(self.role, Role::Holder(_));
        if view.is_away || (must_catch_up && !self.host.catch_up().await) {
            self.show_paused();
            let has_asks = !self.asks.is_empty();
            self.asks.refuse().await;
            return has_asks && self.asks.is_empty();
        }
        if is_news && report.as_ref().is_some_and(|report| PlaceKind::of_chat(report.status.state).is_some()) {
            // Any node may be the one that dates rooms.
            self.host.services.undated.lock().insert(self.video);
        }
        self.shown = report;
        if is_news {
            self.publish(self.asks.has_follow());
        }
        for ((_, number), answer) in &answers {
            self.asks.answer(*number, answer.clone()).await;
        }
        if !answers.is_empty() {
            self.publish(self.asks.has_follow());
        }
        !answers.is_empty()
    }

    fn publish(&self, expects_more: bool) {
        if let Some(mut report) = self.shown.clone() {
            if expects_more {
                report.expect_more();
            }
            self.registry.publish(self.video, report);
        }
    }

    fn show_paused(&mut self) {
        let paused = RoomStatus { state: RoomState::Paused, error: Some(StoreError::away().into()), is_closed: false };
        if let Some(shown) = self.shown.as_mut().filter(|shown| !shown.status.is_closed && shown.status != paused) {
            shown.status = paused;
            self.publish(self.asks.has_follow());
        }
    }

    fn write(&mut self) {
        let node = self.host.node.id();
        let asks = self.open_asks();
        let bid = if asks.iter().any(|(id, ask)| *ask == Ask::Import && id.0 == node) {
            Bid::AtOnce
        } else if self.is_unfinished() || asks.iter().any(|(_, ask)| *ask != Ask::Import) {
            Bid::InTurn
        } else {
            Bid::No
        };
        self.participant.bid(bid);

        let is_superseded = self.held.as_ref().is_some_and(|held| held.has_lease);
        if matches!(self.role, Role::Standby) && (is_superseded || !self.is_of_interest()) {
            self.own().held = None;
        }
        let own = self.own().clone();
        if own != self.written {
            let urgency = if own.is_like(&self.written) { NoteUrgency::WithNextRenewal } else { NoteUrgency::Now };
            self.participant.say(Some(&own).filter(|own| **own != RoomNote::default()), urgency);
            self.written = own;
        }
    }

    fn is_of_interest(&self) -> bool {
        self.is_wanted() || self.unwanted_since.is_some() || self.all_asks().next().is_some() || !self.asks.is_empty()
    }

    fn is_done(&self) -> bool {
        let is_held = self.notes.values().any(|note| note.held.as_ref().is_some_and(|held| held.has_lease));
        matches!(self.role, Role::Standby) && !is_held && !self.is_of_interest()
    }

    async fn wait(&mut self, view: &View) {
        let has_yet_to_begin = view.lease.is_some() && matches!(self.role, Role::Standby);
        let looks_again = has_yet_to_begin
            || self.written.viewers > 0
            || self.unwanted_since.is_some()
            || !self.asks.is_empty()
            || self.could_move
            || self.lacking_place().is_some();
        let role = async {
            match &mut self.role {
                Role::Standby => pending().await,
                Role::Holder(held_room) => Some(held_room.next_answer().await),
                Role::Ending(ending, _) => {
                    ending.await;
                    None
                }
            }
        };
        let answer = tokio::select! {
            biased;
            answer = role => answer,
            () = self.participant.changed() => return,
            () = self.changed.notified() => return,
            () = sleep(LOOK_EVERY), if looks_again => return,
        };
        match answer {
            Some((id, answer)) => self.take_answer(id, answer),
            None => self.release(),
        }
    }
}
