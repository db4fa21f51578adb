//! Who wants one room, and with what right.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::{
    places::{Claimant, Rank},
    scheduler::Party,
};
use crate::{
    demand::{Client, ClientId, Repair},
    model::{Timestamp, VideoId},
};

/// One viewer's or one follow's wish.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Want {
    Viewer(ClientId, Repair),
    /// The video is followed by name.
    Video,
    /// An output names the video.
    Output,
    /// Its channel is followed. If the stream was missed, this has when that was found.
    Channel(Option<Timestamp>),
}

/// What a room's task goes by.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Intent {
    pub is_watched: bool,
    pub wants_repair: bool,
    pub is_followed: bool,
    pub is_followed_by_name: bool,
    /// A room that was deleted is read from its replay again only for a viewer, or a follow of the video.
    pub wants_deleted: bool,
    pub is_owners: bool,
    /// It is wanted by someone who could see it if it were private.
    pub may_sign_in: bool,
    pub found_missed: Option<Timestamp>,
    /// When the last viewer left, if nobody has wanted the room since. A follow that ends leaves no grace period.
    pub unwanted_since: Option<Instant>,
    /// A channel's check has listed it as live.
    pub was_seen_live: bool,
}

impl Intent {
    pub fn is_any(&self) -> bool {
        self.is_watched || self.is_followed
    }

    pub fn is_only_channels(&self) -> bool {
        self.is_followed && !self.is_followed_by_name && !self.is_watched
    }
}

#[derive(Default)]
pub struct Wants {
    /// Each client that watches, and its number of streams.
    clients: BTreeMap<ClientId, (Arc<dyn Client>, usize)>,
    pub viewers: usize,
    owners: usize,
    with_token: usize,
    repairs: usize,
    videos: usize,
    outputs: usize,
    channels: usize,
    found_missed: Option<Timestamp>,
    pub unwanted_since: Option<Instant>,
    pub was_seen_live: bool,
    /// Each wish that is not a viewer's.
    pub follows: Vec<Want>,
}

impl Wants {
    /// `client` is a viewer's.
    pub fn add(&mut self, want: Want, client: Option<Arc<dyn Client>>) {
        self.unwanted_since = None;
        self.follows.extend(client.is_none().then_some(want));
        if let Some(client) = client {
            let (client, streams) = self.clients.entry(client.id()).or_insert((client, 0));
            self.owners += usize::from(client.is_owner());
            self.with_token += usize::from(client.has_token());
            *streams += 1;
        }
        match want {
            Want::Viewer(_, repair) => {
                self.viewers += 1;
                self.repairs += usize::from(repair == Repair::Wanted);
            }
            Want::Video => self.videos += 1,
            Want::Output => self.outputs += 1,
            Want::Channel(found_missed) => {
                self.channels += 1;
                self.found_missed = found_missed.or(self.found_missed);
            }
        }
    }

    pub fn remove(&mut self, want: Want) {
        if let Some(index) = self.follows.iter().position(|follow| *follow == want) {
            self.follows.remove(index);
        }
        match want {
            Want::Viewer(id, repair) => {
                self.viewers -= 1;
                self.repairs -= usize::from(repair == Repair::Wanted);
                if let Some((client, streams)) = self.clients.get_mut(&id) {
                    self.owners -= usize::from(client.is_owner());
                    self.with_token -= usize::from(client.has_token());
                    *streams -= 1;
                    if *streams == 0 {
                        self.clients.remove(&id);
                    }
                }
                self.unwanted_since = (!self.intent().is_any()).then(Instant::now);
            }
            Want::Video => self.videos -= 1,
            Want::Output => self.outputs -= 1,
            Want::Channel(_) => self.channels -= 1,
        }
    }

    pub fn intent(&self) -> Intent {
        let is_followed = self.videos + self.outputs + self.channels > 0;
        Intent {
            is_watched: self.viewers > 0,
            wants_repair: self.repairs > 0 || is_followed,
            is_followed,
            is_followed_by_name: self.videos + self.outputs > 0,
            wants_deleted: self.viewers + self.videos > 0,
            is_owners: self.owners > 0 || is_followed,
            may_sign_in: self.with_token > 0 || is_followed,
            found_missed: self.found_missed,
            unwanted_since: self.unwanted_since,
            was_seen_live: self.was_seen_live,
        }
    }

    /// Rooms that nobody wants any more share one client's part of the budget.
    pub fn party(&self) -> Party {
        match self.intent().is_owners {
            true => Party::Owner,
            false => Party::Other(self.clients.keys().next().copied().unwrap_or(ClientId(0))),
        }
    }

    pub fn clients(&self) -> impl Iterator<Item = &Arc<dyn Client>> {
        self.clients.values().map(|(client, _)| client)
    }

    pub fn claimant(&self, video: VideoId) -> Claimant {
        let rank = match self.intent() {
            Intent { is_followed: true, .. } => return Claimant { video, rank: Rank::Followed, clients: Vec::new() },
            Intent { is_owners: true, .. } => Rank::WatchedByOwner,
            Intent { is_watched: true, .. } => Rank::Watched,
            _ => Rank::Unwanted,
        };
        let clients = self.clients().filter(|client| rank == Rank::Watched || client.is_owner());
        Claimant { video, rank, clients: clients.map(|client| client.id()).collect() }
    }
}
