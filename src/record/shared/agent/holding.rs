//! What an agent does while its node holds the room's lease.

use std::{mem::replace, time::Duration};

use futures_util::FutureExt;
use tokio::time::Instant;

use super::{Agent, Role};
use crate::{
    cluster::{Load, View},
    model::{Error, RoomState},
    record::{
        command::being_recorded,
        places::PlaceKind,
        report::Report,
        shared::{
            held_room::HeldRoom,
            note::{Answer, Ask, AskId, Held},
        },
    },
    store::{Lease, NodeId, StoreError},
};

/// What nodes say of their places is a second old, so a room may come back. It then stays for this long.
const PASS_ON_EVERY: Duration = Duration::from_secs(10);

impl Agent {
    pub(super) async fn hold(&mut self, view: &View) {
        if matches!(&self.role, Role::Holder(held_room) if view.lease.as_ref() != Some(&held_room.lease)) {
            self.end(None);
        }
        let new_lease = view.lease.clone().filter(|_| matches!(self.role, Role::Standby));
        if let Some(lease) = new_lease
            && self.host.catch_up().await
        {
            self.begin(lease);
        }
        self.feed_task();
        if !view.is_away {
            self.consider_ending(view);
        }
        self.note_report();
    }

    fn begin(&mut self, lease: Lease) {
        let report = self.held.as_ref().and_then(|held| held.report.clone());
        let is_unfinished = self.is_unfinished();
        let was_open = report.as_ref().is_none_or(|report| !report.status.is_closed);
        let place = report.as_ref().and_then(|report| PlaceKind::of_chat(report.status.state));
        let is_followed = self.notes.values().any(|note| !note.intent.follows.is_empty());
        self.own().held = Some(Held { has_lease: true, fence: lease.fence, is_running: true, report });
        self.role = Role::Holder(Box::new(HeldRoom::begin(&self.host, self.video, lease, self.changed.clone())));
        // An import must come before the room runs again.
        self.feed_task();
        let (Role::Holder(held_room), true) = (&mut self.role, is_unfinished) else { return };
        if let Some(kind) = place {
            // Now, or a room that was not being recorded could take it first. The task finds out if there is none.
            let _ = self.host.services.registry.claim(self.video, kind);
        }
        if was_open && (self.was_watched || self.unwanted_since.is_some()) {
            held_room.resume_watching(self.unwanted_since);
        }
        if is_followed {
            held_room.resume_following();
        }
    }

    /// Gives the task every node's intent, and then their asks.
    fn feed_task(&mut self) {
        let asks = self.open_asks();
        let Role::Holder(held_room) = &mut self.role else { return };
        held_room.want(&self.notes);
        held_room.forget_asks(|id| asks.iter().any(|(asked, _)| asked == id));
        for (id, ask) in asks {
            if ask != Ask::Import || id.0 == self.host.node.id() {
                held_room.take(id, ask, || self.asks.take_file(id.1));
            }
        }
    }

    /// An answer that only says why this node cannot have the room is left to the next holder.
    pub(super) fn take_answer(&mut self, id: AskId, answer: Result<Answer, Error>) {
        let is_import = self.all_asks().any(|asked| asked == (id, Ask::Import));
        if !is_import && answer.as_ref().is_err_and(is_fenced) {
            return self.end(None);
        }
        match self.place_elsewhere().filter(|_| answer.is_err() && !is_import) {
            Some(successor) => self.end(Some(successor)),
            None => self.own().answers.push((id, answer)),
        }
    }

    fn consider_ending(&mut self, view: &View) {
        let Role::Holder(held_room) = &self.role else { return };
        let is_running = held_room.is_running();
        let is_free = !held_room.owes_answers();
        let report = held_room.report().unwrap_or_default();
        let is_import = |(id, ask): &(AskId, Ask)| *ask == Ask::Import && id.0 != self.host.node.id();
        let import = self.open_asks().into_iter().find(is_import).map(|(id, _)| id);

        if report.status.error.as_ref().is_some_and(is_fenced) {
            self.end(None);
        } else if let Some(successor) = self.place_elsewhere() {
            self.end(Some(successor));
        } else if let Some(id) = import.filter(|_| report.is_polled && self.is_wanted()) {
            let refusal = being_recorded(self.video);
            self.own().answers.push((id, Err(refusal)));
        } else if let Some(successor) = import.map(|id| id.0).or(view.move_to).filter(|_| is_free) {
            self.note_report();
            self.end(Some(successor));
        } else if !is_running && self.all_asks().next().is_none() {
            self.note_report();
            self.end(None);
        }
    }

    fn note_report(&mut self) {
        let Role::Holder(held_room) = &self.role else { return };
        // In this order: a task that has retired has made its last report.
        let is_running = held_room.is_running();
        let report = held_room.report();
        let is_steady = !held_room.owes_answers() && self.is_wanted();
        let load = report.as_ref().map_or(Load::Fixed, |report| load_of(report, is_steady, held_room.is_urgent));
        let kind =
            report.as_ref().and_then(|report| PlaceKind::of_chat(report.status.state)).unwrap_or(PlaceKind::Live);
        self.could_move = load == Load::Movable;
        // A node that is not full may still have no place for a room of this kind and rank.
        let must_stay = self.could_move && self.host.find_place(self.video, kind).is_none();
        self.participant.set_load(if must_stay { Load::Fixed } else { load });
        // The task reports beside this agent, so it may have been refused since the agent last looked.
        if report.as_ref().and_then(|report| report.status.error.as_ref()).is_some_and(is_fenced) {
            return;
        }
        if let Some(successor) = self.place_elsewhere() {
            return self.end(Some(successor));
        }
        if let Some(held) = &mut self.own().held {
            held.is_running = is_running;
            match (report, &mut held.report) {
                (None, Some(inherited)) if is_running => inherited.expect_more(),
                (None, _) => {}
                (report, noted) => *noted = report,
            }
        }
        self.find_holder();
    }

    /// The kind of place that this node has refused the room.
    pub(super) fn lacking_place(&self) -> Option<PlaceKind> {
        let Role::Holder(held_room) = &self.role else { return None };
        let report = held_room.report().filter(|_| self.is_wanted())?;
        let error = report.status.error.or(report.follow_error)?;
        PlaceKind::ALL.into_iter().find(|kind| kind.all_taken(self.host.services.settings.max_rooms) == error)
    }

    /// The caller must give the room to that node.
    fn place_elsewhere(&mut self) -> Option<NodeId> {
        let kind = self.lacking_place().filter(|_| self.passed_on_at.is_none_or(|at| at.elapsed() >= PASS_ON_EVERY))?;
        let successor = self.host.book_place(self.video, kind)?;
        self.passed_on_at = Some(Instant::now());
        Some(successor)
    }

    fn end(&mut self, successor: Option<NodeId>) {
        self.could_move = false;
        self.role = match replace(&mut self.role, Role::Standby) {
            Role::Holder(held_room) => Role::Ending(held_room.end().boxed(), successor),
            other => other,
        };
    }

    pub(super) fn release(&mut self) {
        let Role::Ending(_, successor) = replace(&mut self.role, Role::Standby) else { return };
        if let Some(held) = &mut self.own().held {
            held.has_lease = false;
        }
        self.find_holder();
        // The note first, or another node could take the room over and not know how it stands.
        self.write();
        self.participant.release(successor);
        self.participant.set_load(Load::Fixed);
    }
}

fn is_fenced(error: &Error) -> bool {
    *error == StoreError::Fenced.into()
}

/// On another node a repair would begin again from the start, and an urgent lookup would wait in turn.
fn load_of(report: &Report, is_steady: bool, is_urgent: bool) -> Load {
    match report.status.state {
        RoomState::Idle | RoomState::Ended => Load::Resting,
        RoomState::Live | RoomState::Upcoming | RoomState::Retrying if is_steady => Load::Movable,
        RoomState::Connecting if is_steady && !is_urgent && !report.is_polled => Load::Pending,
        _ => Load::Fixed,
    }
}
