//! One attempt at a commit. It is drafted over a snapshot, and sent as one statement that stores it only if nothing
//! that it depends on has changed.

use std::{
    pin::pin,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use tokio::time::timeout;
use tokio_postgres::{Row, types::ToSql};

use super::{
    draft::{Draft, Edits},
    key::KeyArrays,
    link::{Link, history_in_doubt},
    snapshot::Snapshot,
};
use crate::store::{
    Lease, StoreError,
    tables::{readers::Readers, state::State, transaction::Transaction, upkeep::Committer},
};

const COMMIT: &str = "select * from commit_changes($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)";
/// After this the node says that it is paused. The commit is never cancelled: one that waits for its standby would
/// then become visible though it is not replicated.
const SLOW: Duration = Duration::from_secs(3);
const UPKEEP_ATTEMPTS: usize = 3;

pub struct Proposal {
    read: State,
    left: State,
    edits: Edits,
}

pub enum Outcome {
    /// Under this serial number.
    Stored(u64),
    /// The leases with these fences have other holders.
    Fenced(Vec<i64>),
    /// Another node has changed these rooms or rows.
    Conflict(Vec<String>),
}

/// There is no proposal if `write` changes nothing.
pub fn draft<T>(
    snapshot: &Snapshot,
    write: impl FnOnce(&mut Transaction) -> Result<T, StoreError>,
) -> Result<(T, Option<Proposal>), StoreError> {
    let read = snapshot.state()?;
    let mut draft = Draft::over(snapshot);
    // Values bear this serial number, which the commit's own may exceed. It still grows with each change to a room.
    let mut transaction = Transaction::begin(&mut draft, State { serial: read.serial + 1, ..read });
    let output = write(&mut transaction)?;
    let left = transaction.finish();
    Ok((output, left.map(|left| Proposal { read, left, edits: draft.edits })))
}

pub struct Sender {
    pub link: Arc<Link>,
    /// Counts the proposals that were sent.
    pub attempt: i64,
}

impl Sender {
    /// After an error it may be stored or not, which [`Self::resolve`] tells.
    pub fn send(&mut self, proposal: Proposal, leases: &[&Lease], news: Option<&[u8]>) -> Result<Outcome, StoreError> {
        self.attempt += 1;
        let Proposal { read, left, edits } = proposal;
        let keys: KeyArrays = edits.writes.keys().map(|(_, key)| key).collect();
        let row = self.run(
            COMMIT,
            &[
                &self.link.writer,
                &self.attempt,
                &read.epoch.cast_signed(),
                &read.serial.cast_signed(),
                &leases.iter().map(|lease| &*lease.work).collect::<Vec<_>>(),
                &leases.iter().map(|lease| lease.node).collect::<Vec<_>>(),
                &leases.iter().map(|lease| lease.fence).collect::<Vec<_>>(),
                &Vec::from_iter(edits.depends_on.take()),
                &Vec::from_iter(&edits.changed),
                &read.sequence.cast_signed(),
                &(left.sequence - read.sequence).cast_signed(),
                &(left.used.cast_signed() - read.used.cast_signed()),
                &news,
                &edits.writes.keys().map(|(table, _)| i16::from(*table)).collect::<Vec<_>>(),
                &keys.owners,
                &keys.numbers,
                &keys.pieces,
                &keys.names,
                &Vec::from_iter(edits.writes.values()),
            ],
        )?;
        match row.try_get("outcome")? {
            "stored" => Ok(Outcome::Stored(self.reach(row.try_get("stored_as")?))),
            "fenced" => Ok(Outcome::Fenced(row.try_get("lost_fences")?)),
            "conflict" => Ok(Outcome::Conflict(row.try_get("contested")?)),
            _ => Err(history_in_doubt()),
        }
    }

    /// The serial number that the last attempt was stored under. If there is none, it never will be.
    pub fn resolve(&self) -> Result<Option<u64>, StoreError> {
        let row = self.run("select resolve_attempt($1, $2)", &[&self.link.writer, &self.attempt])?;
        Ok(row.try_get::<_, Option<i64>>(0)?.map(|serial| self.reach(serial)))
    }

    fn reach(&self, serial: i64) -> u64 {
        self.link.reached.fetch_max(serial.cast_unsigned(), SeqCst);
        serial.cast_unsigned()
    }

    fn run(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Row, StoreError> {
        self.link.runtime.block_on(async {
            let client = self.link.database.client().await?;
            let statement = client.prepare_cached(sql).await?;
            let mut answer = pin!(client.query_one(&statement, values));
            if let Ok(answer) = timeout(SLOW, &mut answer).await {
                return Ok(answer?);
            }
            self.link.readers.set_fault(StoreError::Unreachable("a commit is waiting, perhaps for a standby".into()));
            Ok(answer.await?)
        })
    }
}

impl Committer for Sender {
    fn readers(&self) -> &Readers {
        &self.link.readers
    }

    /// Only for work that may be done twice, as it is not resolved. It gives way to a node that keeps changing the room.
    fn commit<T>(&mut self, mut write: impl FnMut(&mut Transaction) -> Result<T, StoreError>) -> Result<T, StoreError> {
        for _ in 0..UPKEEP_ATTEMPTS {
            let (output, proposal) = draft(&Snapshot::begin(&self.link)?, &mut write)?;
            let outcome = proposal.map(|proposal| self.send(proposal, &[], None)).transpose()?;
            if let None | Some(Outcome::Stored(_)) = outcome {
                return Ok(output);
            }
        }
        Err(StoreError::Fenced)
    }
}
