//! Decides whose request goes next. It has no clock and does no I/O.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use super::lane::{Lane, Party, Position};

/// Lookups, channel checks and replay pages keep one slot in this many.
const RESERVED_SLOT: u32 = 5;
/// While the owner waits for anything, other clients get one slot in this many for those three.
const OTHERS_SLOT: u32 = 5;
/// A chat that has been overdue this long gets a slot whatever its tier, though only one in `STARVED_SLOT`.
const STARVED_AFTER: Duration = Duration::from_secs(20);
const STARVED_SLOT: u32 = 10;
/// Chats give way to an urgent lookup only while they have this much to spare.
const SPARE: Duration = Duration::from_millis(500);

/// Who goes first when not all chats can be kept whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    OwnersLive,
    Live,
    /// A waiting room, whose backlog usually makes up for a late poll.
    Waiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Lookup,
    ChannelCheck,
    ReplayPage,
}

/// What a request is for.
#[derive(Clone, Copy, Debug)]
pub enum Claim {
    /// It would like to go at `ready`, and loses messages after `deadline`. If that is only a guess, it gives way to
    /// lookups for `slack` longer.
    Poll { tier: Tier, ready: Instant, deadline: Instant, slack: Duration },
    /// Someone waits for an urgent one, or a chat does.
    Other { kind: Kind, party: Party, is_urgent: bool },
}

#[derive(Clone, Copy, Debug)]
pub enum Key {
    Poll { tier: Tier, ready: Instant, slack: Duration, order: (Instant, u64) },
    Other(Kind, Position),
}

struct Poll<T> {
    tier: Tier,
    ready: Instant,
    slack: Duration,
    waiter: T,
}

pub struct Queue<T> {
    /// Earliest deadline first.
    polls: BTreeMap<(Instant, u64), Poll<T>>,
    lanes: [Lane<T>; 3],
    next_lane: usize,
    since_reserved: u32,
    since_starved: u32,
    since_others: u32,
    numbered: u64,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        let lanes = Default::default();
        Self {
            polls: BTreeMap::new(),
            lanes,
            next_lane: 0,
            since_reserved: 0,
            since_starved: 0,
            since_others: 0,
            numbered: 0,
        }
    }
}

impl<T> Queue<T> {
    pub fn key(&mut self, claim: Claim) -> Key {
        self.numbered += 1;
        match claim {
            Claim::Poll { tier, ready, deadline, slack } => {
                Key::Poll { tier, ready, slack, order: (deadline, self.numbered) }
            }
            Claim::Other { kind, party, is_urgent } => {
                Key::Other(kind, self.lanes[kind as usize].position(party, is_urgent, self.numbered))
            }
        }
    }

    pub fn insert(&mut self, key: Key, waiter: T) {
        match key {
            Key::Poll { tier, ready, slack, order } => {
                drop(self.polls.insert(order, Poll { tier, ready, slack, waiter }))
            }
            Key::Other(kind, position) => drop(self.lanes[kind as usize].queue_of(position).insert(position, waiter)),
        }
    }

    pub fn remove(&mut self, key: Key) -> Option<T> {
        match key {
            Key::Poll { order, .. } => self.polls.remove(&order).map(|poll| poll.waiter),
            Key::Other(kind, position) => self.lanes[kind as usize].queue_of(position).remove(&position),
        }
    }

    pub fn next_ready(&self) -> Option<Instant> {
        self.polls.values().map(|poll| poll.ready).min()
    }

    /// Whose slot this is, when slots come `spacing` apart.
    pub fn pop(&mut self, now: Instant, spacing: Duration, only_polls: bool) -> Option<T> {
        let (waiter, is_others) = self.choose(now, spacing, only_polls)?;
        self.since_others = if is_others { 0 } else { self.since_others.saturating_add(1) };
        Some(waiter)
    }

    /// Also says whether it is another client's request from a lane.
    fn choose(&mut self, now: Instant, spacing: Duration, only_polls: bool) -> Option<(T, bool)> {
        if !only_polls
            && self.since_reserved >= RESERVED_SLOT - 1
            && let Some(chosen) = self.pop_lanes_in_turn(false)
        {
            return Some(chosen);
        }
        let only_owners = self.since_others < OTHERS_SLOT - 1 && self.is_owner_waiting(now);
        let (poll, is_needed) = self.choose_poll(now, spacing);
        let may_look_up = !is_needed && !only_polls;
        let lookup = may_look_up.then(|| self.lanes[Kind::Lookup as usize].pop(true, only_owners)).flatten();
        let Some(chosen) = lookup.or_else(|| Some((self.take_poll(poll?, now)?, false))) else {
            return if only_polls { None } else { self.pop_lanes_in_turn(only_owners) };
        };
        self.since_reserved = self.since_reserved.saturating_add(1);
        Some(chosen)
    }

    fn is_owner_waiting(&self, now: Instant) -> bool {
        self.lanes.iter().any(Lane::has_owners)
            || self.polls.values().any(|poll| poll.tier == Tier::OwnersLive && poll.ready <= now)
    }

    fn pop_lanes_in_turn(&mut self, only_owners: bool) -> Option<(T, bool)> {
        let count = self.lanes.len();
        let mut lanes = (0..count).map(|step| (self.next_lane + step) % count);
        let (lane, chosen) = lanes.find_map(|lane| Some((lane, self.lanes[lane].pop(false, only_owners)?)))?;
        self.next_lane = (lane + 1) % count;
        self.since_reserved = 0;
        Some(chosen)
    }

    fn take_poll(&mut self, order: (Instant, u64), now: Instant) -> Option<T> {
        let is_starved = order.0 + STARVED_AFTER <= now;
        self.since_starved = if is_starved { 0 } else { self.since_starved.saturating_add(1) };
        self.polls.remove(&order).map(|poll| poll.waiter)
    }

    /// The poll to send, and whether some chat needs this very slot.
    ///
    /// That is the one with the earliest deadline, unless a higher tier would then miss one of its own.
    fn choose_poll(&self, now: Instant, spacing: Duration) -> (Option<(Instant, u64)>, bool) {
        let has_lookup = self.lanes[Kind::Lookup as usize].has_urgent();
        let due = |order: &(Instant, u64), poll: &Poll<T>| if has_lookup { order.0 + poll.slack } else { order.0 };
        let ready = self.polls.iter().filter(|(_, poll)| poll.ready <= now);
        let mut ready: Vec<_> = ready.map(|(order, poll)| (due(order, poll), poll.tier, *order)).collect();
        ready.sort_by_key(|(due, ..)| *due);
        let Some(&(_, _, earliest)) = ready.first() else { return (None, false) };
        if earliest.0 + STARVED_AFTER <= now && self.since_starved >= STARVED_SLOT - 1 {
            return (Some(earliest), true);
        }
        // Polls get four slots in five.
        let step = spacing * RESERVED_SLOT / (RESERVED_SLOT - 1);
        let cannot_wait = |lowest: Tier, spare: Duration| {
            let mut turn = now + spare;
            ready.iter().filter(|(_, tier, _)| *tier <= lowest).any(|(due, ..)| {
                turn += step;
                *due <= turn
            })
        };
        if !cannot_wait(Tier::Waiting, SPARE + spacing) {
            return (Some(earliest), false);
        }
        let tier = [Tier::OwnersLive, Tier::Live].into_iter().find(|tier| cannot_wait(*tier, spacing));
        let first = ready.iter().find(|(_, own, _)| *own <= tier.unwrap_or(Tier::Waiting));
        (first.map(|(.., order)| *order), true)
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind::*, Tier::*, *};
    use crate::demand::ClientId;

    const SPACING: Duration = Duration::from_millis(100);

    #[derive(Clone, Copy)]
    enum Requester {
        /// Always ready, and loses messages after this many milliseconds.
        Chat(Tier, u64),
        Other(Kind, Party, bool),
    }

    /// For each requester, its slots in a minute and the longest time between two, in milliseconds.
    fn minute(requesters: &[Requester]) -> Vec<(u32, u128)> {
        let start = Instant::now();
        let mut queue = Queue::default();
        let ask = |queue: &mut Queue<usize>, index: usize, now: Instant| {
            let key = queue.key(match requesters[index] {
                Requester::Chat(tier, millis) => Claim::Poll {
                    tier,
                    ready: now,
                    deadline: now + Duration::from_millis(millis),
                    slack: Duration::ZERO,
                },
                Requester::Other(kind, party, is_urgent) => Claim::Other { kind, party, is_urgent },
            });
            queue.insert(key, index);
        };
        (0..requesters.len()).for_each(|index| ask(&mut queue, index, start));
        let mut served = vec![(0, 0); requesters.len()];
        let mut last = vec![start; requesters.len()];
        for now in (1..=600).map(|slot| start + SPACING * slot) {
            let index = queue.pop(now, SPACING, false).unwrap();
            served[index] = (served[index].0 + 1, served[index].1.max((now - last[index]).as_millis()));
            last[index] = now;
            ask(&mut queue, index, now);
        }
        served
    }

    fn slots(requesters: &[Requester]) -> Vec<u32> {
        minute(requesters).into_iter().map(|(slots, _)| slots).collect()
    }

    fn stranger(number: u64) -> Party {
        Party::Other(ClientId(number))
    }

    #[test]
    fn the_three_other_kinds_share_a_fifth_however_much_chats_need() {
        let others =
            [Lookup, ChannelCheck, ReplayPage].map(|kind| Requester::Other(kind, Party::Owner, kind == Lookup));
        assert_eq!(slots(&[&others[..], &[Requester::Chat(OwnersLive, 100)]].concat()), [40, 40, 40, 480]);
    }

    #[test]
    fn a_strangers_chat_is_not_late_while_the_owners_are_polled_sooner_than_they_need() {
        let requesters = [&[Requester::Chat(Live, 1000)][..], &[Requester::Chat(OwnersLive, 7500); 49]].concat();
        let served = minute(&requesters);
        assert!(served[0].1 <= 1000 && served.iter().all(|(_, longest)| *longest <= 7500), "{served:?}");
    }

    #[test]
    fn the_owners_chats_stay_whole_when_not_all_can_and_the_others_do_not_starve() {
        let served = minute(&[[Requester::Chat(OwnersLive, 2000); 15], [Requester::Chat(Live, 2000); 15]].concat());
        assert!(served[..15].iter().all(|(_, longest)| *longest <= 2000), "{served:?}");
        let served = minute(&[[Requester::Chat(OwnersLive, 200); 5], [Requester::Chat(Live, 2000); 5]].concat());
        assert!(served[5..].iter().all(|(slots, _)| *slots == 2), "{served:?}");
    }

    #[test]
    fn a_flood_of_urgent_lookups_makes_no_chat_late_and_starves_no_check() {
        let others = [Requester::Other(Lookup, stranger(1), true), Requester::Other(ChannelCheck, Party::Owner, false)];
        let served = minute(&[&others[..], &[Requester::Chat(Waiting, 7500); 30]].concat());
        assert!(served[0].0 >= 100 && served[1].0 >= 60, "{served:?}");
        assert!(served.iter().all(|(_, longest)| *longest <= 7500), "{served:?}");
    }

    #[test]
    fn a_client_with_many_requests_takes_nothing_from_the_owner_or_another_client() {
        let check = |party| Requester::Other(ChannelCheck, party, false);
        let slots = slots(&[&[check(Party::Owner), check(stranger(1))][..], &[check(stranger(2)); 100]].concat());
        assert!(slots[0] == 480 && (59..=61).contains(&slots[1]), "{slots:?}");
    }

    #[test]
    fn strangers_lookups_leave_the_owner_most_of_the_budget() {
        let owners = [Requester::Other(ChannelCheck, Party::Owner, false), Requester::Chat(OwnersLive, 7500)];
        for owners in owners {
            let flood = (1..=30).map(|number| Requester::Other(Lookup, stranger(number), true));
            let slots = slots(&[owners].into_iter().chain(flood).collect::<Vec<_>>());
            assert!(slots[0] >= 450, "{slots:?}");
        }
    }

    #[test]
    fn one_strangers_urgent_checks_do_not_starve_anothers_routine_ones() {
        let check = |number, is_urgent| Requester::Other(ChannelCheck, stranger(number), is_urgent);
        assert!(slots(&[&[check(1, false)][..], &[check(2, true); 60]].concat())[0] >= 290);
    }

    #[test]
    fn channels_are_checked_strictly_in_turn() {
        assert_eq!(slots(&[Requester::Other(ChannelCheck, Party::Owner, false); 200]), [3; 200]);
    }
}
