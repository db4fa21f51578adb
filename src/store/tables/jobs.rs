//! The work that the writer is given.

use tokio::sync::oneshot;

use super::{
    contain::contain,
    transaction::{Applied, Transaction},
};
use crate::{
    model::VideoId,
    store::{Change, RoomRecord, RowChange, StoreError},
};

type Reply<T> = oneshot::Sender<Result<T, StoreError>>;

pub enum Job {
    Change(Change, Reply<RoomRecord>),
    ChangeRows(Vec<RowChange>, Reply<()>),
    DeleteRoom(VideoId, Reply<()>),
}

impl Job {
    /// Whether it stays queued while writes fail. The others are refused, and then never happen.
    pub fn waits_out_faults(&self) -> bool {
        matches!(self, Self::Change(..))
    }

    /// Whether both change one and the same row, and nobody waits for this one.
    pub fn is_replaced_by(&self, later: &Self) -> bool {
        let (Self::ChangeRows(changes, reply), [later]) = (self, later.rows()) else { return false };
        reply.is_closed() && matches!(&changes[..], [only] if only.kind == later.kind && only.name == later.name)
    }

    pub fn video(&self) -> Option<VideoId> {
        match self {
            Self::Change(Change { video, .. }, _) | Self::DeleteRoom(video, _) => Some(*video),
            Self::ChangeRows(..) => None,
        }
    }

    /// The rows that it changes.
    pub fn rows(&self) -> &[RowChange] {
        match self {
            Self::Change(Change { rows, .. }, _) | Self::ChangeRows(rows, _) => rows,
            _ => &[],
        }
    }

    /// May run more than once, as a transaction that fails is made again.
    pub fn apply(&self, transaction: &mut Transaction) -> Result<Option<Applied>, StoreError> {
        contain(|| match self {
            Self::Change(change, _) => transaction.apply(change).map(Some),
            Self::ChangeRows(changes, _) => transaction.change_rows(changes).map(|()| None),
            Self::DeleteRoom(video, _) => {
                let room = transaction.delete_room(*video)?;
                Ok(Some(Applied {
                    gap: None,
                    screened: None,
                    is_rewritten: false,
                    stored: Vec::new(),
                    room,
                    run: None,
                    changes_directory: true,
                }))
            }
        })
    }

    pub fn fail(self, error: StoreError) {
        self.answer(Err(error));
    }

    /// With the room that it has left, if it is about one.
    pub(super) fn answer(self, outcome: Result<Option<RoomRecord>, StoreError>) {
        match self {
            Self::Change(_, reply) => drop(reply.send(outcome.and_then(|room| room.ok_or(StoreError::Closed)))),
            Self::ChangeRows(_, reply) | Self::DeleteRoom(_, reply) => drop(reply.send(outcome.map(drop))),
        }
    }
}
