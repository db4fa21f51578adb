//! Which free work a node claims.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use super::{Bid, RETRY_EVERY, State};
use crate::{
    cluster::{
        balance::{Candidate, assign},
        notes::{Load, Stage},
        work::{ROOM, Work},
    },
    store::NodeId,
};

/// After this, free work is anybody's: the node whose turn it is may be dead, or not know of the work.
const TURN: Duration = Duration::from_secs(1);

impl State {
    /// The nodes that take work, and how much of this kind each has.
    pub(super) fn candidates(&self, kind: &str) -> Vec<Candidate> {
        let mut loads = BTreeMap::<NodeId, u32>::new();
        let counts = |load: Option<Load>| u32::from(load.is_some_and(|load| load != Load::Resting));
        for peer_note in self.others.notes.iter().filter(|(work, _)| work.kind() == kind).flat_map(|(_, notes)| notes) {
            *loads.entry(peer_note.node).or_default() += counts(peer_note.note.held);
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
                is_full: kind == ROOM && profile.is_full,
            })
            .collect()
    }

    /// Every node deals the free work out in the same order, and claims its own share.
    pub(super) fn claims(&mut self, now: Instant) -> Vec<Work> {
        let takes_work = self.profile.stage == Stage::Ready && !self.is_withdrawn;
        for (work, wanted) in &mut self.wanted {
            let is_free = takes_work && !self.others.is_held(work);
            wanted.free_since = is_free.then(|| wanted.free_since.unwrap_or(now));
        }
        let mut candidates = BTreeMap::new();
        let mut claims = Vec::new();
        for (work, wanted) in &self.wanted {
            let (Some(free_since), Some(part)) = (wanted.free_since, self.parts.get(work)) else { continue };
            let successor =
                self.others.about(work).iter().find_map(|peer_note| peer_note.note.successor).or(part.successor);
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
}
