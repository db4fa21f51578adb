//! What nodes write for each other, and one node's copy of it. It is JSON, so that releases can run side by side.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::time::Instant;

use super::Work;
use crate::store::{NodeId, PeerUpdate};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json(Arc<RawValue>);

impl Json {
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("a note has only text as keys").into())
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        parse(self.text())
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Option<T> {
    serde_json::from_str(text).inspect_err(|error| tracing::warn!("cannot read another node's note: {error}")).ok()
}

/// What a node says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Profile {
    pub stage: Stage,
    /// Its share of the work, against the others'.
    pub capacity: u32,
    /// YouTube has refused it lately.
    pub is_avoided: bool,
    /// It has no place that another room could get.
    pub is_full: bool,
    /// It cannot read what is stored, though it may renew its leases.
    pub is_stalled: bool,
    /// A hash of its id and its admin token.
    pub token_check: String,
    /// By topic, for the other nodes' parts that know the topic.
    pub facts: BTreeMap<String, Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    Joining,
    Ready,
    Leaving,
    Left,
}

/// What one node says of one piece of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Note {
    /// While it holds the lease.
    pub held: Option<Load>,
    /// The node for which it has given the lease up.
    pub successor: Option<NodeId>,
    pub body: Option<Json>,
}

/// What a piece of work is to the node that holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Load {
    /// It costs nothing just now.
    Resting,
    #[default]
    Fixed,
    /// It still waits for its first request, so any number can move at once.
    Pending,
    /// Another node could carry on with it at no loss.
    Movable,
}

/// Another node's note.
#[derive(Clone, Debug)]
pub struct PeerNote {
    pub node: NodeId,
    /// When its present body arrived.
    pub since: Instant,
    pub(super) note: Note,
}

impl PeerNote {
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        self.note.body.as_ref()?.read()
    }
}

/// The other nodes.
#[derive(Default)]
pub struct Others {
    pub profiles: BTreeMap<NodeId, Profile>,
    /// The version up to which each one's notes are here.
    pub seen: BTreeMap<NodeId, i64>,
    pub notes: BTreeMap<Work, Vec<PeerNote>>,
}

impl Others {
    /// Gives the work whose notes have changed. Unless `forgets_dead`, a node that has expired stays as it was.
    pub fn update(&mut self, peers: Vec<PeerUpdate>, forgets_dead: bool, now: Instant) -> BTreeSet<Work> {
        let mut changed = BTreeSet::new();
        let mut gone: BTreeSet<NodeId> = self.profiles.keys().copied().filter(|_| forgets_dead).collect();
        for PeerUpdate { node, is_live, profile, version, is_complete, notes } in peers {
            let Some(profile) = parse::<Profile>(&profile) else { continue };
            if profile.stage == Stage::Left && self.profiles.contains_key(&node) {
                gone.insert(node);
            }
            if !is_live || profile.stage == Stage::Left {
                continue;
            }
            gone.remove(&node);
            self.profiles.insert(node, profile);
            self.seen.insert(node, version);
            let mut new = if is_complete { self.withdrawals_of(node) } else { BTreeMap::new() };
            new.extend(notes.into_iter().map(|(work, text)| (Work(work.into()), text.and_then(|text| parse(&text)))));
            changed.extend(self.replace(node, new, now));
        }
        for node in gone {
            self.profiles.remove(&node);
            self.seen.remove(&node);
            changed.extend(self.replace(node, self.withdrawals_of(node), now));
        }
        changed
    }

    fn withdrawals_of(&self, node: NodeId) -> BTreeMap<Work, Option<Note>> {
        let written = self.notes.iter().filter(|(_, notes)| notes.iter().any(|peer_note| peer_note.node == node));
        written.map(|(work, _)| (work.clone(), None)).collect()
    }

    /// Gives the work whose note was another before.
    fn replace(&mut self, node: NodeId, new: BTreeMap<Work, Option<Note>>, now: Instant) -> Vec<Work> {
        let mut changed = Vec::new();
        for (work, note) in new {
            let notes = self.notes.entry(work.clone()).or_default();
            let old = notes.iter().position(|peer_note| peer_note.node == node).map(|index| notes.swap_remove(index));
            let is_changed = old.as_ref().map(|old| &old.note) != note.as_ref();
            if let Some(note) = note {
                let since = old.filter(|old| old.note.body == note.body).map_or(now, |old| old.since);
                notes.push(PeerNote { node, since, note });
            }
            if notes.is_empty() {
                self.notes.remove(&work);
            }
            changed.extend(is_changed.then_some(work));
        }
        changed
    }

    pub fn about(&self, work: &Work) -> &[PeerNote] {
        self.notes.get(work).map_or(&[], Vec::as_slice)
    }

    pub fn is_held(&self, work: &Work) -> bool {
        self.about(work).iter().any(|peer_note| peer_note.note.held.is_some())
    }
}
