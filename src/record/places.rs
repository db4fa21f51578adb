//! Who gets a place for a chat when all are taken.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    demand::ClientId,
    model::{Error, ErrorCode, RoomState, VideoId},
};

/// Watched, they cost a poll every few seconds each. Silent and unwatched, they cost less than a seventh of the default
/// budget together.
const WAITING_ROOMS: usize = 25;
/// They share one part of the budget, so more at once would only make each slower.
const REPLAYS: usize = 8;
/// A backlog of follows can take days, and must leave some for viewers.
pub const FOLLOWED_REPLAYS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaceKind {
    Live,
    Waiting,
    Replay,
}

impl PlaceKind {
    pub const ALL: [Self; 3] = [Self::Live, Self::Waiting, Self::Replay];

    /// The place that a live chat or a waiting room in this state has.
    pub fn of_chat(state: RoomState) -> Option<Self> {
        match state {
            RoomState::Live => Some(Self::Live),
            RoomState::Upcoming => Some(Self::Waiting),
            _ => None,
        }
    }

    pub fn limit(self, max_rooms: usize) -> usize {
        match self {
            Self::Live => max_rooms,
            Self::Waiting => WAITING_ROOMS,
            Self::Replay => REPLAYS,
        }
    }

    pub fn all_taken(self, max_rooms: usize) -> Error {
        let limit = self.limit(max_rooms);
        let message = match self {
            Self::Live => format!("The server already reads {limit} live chats, which is its --max-rooms."),
            Self::Waiting => format!("The server already reads {limit} waiting rooms, which is as many as it can."),
            Self::Replay => "The server already reads as many replays as it can at once.".into(),
        };
        Error::new(ErrorCode::ServerBusy, message).retry_after(Duration::from_secs(10))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// It only waits out its grace period.
    Unwanted,
    Watched,
    WatchedByOwner,
    Followed,
}

/// The places of one kind that a node has for other nodes' rooms.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub free: usize,
    /// By rank: those that are free, or held by a lower one.
    pub obtainable: [usize; Rank::ALL.len()],
}

impl Rank {
    pub const ALL: [Self; 4] = [Self::Unwanted, Self::Watched, Self::WatchedByOwner, Self::Followed];
}

/// Who wants a room.
#[derive(Clone, Debug)]
pub struct Claimant {
    pub video: VideoId,
    pub rank: Rank,
    /// The viewers to whom it owes its rank.
    pub clients: Vec<ClientId>,
}

/// The holder that must give way to `new`, if any must.
///
/// A higher rank always wins. Within one, the client who holds most gives way to one who holds at least two fewer. A
/// room that several watch counts as that of the one who holds least.
pub fn displaced(holders: &[Claimant], new: &Claimant) -> Option<VideoId> {
    let rank = holders.iter().map(|holder| holder.rank).min().filter(|lowest| *lowest <= new.rank)?;
    let lowest = || holders.iter().filter(|holder| holder.rank == rank);
    let mut held = HashMap::<ClientId, usize>::new();
    for client in lowest().flat_map(|holder| &holder.clients) {
        *held.entry(*client).or_default() += 1;
    }
    let share = |room: &Claimant| room.clients.iter().map(|client| held.get(client).copied().unwrap_or(0)).min();
    let loser = lowest().max_by_key(|holder| (share(holder), Reverse(holder.clients.len())))?;
    let is_unfair = share(loser).zip(share(new)).is_some_and(|(most, own)| most >= own + 2);
    (rank < new.rank || is_unfair).then_some(loser.video)
}

#[cfg(test)]
mod tests {
    use super::{Rank::*, *};

    /// A room's rank and its clients.
    type Room<'a> = (Rank, &'a [u64]);

    fn loser(holders: &[Room], new: Room) -> Option<usize> {
        let video = |index: usize| VideoId::exact(format!("video{index:06}")).unwrap();
        let claimant = |(index, (rank, clients)): (usize, Room)| Claimant {
            video: video(index),
            rank,
            clients: clients.iter().copied().map(ClientId).collect(),
        };
        let claimants: Vec<_> = holders.iter().copied().enumerate().map(claimant).collect();
        let lost = displaced(&claimants, &claimant((99, new)))?;
        (0..holders.len()).find(|index| video(*index) == lost)
    }

    #[test]
    fn the_lowest_rank_gives_way_and_a_follow_never_does() {
        let holders: [Room; 4] = [(Followed, &[]), (WatchedByOwner, &[1]), (Watched, &[2]), (Unwanted, &[])];
        assert_eq!(loser(&holders, (Watched, &[3])), Some(3));
        assert_eq!(loser(&holders[..3], (Watched, &[3])), None);
        assert_eq!(loser(&holders[..3], (WatchedByOwner, &[1])), Some(2));
        assert_eq!(loser(&holders[..2], (Followed, &[])), Some(1));
        assert_eq!(loser(&holders[..1], (Followed, &[])), None);
    }

    #[test]
    fn the_client_who_holds_most_gives_way_to_one_who_holds_two_fewer() {
        let holders: [Room; 4] = [(Watched, &[1, 2]), (Watched, &[1]), (Watched, &[1, 3]), (Watched, &[2])];
        assert_eq!(loser(&holders, (Watched, &[4])), Some(1));
        assert_eq!(loser(&holders, (Watched, &[3])), Some(1));
        assert_eq!(loser(&holders, (Watched, &[2])), None);
        assert_eq!(loser(&holders, (WatchedByOwner, &[5])), Some(1));
    }
}
