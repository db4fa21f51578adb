//! Which of its own work a node offers to another.

use std::{collections::BTreeSet, time::Duration};

use tokio::time::Instant;

use super::{RENEW_EVERY, RETRY_EVERY, State};
use crate::{
    cluster::{
        balance::{Candidate, has_surplus, least_loaded_other, rebalance_target, transfer},
        notes::Load,
        work::{ROOM, Work},
    },
    store::NodeId,
};

/// Lookups come and go, and are no reason to move a chat.
const UNEVEN_FOR: Duration = Duration::from_secs(5);

impl State {
    /// Once a second, asks for work to be moved, and gives that work.
    pub(super) fn ask_to_move(&mut self, now: Instant) -> Vec<Work> {
        if self.is_withdrawn || self.moves_considered_at.is_some_and(|at| now - at < RENEW_EVERY - RETRY_EVERY) {
            return Vec::new();
        }
        self.moves_considered_at = Some(now);
        let is_settled = self.is_settled(now);
        let moves_for_block = is_settled && self.block.take_move(now);

        let kinds: BTreeSet<String> = self.held.iter().map(|work| work.kind().into()).collect();
        self.uneven_since.retain(|kind, _| kinds.contains(kind));
        let mut moves = Vec::new();
        for kind in kinds {
            let mut candidates = self.candidates_after_moves(&kind);
            if !self.block.lasts(now) {
                moves.extend(self.spread_pending(&kind, &mut candidates));
            }
            let successor = match moves_for_block {
                true => least_loaded_other(&candidates, self.node).map(|least_loaded_other| least_loaded_other.node),
                false => self.lasting_rebalance_target(&kind, &candidates, now).filter(|_| is_settled),
            };
            moves.extend(self.staying(&kind, Load::Movable).next().cloned().zip(successor));
        }
        for (work, successor) in &moves {
            self.parts.entry(work.clone()).and_modify(|part| part.move_to = Some(*successor));
        }
        moves.into_iter().map(|(work, _)| work).collect()
    }

    /// Work that is on its way counts for the node that it goes to.
    fn candidates_after_moves(&self, kind: &str) -> Vec<Candidate> {
        let mut candidates = self.candidates(kind);
        let works = self.held.iter().chain(self.wanted.keys()).filter(|work| work.kind() == kind);
        for part in works.filter_map(|work| self.parts.get(work)) {
            if let Some(successor) = part.move_to.or(part.successor) {
                transfer(&mut candidates, part.move_to.map(|_| self.node), successor);
            }
        }
        candidates
    }

    /// Held work with this load that is not yet asked to move.
    fn staying(&self, kind: &str, load: Load) -> impl DoubleEndedIterator<Item = &Work> {
        self.held.iter().filter(move |work| {
            work.kind() == kind && self.parts.get(*work).is_some_and(|part| part.load == load && part.move_to.is_none())
        })
    }

    /// The first node to start claims all work, and its budget alone would then have to begin all of it.
    fn spread_pending(&self, kind: &str, candidates: &mut [Candidate]) -> Vec<(Work, NodeId)> {
        let give_away = |work: &Work| {
            let successor =
                rebalance_target(candidates, self.node).filter(|_| has_surplus(candidates, self.node))?.node;
            transfer(candidates, Some(self.node), successor);
            Some((work.clone(), successor))
        };
        // The last to be claimed is likely to wait longest.
        self.staying(kind, Load::Pending).rev().map_while(give_away).collect()
    }

    fn lasting_rebalance_target(&mut self, kind: &str, candidates: &[Candidate], now: Instant) -> Option<NodeId> {
        // A chat that is being recorded must not go where its place may be taken.
        let has_place = |other: &&Candidate| kind != ROOM || other.load < other.capacity;
        let Some(rebalance_target) =
            rebalance_target(candidates, self.node).filter(has_place).filter(|_| !self.block.lasts(now))
        else {
            self.uneven_since.remove(kind);
            return None;
        };
        let since = *self.uneven_since.entry(kind.into()).or_insert(now);
        (now - since >= UNEVEN_FOR).then_some(rebalance_target.node)
    }
}
