//! Which node should get a piece of work. Nodes that know the same come to the same answer.

use std::cmp::Ordering;

use crate::store::NodeId;

/// A node that takes work, and how much of one kind it has.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub node: NodeId,
    pub load: u32,
    pub capacity: u32,
    pub is_avoided: bool,
    pub is_full: bool,
}

impl Candidate {
    /// Compares how full each would be, with this much more.
    fn fullness(&self, more: i64, other: &Self, others_more: i64) -> Ordering {
        let own = (i64::from(self.load) + more) * i64::from(other.capacity);
        own.cmp(&((i64::from(other.load) + others_more) * i64::from(self.capacity)))
    }

    fn preference(&self, other: &Self) -> Ordering {
        self.is_avoided.cmp(&other.is_avoided).then(self.fullness(1, other, 1)).then(self.node.cmp(&other.node))
    }
}

/// Gives one more piece to `successor` if that is a candidate, or else to the least loaded.
pub fn assign(candidates: &mut [Candidate], successor: Option<NodeId>) -> Option<NodeId> {
    let is_other = |candidate: &Candidate| Some(candidate.node) != successor;
    let chosen = candidates.iter_mut().min_by(|a, b| is_other(a).cmp(&is_other(b)).then(a.preference(b)))?;
    chosen.load += 1;
    Some(chosen.node)
}

/// The least loaded of the others that have a place, and that YouTube does not refuse.
pub fn least_loaded_other(candidates: &[Candidate], from: NodeId) -> Option<&Candidate> {
    candidates
        .iter()
        .filter(|other| other.node != from && !other.is_avoided && !other.is_full)
        .min_by(|a, b| a.preference(b))
}

/// The node to which `from` should give one piece, so that the two are more even.
pub fn rebalance_target(candidates: &[Candidate], from: NodeId) -> Option<&Candidate> {
    let own = candidates.iter().find(|candidate| candidate.node == from)?;
    least_loaded_other(candidates, from).filter(|other| other.fullness(1, own, -1).is_le())
}

/// Whether it has more than its share. Nodes that each gave until they were even with a third would overload that one.
pub fn has_surplus(candidates: &[Candidate], node: NodeId) -> bool {
    let all_load: u64 = candidates.iter().map(|candidate| u64::from(candidate.load)).sum();
    let all_capacity: u64 = candidates.iter().map(|candidate| u64::from(candidate.capacity)).sum();
    let own = candidates.iter().find(|candidate| candidate.node == node);
    own.is_some_and(|own| u64::from(own.load) * all_capacity > all_load * u64::from(own.capacity))
}

/// Counts one piece for `to`, and no longer for `from`.
pub fn transfer(candidates: &mut [Candidate], from: Option<NodeId>, to: NodeId) {
    for candidate in candidates {
        candidate.load += u32::from(candidate.node == to);
        candidate.load = candidate.load.saturating_sub(u32::from(Some(candidate.node) == from));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each has its load and its capacity.
    fn nodes<const N: usize>(nodes: [(u32, u32); N]) -> [Candidate; N] {
        std::array::from_fn(|index| {
            let (load, capacity) = nodes[index];
            Candidate { node: index as NodeId, load, capacity, is_avoided: false, is_full: false }
        })
    }

    #[test]
    fn work_goes_by_capacity_and_to_an_avoided_node_only_if_there_is_no_other() {
        let mut candidates = nodes([(0, 50), (9, 50), (0, 100), (0, 500)]);
        candidates[3].is_avoided = true;
        (0..31).for_each(|_| assert!(assign(&mut candidates, Some(99)).is_some()));
        assert_eq!(candidates.map(|candidate| candidate.load), [10, 10, 20, 0]);
        assert_eq!(assign(&mut candidates, Some(3)), Some(3));
        assert_eq!(assign(&mut candidates[3..], None), Some(3));
    }

    #[test]
    fn work_moves_only_if_it_would_not_move_back() {
        let rebalance_target =
            |candidates: &[Candidate], from| rebalance_target(candidates, from).map(|other| other.node);
        assert_eq!(rebalance_target(&nodes([(5, 50), (4, 50)]), 0), None);
        assert_eq!(rebalance_target(&nodes([(5, 50), (4, 50), (3, 50)]), 0), Some(2));
        assert_eq!(rebalance_target(&nodes([(20, 100), (9, 50)]), 0), None);
        assert_eq!(rebalance_target(&nodes([(1, 50), (0, 500)]), 0), None);
    }
}
