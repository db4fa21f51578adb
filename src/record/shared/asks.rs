//! The commands that this node has for a room, until the room's holder has answered them.

use std::{
    collections::BTreeMap,
    mem::take,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;

use super::note::{Answer, Ask};
use crate::{
    demand::{Client, Reservation},
    model::Error,
    record::{
        command::{Command, Reply, Upload},
        import::ImportReport,
    },
    store::StoreError,
};

/// The other nodes drop a follow a moment after this one. A room that is deleted before that would be fetched again.
const UNFOLLOWED_WITHIN: Duration = Duration::from_secs(3);

/// An answer can outlive the agent that asked, and must not be taken for one to its successor.
static NUMBERS: AtomicU64 = AtomicU64::new(0);

type Opener = (Arc<dyn Client>, Reply<()>);

#[derive(Default)]
pub struct Asks {
    pending: BTreeMap<u64, Pending>,
    /// They go together, once the `Open` that is under way is answered. So a crowd costs as little as one viewer.
    openers: Vec<Opener>,
}

enum Pending {
    Open { openers: Vec<Opener>, is_paid: bool, reservation: Option<Box<dyn Reservation>> },
    Follow { is_urgent: bool },
    Import(Option<Upload>, Reply<ImportReport>),
    Delete(Instant, Reply<u64>),
}

impl Asks {
    pub fn add(&mut self, command: Command) {
        match command {
            Command::Open(client, reply) => self.openers.push((client, reply)),
            Command::Follow { is_urgent } => {
                let is_repeated =
                    |other: &Pending| matches!(other, Pending::Follow { is_urgent: it } if *it == is_urgent);
                self.pending.retain(|_, other| !is_repeated(other));
                self.push(Pending::Follow { is_urgent });
            }
            Command::Import(file, reply) => self.push(Pending::Import(Some(file), reply)),
            Command::Delete(reply) => self.push(Pending::Delete(Instant::now(), reply)),
            Command::Displaced(_) => {}
        }
    }

    fn push(&mut self, pending: Pending) {
        self.pending.insert(NUMBERS.fetch_add(1, Relaxed), pending);
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty() && self.openers.is_empty()
    }

    pub fn has(&self, number: u64) -> bool {
        self.pending.contains_key(&number)
    }

    pub fn has_follow(&self) -> bool {
        self.pending.values().any(|pending| matches!(pending, Pending::Follow { .. }))
    }

    /// For the note.
    pub fn list(&mut self, is_followed_elsewhere: bool) -> Vec<(u64, Ask)> {
        if !self.openers.is_empty() && !self.pending.values().any(|pending| matches!(pending, Pending::Open { .. })) {
            let openers = take(&mut self.openers);
            self.push(Pending::Open { openers, is_paid: false, reservation: None });
        }
        let ask = |pending: &Pending| match *pending {
            Pending::Open { is_paid, .. } => Some(Ask::Open { is_paid }),
            Pending::Follow { is_urgent } => Some(Ask::Follow { is_urgent }),
            Pending::Import(..) => Some(Ask::Import),
            Pending::Delete(since, _) if is_followed_elsewhere && since.elapsed() < UNFOLLOWED_WITHIN => None,
            Pending::Delete(..) => Some(Ask::Delete),
        };
        self.pending.iter().filter_map(|(number, pending)| Some((*number, ask(pending)?))).collect()
    }

    pub fn take_file(&mut self, number: u64) -> Option<Upload> {
        match self.pending.get_mut(&number)? {
            Pending::Import(file, _) => file.take(),
            _ => None,
        }
    }

    pub async fn answer(&mut self, number: u64, answer: Result<Answer, Error>) {
        match (self.pending.remove(&number), answer) {
            (Some(Pending::Open { openers, .. }), Ok(Answer::Unpaid)) => self.ask_with_payment(openers).await,
            (Some(Pending::Open { openers, reservation, .. }), answer) => {
                match reservation {
                    Some(reservation) if answer == Ok(Answer::Made) => drop(reservation.confirm()),
                    Some(reservation) => reservation.give_back().await,
                    None => {}
                }
                let outcome = answer.map(drop);
                openers.into_iter().for_each(|(_, reply)| drop(reply.send(outcome.clone())));
            }
            (Some(Pending::Import(_, reply)), Ok(Answer::Imported(report))) => drop(reply.send(Ok(report))),
            (Some(Pending::Delete(_, reply)), Ok(Answer::Deleted(messages))) => drop(reply.send(Ok(messages))),
            (Some(Pending::Import(_, reply)), Err(error)) => drop(reply.send(Err(error))),
            (Some(Pending::Delete(_, reply)), Err(error)) => drop(reply.send(Err(error))),
            _ => {}
        }
    }

    /// The first who can pay does, and those before it are refused.
    async fn ask_with_payment(&mut self, mut openers: Vec<Opener>) {
        openers.retain(|(_, reply)| !reply.is_closed());
        openers.reverse();
        while let Some((client, reply)) = openers.pop() {
            match client.reserve_room().await {
                Ok(reservation) => {
                    openers.push((client, reply));
                    return self.push(Pending::Open { openers, is_paid: true, reservation });
                }
                Err(error) => drop(reply.send(Err(error))),
            }
        }
    }

    /// For a database that is away. Follows wait for it, and all others are told.
    pub async fn refuse(&mut self) {
        let error = Error::from(StoreError::away());
        self.openers.drain(..).for_each(|(_, reply)| drop(reply.send(Err(error.clone()))));
        let waited_for = self.pending.iter().filter(|(_, pending)| !matches!(pending, Pending::Follow { .. }));
        for number in waited_for.map(|(number, _)| *number).collect::<Vec<_>>() {
            self.answer(number, Err(error.clone())).await;
        }
    }
}
