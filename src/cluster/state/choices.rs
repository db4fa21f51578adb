//! Which free work a node claims, and which of its own it offers to another.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::Instant;

use super::{Bid, RENEW_EVERY, RETRY_EVERY, State};
use crate::{
    cluster::{
        Work,
        balance::{Candidate, assign, refuge, relief},
        notes::{Load, Stage},
    },
    store::NodeId,
};

/// After this, free work is anybody's: the node whose turn it is may be dead, or not know of the work.
const TURN: Duration = Duration::from_secs(1);
/// Lookups come and go, and are no reason to move a chat.
const UNEVEN_FOR: Duration = Duration::from_secs(5);
/// All of a blocked node's rooms at once would be a burst that could get the next node blocked.
const BLOCKED_MOVE_EVERY: Duration = Duration::from_secs(5);
/// A node that has given its rooms away asks YouTube nothing, and so cannot tell whether it is still blocked.
const AVOIDED_FOR: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub struct Moves {
    considered_at: Option<Instant>,
    /// By kind.
    uneven_since: BTreeMap<String, Instant>,
    blocked_at: Option<Instant>,
    /// Or when the block began.
    fled_at: Option<Instant>,
}

impl Moves {
    pub fn is_avoided(&self, now: Instant) -> bool {
        self.blocked_at.is_some_and(|at| now - at < AVOIDED_FOR)
    }

    fn is_blocked(&self, now: Instant) -> bool {
        self.blocked_at.is_some_and(|at| now - at <= 2 * RENEW_EVERY)
    }
}

impl State {
    /// YouTube blocks or throttles this node just now.
    pub fn note_blocked(&mut self, now: Instant) {
        if !self.moves.is_blocked(now) {
            self.moves.fled_at = Some(now);
        }
        self.moves.blocked_at = Some(now);
    }

    fn candidates(&self, kind: &str) -> Vec<Candidate> {
        let mut loads = BTreeMap::<NodeId, u32>::new();
        let counts = |load: Option<Load>| u32::from(load.is_some_and(|load| load != Load::Resting));
        for heard in self.others.notes.iter().filter(|(work, _)| work.kind() == kind).flat_map(|(_, notes)| notes) {
            *loads.entry(heard.node).or_default() += counts(heard.note.held);
        }
        for work in self.held.iter().filter(|work| work.kind() == kind) {
            *loads.entry(self.node).or_default() += counts(self.parts.get(work).map(|part| part.load));
        }
        let profiles = self.others.profiles.iter().chain([(&self.node, &self.profile)]);
        let ready = profiles.filter(|(_, profile)| profile.stage == Stage::Ready);
        ready
            .map(|(node, profile)| Candidate {
                node: *node,
                load: loads.get(node).copied().unwrap_or(0),
                capacity: profile.capacity,
                is_avoided: profile.is_avoided,
            })
            .collect()
    }

    /// Every node deals the free work out in the same order, and claims its own share.
    pub(super) fn claims(&mut self, now: Instant) -> Vec<Work> {
        for (work, wanted) in &mut self.wanted {
            let is_free = self.profile.stage == Stage::Ready && !self.others.is_held(work);
            wanted.free_since = is_free.then(|| wanted.free_since.unwrap_or(now));
        }
        let mut candidates = BTreeMap::new();
        let mut claims = Vec::new();
        for (work, wanted) in &self.wanted {
            let (Some(free_since), Some(part)) = (wanted.free_since, self.parts.get(work)) else { continue };
            let successor = self.others.about(work).iter().find_map(|heard| heard.note.successor).or(part.successor);
            let candidates = candidates.entry(work.kind()).or_insert_with(|| self.candidates(work.kind()));
            let is_own_turn = assign(candidates, successor) == Some(self.node);
            let may_claim = is_own_turn || part.bid() == Bid::AtOnce || now - free_since >= TURN;
            if may_claim && !self.releases.contains(work) && wanted.claimed_at.is_none_or(|at| now - at >= RETRY_EVERY)
            {
                claims.push(work.clone());
            }
        }
        claims
    }

    /// Asks for at most one piece of each kind a second to be moved, and gives those.
    pub(super) fn ask_to_move(&mut self, now: Instant) -> Vec<Work> {
        if !self.is_settled(now) || self.moves.considered_at.is_some_and(|at| now - at < RENEW_EVERY - RETRY_EVERY) {
            return Vec::new();
        }
        self.moves.considered_at = Some(now);
        let flees = self.moves.is_blocked(now) && self.moves.fled_at.is_none_or(|at| now - at >= BLOCKED_MOVE_EVERY);
        if flees {
            self.moves.fled_at = Some(now);
        }

        let kinds: BTreeSet<String> = self.held.iter().map(|work| work.kind().into()).collect();
        self.moves.uneven_since.retain(|kind, _| kinds.contains(kind));
        let mut asked = Vec::new();
        for kind in kinds {
            let candidates = self.candidates(&kind);
            let successor = match flees {
                true => refuge(&candidates, self.node).map(|refuge| refuge.node),
                false => self.lasting_relief(&kind, &candidates, now),
            };
            let is_movable = |work: &&Work| {
                let part = self.parts.get(*work);
                work.kind() == kind && part.is_some_and(|part| part.load == Load::Movable && part.move_to.is_none())
            };
            if let Some(work) = successor.and(self.held.iter().find(is_movable).cloned()) {
                self.parts.entry(work.clone()).and_modify(|part| part.move_to = successor);
                asked.push(work);
            }
        }
        asked
    }

    fn lasting_relief(&mut self, kind: &str, candidates: &[Candidate], now: Instant) -> Option<NodeId> {
        let Some(relief) = relief(candidates, self.node).filter(|_| !self.moves.is_blocked(now)) else {
            self.moves.uneven_since.remove(kind);
            return None;
        };
        let since = *self.moves.uneven_since.entry(kind.into()).or_insert(now);
        (now - since >= UNEVEN_FOR).then_some(relief)
    }
}
