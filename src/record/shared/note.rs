//! What one node's agent writes of a room for the others.

use serde::{Deserialize, Serialize};

use crate::{
    demand::ClientId,
    model::Error,
    record::{
        import::ImportReport,
        report::Report,
        wants::{Want, Wants},
    },
    store::NodeId,
};

/// A room's task needs only enough of them to find one who can pay, and to share places fairly.
const MOST_CLIENTS: usize = 16;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RoomNote {
    pub intent: NodeIntent,
    pub viewers: usize,
    /// Each stays until it is answered, so that a new holder finds it.
    pub asks: Vec<(u64, Ask)>,
    /// Each stays for as long as its ask does.
    pub answers: Vec<(AskId, Result<Answer, Error>)>,
    pub held: Option<Held>,
}

/// The requester, and its number for the ask.
pub type AskId = (NodeId, u64);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct NodeIntent {
    pub clients: Vec<Viewer>,
    pub wants_repair: bool,
    pub follows: Vec<Want>,
    pub was_seen_live: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewer {
    pub id: ClientId,
    pub is_owner: bool,
    pub has_token: bool,
    pub account: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ask {
    /// For all viewers who were waiting on that node. With `is_paid`, one of them has put up the quota for a new room.
    Open {
        is_paid: bool,
    },
    Follow {
        is_urgent: bool,
    },
    /// The file stays where it arrives, so the holder gives the room up for the requester.
    Import,
    Delete,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Done,
    /// The room is new, and nobody has paid for it.
    Unpaid,
    /// The room was made, and the quota is spent.
    Made,
    Imported(ImportReport),
    /// How many messages it had.
    Deleted(u64),
}

/// From the node that holds the room's lease, or held it last.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub has_lease: bool,
    pub fence: i64,
    /// The room's task has not retired, so another node must carry on if this one does not.
    pub is_running: bool,
    pub report: Option<Report>,
}

impl NodeIntent {
    pub fn of(wants: &Wants) -> Self {
        let intent = wants.intent();
        let of_rank = |is_owner, has_token| {
            wants.clients().filter(move |client| client.is_owner() == is_owner && client.has_token() == has_token)
        };
        let by_rank = of_rank(true, true).chain(of_rank(true, false)).chain(of_rank(false, false));
        let clients = by_rank.take(MOST_CLIENTS).map(|client| Viewer {
            id: client.id(),
            is_owner: client.is_owner(),
            has_token: client.has_token(),
            account: client.account(),
        });
        Self {
            clients: clients.collect(),
            wants_repair: intent.wants_repair,
            follows: wants.follows.clone(),
            was_seen_live: intent.was_seen_live && intent.is_any(),
        }
    }

    pub fn is_watched(&self) -> bool {
        !self.clients.is_empty()
    }

    pub fn is_any(&self) -> bool {
        self.is_watched() || !self.follows.is_empty()
    }
}

impl RoomNote {
    /// Whether the two differ only in who else watches. That can wait, so viewers who come and go cost the database
    /// one write a second at most.
    pub fn is_like(&self, other: &Self) -> bool {
        let essence = |note: &Self| {
            let mut note = Self { viewers: 0, ..note.clone() };
            let rank = |first: &Viewer| Viewer { id: ClientId::default(), account: None, ..*first };
            note.intent.clients = note.intent.clients.first().map(rank).into_iter().collect();
            note
        };
        essence(self) == essence(other)
    }
}
