//! All that a node decides: what to claim, to give up and to tell. It has no clock and does no I/O.

mod claims;
mod moves;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::{replace, take},
    time::Duration,
};

use tokio::time::Instant;

use super::{
    Work,
    block::UpstreamBlock,
    notes::{Json, Load, Note, Others, PeerNote, Profile, Stage},
};
use crate::store::{Lease, NodeId, Renewal, Roster};

pub const LEASE_TIME: Duration = Duration::from_secs(5);
pub const RENEW_EVERY: Duration = Duration::from_secs(1);
/// While work is free, or the database is away.
pub const RETRY_EVERY: Duration = Duration::from_millis(250);
/// With more than this between two answers, the database may have been away for everyone.
const LONGEST_SILENCE: Duration = Duration::from_secs(3);
/// One connection that breaks is no reason to tell viewers.
const AWAY_AFTER: Duration = Duration::from_millis(1500);
/// Longer than it takes to hear that the other nodes have stalled too.
const STALL_TOLERATED: Duration = Duration::from_secs(3);
/// For this many renewals, a note that was withdrawn stays in the database as such.
const WITHDRAWALS_KEPT: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bid {
    No,
    /// If this node is the least loaded, or that one does not take it.
    InTurn,
    /// It can be done only here.
    AtOnce,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteUrgency {
    Now,
    WithNextRenewal,
}

/// One piece of work, as this node knows it.
#[derive(Clone, Debug)]
pub struct View {
    pub lease: Option<Lease>,
    /// The holder is asked to give the lease up for this node.
    pub move_to: Option<NodeId>,
    /// The database does not answer, so all of this may be out of date.
    pub is_away: bool,
    pub others: Vec<PeerNote>,
}

/// This node's part in one piece of work.
#[derive(Default)]
struct Part {
    /// One for each participant, by its number.
    bids: BTreeMap<u64, Bid>,
    lease: Option<Lease>,
    load: Load,
    move_to: Option<NodeId>,
    successor: Option<NodeId>,
    body: Option<Json>,
}

/// Work that this node bids for and does not hold.
#[derive(Default)]
struct Wanted {
    free_since: Option<Instant>,
    claimed_at: Option<Instant>,
}

pub struct State {
    node: NodeId,
    pub profile: Profile,
    pub others: Others,
    parts: BTreeMap<Work, Part>,
    wanted: BTreeMap<Work, Wanted>,
    held: BTreeSet<Work>,
    /// Until the database has confirmed them.
    releases: BTreeSet<Work>,
    unsent: BTreeSet<Work>,
    is_urgent: bool,
    /// Since [`Self::due`] was last asked.
    has_new_bid: bool,
    version: i64,
    /// As in [`Renewal`]. `None` if the database may not have this node's notes.
    base: Option<i64>,
    answered_at: Instant,
    /// Since when the database has answered without a break.
    steady_since: Option<Instant>,
    is_away: bool,
    /// Since when it has been stalled while another node was not.
    stalled_since: Option<Instant>,
    /// It lets its leases expire, as if it were cut off, and renews only to hear of the others.
    is_withdrawn: bool,
    pub block: UpstreamBlock,
    moves_considered_at: Option<Instant>,
    /// By kind.
    uneven_since: BTreeMap<String, Instant>,
}

impl Part {
    fn bid(&self) -> Bid {
        self.bids.values().copied().max().unwrap_or(Bid::No)
    }

    fn note(&self) -> Option<Note> {
        let held = self.lease.as_ref().map(|_| self.load);
        Some(Note { held, successor: self.successor, body: self.body.clone() }).filter(|note| *note != Note::default())
    }
}

impl State {
    pub fn new(node: NodeId, profile: Profile, now: Instant) -> Self {
        Self {
            node,
            profile,
            others: Others::default(),
            parts: BTreeMap::new(),
            wanted: BTreeMap::new(),
            held: BTreeSet::new(),
            releases: BTreeSet::new(),
            unsent: BTreeSet::new(),
            is_urgent: false,
            has_new_bid: false,
            version: 0,
            base: None,
            answered_at: now,
            steady_since: None,
            is_away: false,
            stalled_since: None,
            is_withdrawn: false,
            block: UpstreamBlock::default(),
            moves_considered_at: None,
            uneven_since: BTreeMap::new(),
        }
    }

    pub fn is_away(&self) -> bool {
        self.is_away || self.is_withdrawn
    }

    pub fn view(&self, work: &Work) -> View {
        let part = self.parts.get(work);
        View {
            lease: part.and_then(|part| part.lease.clone()),
            move_to: part.and_then(|part| part.move_to),
            is_away: self.is_away(),
            others: self.others.about(work).to_vec(),
        }
    }

    /// `None` ends the participant. With the last one, the lease and the note go too.
    pub fn bid(&mut self, work: &Work, participant: u64, bid: Option<Bid>) {
        self.change(work, NoteUrgency::Now, |part| match bid {
            Some(bid) => drop(part.bids.insert(participant, bid)),
            None if part.bids.len() > 1 => drop(part.bids.remove(&participant)),
            None => *part = Part::default(),
        });
    }

    pub fn say(&mut self, work: &Work, body: Option<Json>, urgency: NoteUrgency) {
        self.change(work, urgency, |part| part.body = body);
    }

    pub fn set_load(&mut self, work: &Work, load: Load) {
        self.change(work, NoteUrgency::WithNextRenewal, |part| {
            if replace(&mut part.load, load) != load {
                part.move_to = None;
            }
        });
    }

    pub fn release(&mut self, work: &Work, successor: Option<NodeId>) {
        self.change(work, NoteUrgency::Now, |part| {
            if part.lease.take().is_some() {
                part.successor = successor;
                part.move_to = None;
            }
        });
    }

    /// A node that is leaving keeps all as it is, until what it has read is stored.
    fn change(&mut self, work: &Work, urgency: NoteUrgency, change: impl FnOnce(&mut Part)) {
        if matches!(self.profile.stage, Stage::Leaving | Stage::Left) {
            return;
        }
        let part = self.parts.entry(work.clone()).or_default();
        let before = part.note();
        let bid_before = part.bid();
        change(part);
        self.has_new_bid |= part.bid() > bid_before;
        if part.note() != before {
            self.unsent.insert(work.clone());
            self.is_urgent |= urgency == NoteUrgency::Now;
        }
        if part.lease.is_some() {
            self.held.insert(work.clone());
        } else if self.held.remove(work) {
            self.releases.insert(work.clone());
        }
        if part.lease.is_none() && part.bid() != Bid::No {
            self.wanted.entry(work.clone()).or_default();
        } else {
            self.wanted.remove(work);
        }
        if part.bids.is_empty() {
            self.parts.remove(work);
        }
    }

    pub fn enter(&mut self, stage: Stage) {
        self.profile.stage = stage;
        self.is_urgent = true;
        if stage == Stage::Left {
            self.releases.append(&mut self.held);
            self.parts.clear();
            self.wanted.clear();
            self.base = None;
        }
    }

    pub fn may_be_due_sooner(&self) -> bool {
        self.is_urgent || self.has_new_bid || !self.releases.is_empty()
    }

    /// When the next renewal is due, if the last began at `last` and was answered.
    pub fn due(&mut self, last: Instant, now: Instant) -> Instant {
        self.has_new_bid = false;
        if self.is_urgent || self.base.is_none() || !self.releases.is_empty() || !self.claims(now).is_empty() {
            now
        } else if self.wanted.values().any(|wanted| wanted.free_since.is_some()) {
            last + RETRY_EVERY
        } else {
            last + RENEW_EVERY
        }
    }

    /// After an outage every lease has expired. The other nodes get the time of one to come back and keep theirs, and
    /// with them what they have polled meanwhile.
    fn is_settled(&self, now: Instant) -> bool {
        now - self.answered_at <= LONGEST_SILENCE && self.steady_since.is_some_and(|since| now - since >= LEASE_TIME)
    }

    pub fn renewal(&mut self, now: Instant) -> Renewal {
        self.version += 1;
        let mut works = take(&mut self.unsent);
        let base = self.base.map_or(self.version, |base| base.max(self.version - WITHDRAWALS_KEPT));
        if self.base.replace(base).is_none() {
            works = self.parts.iter().filter(|(_, part)| part.note().is_some()).map(|(work, _)| work.clone()).collect();
            self.is_urgent = true;
        }
        let note = |work: &Work| Some(Json::of(&self.parts.get(work)?.note()?).text().to_owned());
        let notes = works.iter().map(|work| (work.to_string(), note(work))).collect();

        let claims = self.claims(now);
        for work in &claims {
            self.wanted.entry(work.clone()).or_default().claimed_at = Some(now);
        }
        self.profile.is_avoided = self.block.is_recent(now);
        let is_absent = self.profile.stage == Stage::Left || self.is_withdrawn;
        Renewal {
            node: self.node,
            lease_time: if is_absent { Duration::ZERO } else { LEASE_TIME },
            profile: Json::of(&self.profile).text().into(),
            releases: self.releases.iter().map(Work::to_string).collect(),
            claims: claims.iter().map(Work::to_string).collect(),
            may_take_over: self.is_settled(now),
            version: self.version,
            base,
            notes,
            is_urgent: take(&mut self.is_urgent),
            seen: self.others.seen.iter().map(|(node, version)| (*node, *version)).collect(),
        }
    }

    pub fn fail(&mut self, now: Instant) {
        self.steady_since = None;
        self.base = None;
        self.others.seen.clear();
        self.is_away = now - self.answered_at >= AWAY_AFTER;
    }

    /// Gives the work whose view has changed, other than by `is_away`.
    pub fn apply(&mut self, renewal: &Renewal, roster: Roster, now: Instant) -> BTreeSet<Work> {
        if now - self.answered_at > LONGEST_SILENCE || self.steady_since.is_none() {
            self.steady_since = Some(now);
        }
        self.answered_at = now;
        self.is_away = false;
        if roster.was_forgotten && renewal.base != renewal.version {
            self.base = None;
        }
        for work in &renewal.releases {
            self.releases.remove(&Work(work.as_str().into()));
        }

        let mut changed = self.others.update(roster.peers, self.is_settled(now), now);
        for work in &changed {
            if let Some(wanted) = self.wanted.get_mut(work) {
                wanted.claimed_at = None;
            }
            if self.parts.contains_key(work) && self.others.is_held(work) {
                self.change(work, NoteUrgency::WithNextRenewal, |part| part.successor = None);
            }
        }
        changed.extend(self.take_leases(roster.leases));
        self.consider_withdrawing(now);
        changed.extend(self.ask_to_move(now));
        changed
    }

    /// If all have stalled, each keeps its chats, and stores later what it polls meanwhile.
    fn consider_withdrawing(&mut self, now: Instant) {
        let is_sound = |profile: &Profile| profile.stage == Stage::Ready && !profile.is_stalled;
        let is_worse_off =
            self.profile.is_stalled && self.is_settled(now) && self.others.profiles.values().any(is_sound);
        self.stalled_since = is_worse_off.then(|| self.stalled_since.unwrap_or(now));
        let is_withdrawn = self.stalled_since.is_some_and(|since| now - since >= STALL_TOLERATED);
        self.is_urgent |= replace(&mut self.is_withdrawn, is_withdrawn) != is_withdrawn;
    }

    /// The database has the last word on what this node holds.
    fn take_leases(&mut self, leases: Vec<Lease>) -> Vec<Work> {
        let mut lost = self.held.clone();
        let mut changed = Vec::new();
        for lease in leases {
            let work = Work(lease.work.clone());
            let is_held = lost.remove(&work);
            if self.releases.contains(&work)
                || self.parts.get(&work).is_some_and(|it| it.lease.as_ref() == Some(&lease))
            {
                continue;
            }
            if is_held || self.wanted.contains_key(&work) {
                self.change(&work, NoteUrgency::Now, |part| {
                    part.lease = Some(lease);
                    part.successor = None;
                });
                changed.push(work);
            } else {
                self.releases.insert(work);
            }
        }
        for work in lost {
            tracing::warn!("another node has taken over {work}");
            self.release(&work, None);
            changed.push(work);
        }
        changed
    }
}
